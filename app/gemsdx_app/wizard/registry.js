// What several pages do with runs and versions.

import { get, modelPath, referenceOf, request } from "./api.js";
import { answer, ask, refresh, state } from "./state.js";
import { badge, button, html, outside, table } from "./view.js";
import { notice } from "./words.js";

const WATCHING = 3000;

export const active = (job) => ["queued", "running"].includes(job.status);

/** Every version, kept current: someone else may move an alias. */
export const versions = () => answer("models", "", () => get("models"), { every: WATCHING });

export const aliasBadges = ({ aliases }) =>
  aliases.map((alias) => badge(alias, alias === "champion" ? "good" : "plain"));
export const modelAddress = (version) => `#/model/${modelPath(referenceOf(version))}`;
export const diagnoseAddress = (reference) => `#/diagnose/${modelPath(reference)}`;
export const aliasPath = (name, alias) => `models/${encodeURIComponent(name)}/aliases/${encodeURIComponent(alias)}`;

export function mlflowLink(job, text, kind = undefined) {
  const { mlflow_ui, tracking_server } = state.server;
  const title = tracking_server ? undefined : "Opens if MLflow's own pages have been started on this machine";
  return html`<span title=${title}>${outside(mlflow_ui + job.mlflow_path, text, kind)}</span>`;
}

/**
 * Promote a version or, with none, roll an alias back, once the user has seen what it replaces.
 * The server refuses if the alias has moved since.
 */
export async function moveAlias(name, alias, version = null) {
  const path = aliasPath(name, alias);
  const { current, candidate, evidence, needs_force } = await get(version ? `${path}?version=${version}` : path);
  const columns = ["", current && `Now: version ${current.version}`, `Then: version ${candidate.version}`].filter(
    (c) => c !== null,
  );
  const rows = evidence.map((each) => [each.title, ...(current ? [each.current ?? "–"] : []), each.candidate ?? "–"]);
  const replaced = current ? `replaces version ${current.version} as` : "becomes the first";
  const body = html`<p>Version ${candidate.version} ${replaced} ${alias} of ${name}, from the next request on.</p>
    ${table("Evidence", columns, rows)}${notice("warn", needs_force)}`;
  const verb = version ? "Promote" : "Roll back";
  const title = `${verb} ${version ? "" : "to "}${referenceOf(candidate)}?`;
  if (!(await ask(title, body, needs_force ? "Promote it anyway" : verb))) return null;
  const replaces = current?.version ?? 0;
  await (version
    ? request("PUT", path, { version, replaces, force: Boolean(needs_force) })
    : request("POST", `${path}/rollback`, { replaces })
  ).finally(refresh);
  return `${name}@${alias} is now version ${candidate.version}.`;
}

export const promoteButton = (id, { name, version }, label, kind) =>
  button(id, label, () => moveAlias(name, "champion", version), { kind, spoken: `${label}: ${name}/${version}` });

/** `path` is a job's or a version's. */
export function eraseButton(path, then) {
  const erase = async () => {
    const { sentences } = await get(`${path}/erasure`);
    if (!(await ask("Erase it for good?", notice("warn", sentences), "Erase"))) return;
    await request("DELETE", path);
    location.hash = then;
  };
  return button("erase", "Erase", erase, { kind: "danger" });
}
