// The study being written. It lasts as long as the browser's tab, through any reload.

import { catalog, parseExactly, post } from "./api.js";

const KEY = "gems-draft";

/** `table` is the uploaded file with its reading options, and `read` what the server made of it. */
export const draft = {
  applying: false, study: null, table: {}, read: null, name: "", note: "", geneSets: [],
  ...parseExactly(sessionStorage.getItem(KEY) ?? "{}"),
};

/** Call after every change. */
export function changed() {
  sessionStorage.setItem(KEY, JSON.stringify(draft));
  dispatchEvent(new Event("draft"));
}

export function setStudy(study) {
  draft.study = parseExactly(JSON.stringify(study));
  const { design } = draft.study;
  // Left out, the inner folds follow the outer ones.
  if (design.inner === design.outer - 1) delete design.inner;
  changed();
}

export async function startDraft() {
  const { presets } = await catalog();
  if (!draft.study) setStudy(presets.default);
}

/** The form for a table: an upload goes by its id. */
export const tableFields = (table) =>
  Object.fromEntries(Object.entries(table).map(([name, value]) => [name, value?.id ?? value]));

export const planFields = () => ({ ...tableFields(draft.table), study: JSON.stringify(draft.study) });

export const ready = () => Boolean(draft.read?.target && !draft.read.blockers.length);

export async function submit() {
  const { name, note, geneSets } = draft;
  const job = await post("jobs", { ...planFields(), name, note, gene_sets: geneSets.map(({ id }) => id) });
  location.hash = `#/run/${job.id}`;
}
