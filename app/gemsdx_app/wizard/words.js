// The server's messages in the page's own words: each remedy is a link to its control.

import { state } from "./state.js";
import { html, sentence } from "./view.js";

const LABELS = {
  file: "Table",
  target: "Diagnosis column",
  labels: "Labels file",
  groups: "Patient column",
  group_pattern: "Patient in the sample id",
  class_pattern: "Diagnosis in the sample id",
  time: "Time column",
  event: "Event column",
  event_value: "Value that marks the event",
  outcome: "Kind of outcome",
  batch: "Batch column",
  folds: "Fold column",
  clinical: "Clinical inputs",
  covariates: "Columns to compare with",
  exclude: "Leave out",
  keep: "Keep as they are",
  drop_classes: "Classes to leave out",
  keep_classes: "Classes to keep",
  merge_classes: "Classes to merge",
  samples_in: "Samples are in",
  pool: "These tables are one cohort",
  ct: "Values are qPCR cycles",
  outer: "Outer folds",
  inner: "Inner folds",
  positive: "Positive class",
  sensitivity: "Target sensitivity",
  horizons: "Times to predict at",
  panel: "Panel size",
  genes: "Candidate genes",
  include: "Genes that must be in",
  housekeeping: "Housekeeping genes",
  genes_of: "Only the genes of this table",
  site: "Another lab's diagnosed samples",
  site_labels: "Their labels file",
  site_merge_classes: "Their classes to rename",
  selectors: "Gene selectors",
  name: "Model name",
  mix: "Expected mix of classes",
  force: "Promote it anyway",
  with_samples: "Export it with its training samples",
  same_samples: "These are the same samples",
};

/** The step of a study that has each control, other than those of the dataset. */
const STEPS = {
  task: "task preset study",
  design: "outer inner repeats seed design",
  normalization: "normalizers",
  classification: "classifiers",
  selection: "selectors panel genes include housekeeping",
  metric: "metric coverage positive sensitivity prevalence horizons",
  logging: "name note",
  report: "gene_sets",
  dataset: "file genes_of site site_labels site_merge_classes",
};

const ACTIONS = {
  run: ["New study", "#/study"],
  demo: ["New study", "#/study"],
  inspect: ["Dataset", "#/study/dataset"],
  sensitivity: ["Run the sensitivity analyses", "#/study/run"],
  predict: ["Diagnose", "#/diagnose"],
  adapt: ["Adapt the model to this lab", "#/diagnose"],
  compare: ["Compare runs", "#/runs"],
  paper: ["Files for a paper", "#/runs"],
  rollback: ["Roll back", "#/models"],
  models: ["Models", "#/models"],
  list: ["Models", "#/models"],
};

export const labelOf = (name) => LABELS[name] ?? sentence(name);

export function stepOf(name) {
  if (name in state.catalog.flags) return "dataset";
  return Object.keys(STEPS).find((step) => STEPS[step].split(" ").includes(name));
}

/** Put the keyboard on a control, opening whatever hides it. False if this page lacks it. */
export function reveal(name) {
  const control = document.getElementById(`field-${name}`);
  for (let box = control?.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
  control?.scrollIntoView({ block: "center" });
  control?.focus({ preventScroll: true });
  return Boolean(control);
}

function remedy({ kind, name, value }) {
  const step = stepOf(name);
  const [label, href] =
    kind === "action"
      ? (ACTIONS[name] ?? [sentence(name), "#/models"])
      : [labelOf(name), step ? `#/study/${step}?${name}` : location.hash];
  const text = value == null || value === true ? label : `${label}: ${value}`;
  return html`<a href=${href} onClick=${(event) => reveal(name) && event.preventDefault()}>${text}</a>`;
}

/** A message is text, or has `parts` that are text and remedies. */
export const message = (said) => said?.parts?.map((part) => (part.kind ? remedy(part) : part)) ?? said;

/** One message or several, in a box. Nothing if there is none. */
export function notice(kind, messages) {
  const lines = [messages].flat().filter(Boolean);
  return (
    lines.length > 0 &&
    html`<div class="notice ${kind}" role=${kind === "bad" ? "alert" : "status"}>
      ${lines.map((line) => html`<p>${message(line)}</p>`)}
    </div>`
  );
}

/** How the work under an id went. */
export const outcome = (id) => [notice("bad", state.work[id]?.problem), notice("good", state.work[id]?.said)];

/** An answer's `view`, after what went wrong with it, if anything did. */
export const awaiting = ({ value, problem }, view) => [
  notice("bad", problem),
  value ? view(value) : !problem && html`<p class="soft loading" role="status">Loading…</p>`,
];
