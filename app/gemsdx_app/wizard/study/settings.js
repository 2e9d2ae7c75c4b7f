// The steps that hold a few settings each.

import { lines } from "../controls.js";
import { answer, keyOf, perform, state, update } from "../state.js";
import { button, count, fold, html, pairs, sentence } from "../view.js";
import { awaiting, notice, outcome } from "../words.js";
import { algorithmStep } from "./algorithms.js";
import { studyFile, submit, usePreset } from "./draft.js";

export const TASKS = [
  [
    "both",
    "Build a model and estimate its performance",
    "The usual choice: a model, and how well it will do on new patients.",
  ],
  ["build", "Build a model", "Choose the best model by cross-validation. Gives no estimate of performance."],
  ["estimate", "Estimate performance", "Nested cross-validation alone. No model is kept."],
];
const PRESETS = {
  default: "Default, even for several cohorts",
  portable: "Portable: for use in other labs",
  gems2005: "GEMS 2005, as in the thesis",
};

export const task = () => state.draft.form.task || "both";

export function taskStep(controls) {
  const { presets, failures } = state.catalog;
  const names = Object.keys(presets).map((name) => [name, PRESETS[name] ?? sentence(name)]);
  const set = (name) => perform("preset", () => usePreset(name));
  const words = { label: "Start from a preset", hint: "Replaces the folds, the algorithms and the metric.", set };
  return [
    controls.radios("task", TASKS, task()),
    html`<p>To apply a model that was built before, go to <a href="#/diagnose">Diagnose</a>.</p>`,
    html`<div class="fields wide">${controls.select("preset", [["", "Recommended for the data"], ...names], words)}</div>`,
    outcome("preset"),
    failures.length > 0 && notice("warn", ["Some plugins did not load:", ...failures]),
  ];
}

export function designStep(controls, { read, plan }) {
  const { form } = controls;
  const cohorts = Object.keys(read?.cohorts ?? {}).length > 1;
  const named = ["loo", "batch", "cohort"].includes(form.outer) && form.outer;
  const kind = named || (cohorts && form.outer === undefined ? "cohort" : "folds");
  const nested = task() !== "build";
  const kinds = [
    ["folds", "N-fold cross-validation", "Patients are dealt into folds with a like mix of outcomes."],
    ["loo", "Leave one patient out", "Each patient is a fold. Slower, and suits very small cohorts."],
    ["batch", "Leave one batch out", "Tests on batches that the model never saw. Needs a batch column."],
    (cohorts || kind === "cohort") && ["cohort", "Leave one cohort out", "Tests on labs that the model never saw."],
  ];
  const choose = (value) => controls.set("outer", value === "folds" ? "10" : value);
  const outer = nested ? { hint: "These measure performance." } : { label: "Folds", hint: "These choose the model." };
  return [
    notice("plain", read?.folds && `Your column “${form.folds}” sets the outer folds.`),
    controls.radios(kind === "folds" ? "design" : "outer", kinds.filter(Boolean), kind, choose),
    html`<div class="fields tight">
      ${kind === "folds" && controls.text("outer", { placeholder: plan?.design.outer ?? 10, ...outer })}
      ${(nested || form.inner) && controls.text("inner", { placeholder: "Automatic", hint: "These choose the model." })}
      ${controls.text("repeats", { placeholder: 1, hint: "Each with new folds." })}
      ${controls.text("seed", { placeholder: 0 })}
    </div>`,
  ];
}

export function selectionStep(controls, known) {
  const { draft } = state;
  const forget = () => update(() => Object.assign(draft, { candidates: null }));
  return [
    html`<h2>A small assay</h2><div class="fields">
      ${controls.text("panel", { placeholder: "All genes", hint: "The most genes to measure, or auto to find the size." })}
      ${controls.files("genes", { hint: "A plain list of the only genes to consider." })}
      ${controls.lines("include")}${controls.lines("housekeeping")}
    </div>`,
    draft.candidates &&
      html`<div class="row">The loaded study lists ${count(draft.candidates.length)} candidate genes.
        <button type="button" class="small" onClick=${forget}>Use all genes</button></div>`,
    html`<h2>Selectors</h2>`,
    algorithmStep("selectors")(controls, known),
  ];
}

export function metricStep(controls, { read, plan, outcome: predicted }) {
  const { form } = controls;
  const offered = state.catalog.metrics.filter(({ by_class, outcomes }) => !by_class && outcomes.includes(predicted));
  const cards = offered.map(({ name, description }) => [name, name, description]);
  const classes = Object.keys(read?.classes ?? {});
  const threshold = classes.length === 2 || form.positive || form.sensitivity || form.prevalence;
  return [
    controls.radios("metric", cards, form.metric || (plan?.study ?? state.catalog.presets.default).metric),
    html`<div class="fields">
      ${controls.text("coverage", { placeholder: 0.9 })}
      ${
        threshold && [
          controls.select("positive", [["", "None"], ...classes]),
          controls.text("sensitivity", { hint: "Such as 0.95. Moves the threshold." }),
          controls.text("prevalence"),
        ]
      }
      ${(predicted === "survival" || form.horizons) && controls.text("horizons", { placeholder: "Automatic" })}
    </div>`,
  ];
}

export function loggingStep(controls, { read, plan }) {
  const words =
    task() === "estimate" ? { label: "Run name" } : { hint: "A name that is in use gets its next version." };
  return [
    controls.text("name", { placeholder: read?.name, ...words }),
    notice("warn", plan?.other_classes),
    controls.lines("note", { placeholder: "", hint: "Shown with the run, here and in MLflow." }),
    pairs("facts", [
      ["Logged to", state.server.tracking_server ?? "This server's MLflow workspace"],
      ["Kept with the run", "Your files, the study, each fold's choice and the report"],
    ]),
  ];
}

export const reportStep = (controls) => [
  pairs("facts", [
    task() !== "build" && ["Performance", "The answer in plain words, with intervals, and the result for each sample"],
    ["Checks", "Batch effects, leaks and classes too small to judge"],
    ["Genes", "Those that the model uses, with links to NCBI"],
    ["For a paper", "Figures, tables, a methods paragraph and a checklist"],
  ]),
  html`<div class="fields wide">
    ${controls.files("gene_sets", { multiple: true, hint: "GMT files of pathways or GO terms to test the genes against." })}
  </div>`,
];

function sensitivity(controls, { ready, outcome: predicted }) {
  const described = state.catalog.analyses;
  const analyses = Object.keys(described).filter((name) => predicted === "classes" || !described[name].needs_classes);
  const only = controls.form.only ?? analyses;
  const box = (name) => {
    const onChange = ({ target }) =>
      controls.set("only", target.checked ? [...only, name] : only.filter((each) => each !== name));
    return html`<label class="row"><input type="checkbox" checked=${only.includes(name)} onChange=${onChange} />${described[name].title}</label>`;
  };
  const run = () => submit("sensitivity", { only: lines(controls.form.only) });
  return html`<p class="soft">Repeats the whole search with fewer patients, fewer genes, shuffled labels and so on.</p>
    <fieldset><legend>Analyses</legend><div class="row">${analyses.map(box)}</div></fieldset>
    <div class="row">${button("submit", "Run the sensitivity analyses", run, { off: !ready || !only.length })}</div>`;
}

export function runStep(controls, known) {
  const { ready, plan } = known;
  const given = controls.form.file?.length > 0;
  const toml = () => awaiting(answer("toml", keyOf(state.draft), studyFile), (text) => html`<pre>${text}</pre>`);
  return [
    !given && html`<p class="notice warn">First <a href="#/study/dataset">give a dataset</a>.</p>`,
    controls.rest(),
    notice("warn", plan?.other_classes),
    html`<div class="row">${button("submit", "Run the study", () => submit("jobs"), { kind: "primary", off: !ready })}</div>`,
    outcome("submit"),
    fold("What does the result depend on?", sensitivity(controls, known)),
    ready && fold("The study as a file", toml()),
  ];
}
