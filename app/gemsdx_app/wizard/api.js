// The server's JSON API, which is all that these pages talk to.

/** What /api/health says of the server, once the page has started. */
export const server = {};

/** `fields` go as a form: a list repeats its field, and an empty value is left out. */
export async function request(method, path, fields) {
  const body = fields && new FormData();
  for (const [name, value] of Object.entries(fields ?? {})) {
    for (const each of [value].flat()) if (each || each === 0) body.append(name, each);
  }
  const response = await fetch(`/api/${path}`, { method, body }).catch(() => {
    throw new Error("The server does not answer. Check that it is still running.");
  });
  if (response.status === 401) location.reload();
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  const error = new Error(answer.detail ?? `The server answered with status ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, fields) => (await request("POST", path, fields)).json();

/** Browsers report a refusal that comes in mid-upload as a lost connection, so ask first. */
export function withinLimit(file) {
  if (file.size <= server.upload_mb * 2 ** 20) return file;
  throw new Error(`${file.name} is over this server's limit of ${server.upload_mb} MB. Compress it with gzip.`);
}

export const upload = async (file) => post("uploads", { file: withinLimit(file) });

/** JSON.parse, except that 1.0 is written back as 1.0: to scikit-learn, it is not 1. */
export const parseExactly = (text) => JSON.parse(text, (_, value, context) =>
  Number.isInteger(value) && /[.e]/i.test(context?.source ?? "") ? JSON.rawJSON(context.source) : value);

let described;
/** The server's plugins, presets and data flags. */
export async function catalog() {
  described ??= parseExactly(await (await request("GET", "catalog")).text());
  return described;
}

/** Call `show` with each new state of `path`, for as long as it returns true and the page is open. */
export async function watch(path, signal, show, lost) {
  let seen, going = true;
  while (going && !signal.aborted) {
    try {
      const state = await get(path);
      lost.textContent = "";
      if (JSON.stringify(state) !== seen) going = await show(state);
      seen = JSON.stringify(state);
    } catch (error) {
      lost.textContent = error.message;
      going = !error.status || error.status >= 500;
    }
    await new Promise((resume) => setTimeout(resume, lost.textContent ? 3000 : 400));
  }
}
