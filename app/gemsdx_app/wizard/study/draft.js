// The study being written: how it changes, and what the server makes of it.

import { exactly, Problem, post, save } from "../api.js";
import { dataFields, lines } from "../controls.js";
import { answer, ask, emptyDraft, keyOf, state, update } from "../state.js";
import { labelOf, notice } from "../words.js";
import { parseList, show, showList } from "./values.js";

export const KINDS = ["normalizers", "classifiers", "selectors"];
/** These say what a column means, and always show. The other reading options belong to one file. */
export const ROLES = ["target", "groups", "time", "event", "clinical"];
const DESIGN = ["outer", "inner", "repeats"];
const OTHER_TABLES = ["genes", "genes_of", "site", "site_labels"];
// A comment, so that the saved file is also a study for the command line.
const SAVED = "# browser: ";

/** Make a change that replaces settings, and offer to take it back. */
export function undoable(said, change, label = "Undo") {
  update(() => {
    state.undo = { said, label, draft: JSON.stringify(state.draft) };
    change();
  });
}

export function startAfresh(said, label) {
  const clear = () => {
    state.draft = emptyDraft();
    state.work = {};
  };
  undoable(said, clear, label);
}

/** Options that were set for one table never stay on, unseen, for the next. */
export function replaceTables(files) {
  const { form } = state.draft;
  const set = Object.keys(dataFields(form)).filter((name) => name !== "file" && !ROLES.includes(name));
  const replace = () => {
    if (form.file?.length) for (const name of set) delete form[name];
    form.file = files;
  };
  const cleared = set.length ? ` These were set for it, and are cleared: ${set.map(labelOf).join(", ")}.` : "";
  if (form.file?.length) undoable(`${form.file[0].name} was replaced.${cleared}`, replace);
  else replace();
}

/** A study's entry as a card: `given` are its parameters, and `typed` any text that replaces them. */
export const cardOf = ({ name, ...given }, on = true) => ({ name, on, given, typed: {} });

function entryOf({ name, given, typed }, kind) {
  const entry = { name, ...given };
  for (const [key, text] of Object.entries(typed)) entry[key] = text.trim() ? parseList(text, kind) : undefined;
  return entry;
}

function setting(name, value) {
  if (name === "horizons") return parseList(value, name);
  return state.catalog.settings[name].repeats ? lines(value) : value.trim();
}

/** The draft as a study. What the user left alone is left out, so that it follows the data. */
function study() {
  const { form, sections, candidates } = state.draft;
  const found = { task: "both", preset: form.preset || undefined, genes: candidates ?? undefined, design: {} };
  for (const name of Object.keys(state.catalog.settings)) {
    if (name === "genes" || !form[name]?.trim()) continue;
    (DESIGN.includes(name) ? found.design : found)[name] = setting(name, form[name]);
  }
  for (const [kind, cards] of Object.entries(sections)) {
    found[kind] = cards.filter(({ on }) => on).map((card) => entryOf(card, kind));
  }
  return JSON.stringify(found);
}

/** Take over the settings that a study names. */
export function adopt({ design = {}, genes = null, ...rest }) {
  const { form } = state.draft;
  for (const [name, value] of Object.entries({ ...rest, ...design })) {
    if (KINDS.includes(name)) state.draft.sections[name] = value.map((entry) => cardOf(entry));
    else if (name === "horizons") form[name] = showList(value ?? []);
    else form[name] = [value ?? []].flat().map(show).join("\n");
  }
  // Left out, the inner folds follow the outer ones.
  if (Number(form.inner) === form.outer - 1) delete form.inner;
  state.draft.candidates = genes ?? state.draft.candidates;
}

export async function usePreset(name) {
  const loaded = name ? (await exactly("POST", "study", { study: name })).study : {};
  undoable("The preset replaced the folds, the algorithms and the metric.", () => {
    for (const each of ["preset", "metric", ...DESIGN]) delete state.draft.form[each];
    state.draft.sections = {};
    adopt(loaded);
  });
}

export const studyFile = async () => (await post("study", { study: study() })).toml;

export async function saveStudy(read) {
  const { form } = state.draft;
  const { file, labels, ...options } = dataFields(form);
  const { name, note, gene_sets, genes } = form;
  const target = options.target ?? (options.time || options.class_pattern ? undefined : read?.target);
  const more = JSON.stringify({ ...options, target, name, note, gene_sets, genes });
  const remark = "# The browser also restores the line below. On the command line, give those as flags.";
  save(new Blob([`${await studyFile()}\n${remark}\n${SAVED}${more}\n`]), `${name || read?.name || "study"}.toml`);
}

export async function loadStudy(file) {
  const loaded = (await exactly("POST", "study", { study: file })).study;
  const line = (await file.text()).split("\n").find((each) => each.startsWith(SAVED));
  const more = JSON.parse(line?.slice(SAVED.length) ?? "{}");
  undoable(`${file.name} replaced the study's settings.`, () => {
    for (const name of ["preset", ...Object.keys(state.catalog.settings)]) delete state.draft.form[name];
    Object.assign(state.draft, { sections: {}, candidates: null });
    Object.assign(state.draft.form, more);
    adopt(loaded);
  });
}

function planFields() {
  const { form } = state.draft;
  const tables = Object.fromEntries(OTHER_TABLES.map((name) => [name, form[name]]));
  const { name, gene_sets, site_merge_classes } = form;
  return {
    ...dataFields(form),
    ...tables,
    site_merge_classes: lines(site_merge_classes),
    gene_sets,
    name,
    study: study(),
  };
}

/**
 * What the server makes of the draft: how the table was `read`, the `plan`, and any `problems`.
 * It is `ready` only when those answer for exactly the files and settings that would be sent.
 */
export function assessed() {
  const { form } = state.draft;
  const uploading = Object.entries(state.work).some(([id, { busy }]) => busy && id.startsWith("upload study"));
  const found = { read: null, plan: null, problems: [], busy: uploading, ready: false, outcome: "classes" };
  if (!form.file?.length || state.work["upload study file"]?.busy) return found;

  const options = { about: keyOf(form.file), delay: 200 };
  const data = dataFields(form);
  const read = answer("inspect", keyOf(data), () => post("inspect", data), options);
  Object.assign(found, { read: read.value, busy: uploading || read.busy, outcome: read.value?.outcome ?? "classes" });
  if (read.problem) {
    // The table's columns are still needed, to choose another.
    const plain = Object.fromEntries(Object.entries(data).filter(([name]) => !ROLES.includes(name)));
    const without = () => answer("columns", keyOf(plain), () => post("inspect", plain)).value;
    const mistaken = ROLES.includes(read.problem.field);
    return { ...found, read: mistaken ? (read.value ?? without()) : null, problems: [read.problem] };
  }
  if (!read.value) return found;
  try {
    const fields = planFields();
    const plan = answer("plan", keyOf(fields), () => exactly("POST", "plan", fields), options);
    const busy = found.busy || plan.busy;
    if (plan.problem) return { ...found, busy, problems: [plan.problem] };
    return { ...found, plan: plan.value, busy, ready: !busy };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { ...found, problems: [error] };
  }
}

/** Start a job: "jobs" for a search, or "sensitivity". */
export async function submit(path, more = {}) {
  const fields = { ...planFields(), note: state.draft.form.note, ...more };
  const { name, other_classes } = path === "jobs" ? await post("plan", planFields()) : {};
  if (other_classes && !(await ask(`Add a version to “${name}”?`, notice("warn", other_classes), "Add a version")))
    return;
  const job = await post(path, fields);
  startAfresh("This is a new study.", "Bring back the last one");
  location.hash = `#/run/${job.id}`;
}
