// The server's JSON API, which is all that these pages talk to. Addresses are relative, since a
// proxy may serve the pages under a sub-path.

/** Something that went wrong: a message in `parts`, and perhaps the `field` that mends it. */
export class Problem extends Error {
  constructor(text, { parts = [text], field = null, status = 0 } = {}) {
    super(text);
    this.parts = parts;
    this.field = field;
    this.status = status;
  }
}

/** A list repeats its field, an upload goes by its id, and an empty value is left out. */
function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const each of [value].flat()) {
      if (each instanceof File) form.append(name, each, each.webkitRelativePath || each.name);
      else if (each || each === 0) form.append(name, each.id ?? each);
    }
  }
  return form;
}

/** A browser reports a file that changed on disk as it does a dead server. */
async function whyUnsent(fields) {
  for (const [field, value] of Object.entries(fields)) {
    for (const file of [value].flat().filter((each) => each instanceof File)) {
      try {
        await file.slice(0, 1).arrayBuffer();
      } catch {
        return new Problem(`${file.name} has changed since you chose it. Choose it again.`, { field });
      }
    }
  }
  return new Problem("The server does not answer. Check that it is still running.");
}

export async function request(method, path, fields) {
  const options = { method, body: fields && formOf(fields), headers: { "X-Gems-Remedies": "parts" } };
  const response = await fetch(`api/${path}`, options).catch(async () => {
    throw await whyUnsent(fields ?? {});
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401) location.reload();
  const { detail, parts, field } = await response.json().catch(() => ({}));
  throw new Problem(detail ?? `The server answered with status ${status}.`, { parts, field, status });
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, fields) => (await request("POST", path, fields)).json();

/** JSON.parse, except that 1.0 is written back as 1.0: to scikit-learn, it is not 1. */
export function parseExactly(text) {
  const json = /** @type {any} */ (JSON);
  return json.parse(text, (_, value, context) =>
    Number.isInteger(value) && /[.e]/i.test(context?.source ?? "") ? json.rawJSON(context.source) : value,
  );
}

export const exactly = async (method, path, fields) => parseExactly(await (await request(method, path, fields)).text());

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Save an answer under the name that the server gives it. */
export async function download(method, path, fields) {
  const response = await request(method, path, fields);
  const header = response.headers.get("Content-Disposition") ?? "";
  const encoded = header.match(/filename\*=utf-8''([^;]+)/i);
  const name = encoded ? decodeURIComponent(encoded[1]) : header.match(/filename="?([^";]+)/)?.[1];
  save(await response.blob(), name ?? "download");
}

/** The path of `NAME`, `NAME@alias` or `NAME/3` under the API's models, or in a page's address. */
export const modelPath = (reference) => reference.split("/").map(encodeURIComponent).join("/").replace("%40", "@");
export const referenceOf = ({ name, version }) => `${name}/${version}`;
