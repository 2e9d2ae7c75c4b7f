// The side panel: the study so far, what it will cost, and its file.

import { perform, state } from "../state.js";
import { button, count, html, pairs, plural, sentence } from "../view.js";
import { outcome } from "../words.js";
import { automatic } from "./algorithms.js";
import { KINDS, loadStudy, saveStudy, startAfresh } from "./draft.js";
import { TASKS, task } from "./settings.js";

function duration(seconds) {
  if (seconds < 1) return "< 1 s";
  const [size, unit] = seconds < 90 ? [1, "s"] : seconds < 5400 ? [60, "min"] : [3600, "h"];
  return `≈ ${count(Number((seconds / Number(size)).toPrecision(1)))} ${unit}`;
}

function facts({ read, plan }) {
  const { form, sections } = state.draft;
  const names = (files) => files?.map(({ name }) => name).join(", ");
  const tried = (kind) => names(sections[kind]?.filter(({ on }) => on) ?? automatic(kind, plan)) || "None chosen";
  return [
    ["Task", TASKS.find(([name]) => name === task())?.[1]],
    ["Dataset", state.work["upload study file"]?.busy ? "Uploading…" : names(form.file) || "None yet"],
    read && ["Size", `${plural(read.samples, "sample")}, ${plural(read.genes, "gene")}`],
    ["Predicts", form.time ? `${form.time}, ${form.event ?? ""}` : form.target || read?.target],
    ["Patients by", form.groups],
    ["Design", plan?.validation],
    ...KINDS.map((kind) => [sentence(kind), tried(kind)]),
    ["Panel", form.panel],
    ["Metric", form.metric || plan?.study.metric],
    ["Positive class", form.positive],
    ["Sensitivity", form.sensitivity],
    ["Prevalence", form.prevalence],
    ["Gene sets", names(form.gene_sets)],
    ["Name", form.name || read?.name],
    ["Note", form.note],
  ];
}

/** `problems` are those that the open step did not show. */
export function summary(known, problems) {
  const { read, plan, busy } = known;
  const load = ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file) perform("study file", () => loadStudy(file));
  };
  const size = plan
    ? `${plural(plan.configurations, "configuration")} on ${plural(plan.training_sets, "training set")}.`
    : "Counted once there is a dataset with an outcome.";
  return html`<aside class="card summary" aria-label="Summary">
    <h2>Summary</h2>
    <div class="stack tight" aria-live="polite" aria-busy=${busy}>
      ${pairs("tiles", [
        ["Models to build", plan ? count(plan.models) : "–"],
        ["Search time", plan ? duration(Number(JSON.stringify(plan.seconds))) : "–"],
      ])}
      ${problems || html`<small>${size}</small>`}
    </div>
    ${pairs("facts", facts(known))}
    <div class="row">
      ${button("study file", "Save study", () => saveStudy(read), { kind: "small" })}
      <label class="button small picks">Load study<input id="field-study" type="file" accept=".toml" onChange=${load} /></label>
      <button type="button" class="small" onClick=${() => startAfresh("The study was cleared.")}>Start over</button>
    </div>
    ${outcome("study file")}
  </aside>`;
}
