// The steps that hold a few settings each.

import { post, server, upload } from "../api.js";
import { field, input, number, radios, select } from "../controls.js";
import { action, fold, h, notice, pairs, redraw } from "../dom.js";
import { changed, draft, ready, setStudy, submit } from "../draft.js";
import { fileField } from "../reading.js";

export const TASKS = [
  ["both", "Build a model and estimate its performance", "The usual choice: a model, and how well it will do on new patients."],
  ["build", "Build a model", "Choose the best model by cross-validation. Gives no estimate of performance."],
  ["estimate", "Estimate performance", "Nested cross-validation alone. No model is kept."],
  ["apply", "Apply a model to new patients", "Diagnose with a model that was built before."],
];
const PRESETS = { default: "Recommended defaults", gems2005: "GEMS 2005, as in the thesis" };
const FRACTION = { min: 0, max: 1, step: "any" };

export const task = () => (draft.applying ? "apply" : draft.study.task);

const setter = (holder, name, then) => (value) => {
  holder[name] = value;
  changed();
  then?.();
};

export function taskStep({ presets, failures }, again) {
  const choose = (value) => {
    draft.applying = value === "apply";
    if (!draft.applying) draft.study.task = value;
    changed();
    again();
  };
  const start = (name) => {
    if (!name) return;
    const { design, normalizers, selectors, classifiers, metric } = presets[name];
    setStudy({ ...draft.study, design, normalizers, selectors, classifiers, metric });
  };
  const names = Object.keys(presets).map((name) => [name, PRESETS[name] ?? name]);
  return [
    radios("task", "Task", TASKS, task(), choose),
    !draft.applying && h("div.fields.wide", {}, field("preset", "Start from a preset",
      select([["", "Keep the current settings"], ...names], "", start),
      "Replaces the design, the algorithms and the metric.")),
    failures.length > 0 && notice("warn", ["Some plugins did not load:", ...failures].join("\n")),
  ];
}

export function designStep(_, again) {
  const { design } = draft.study;
  const kind = typeof design.outer === "string" ? design.outer : "folds";
  const nested = task() !== "build";
  const kinds = [
    ["folds", "N-fold cross-validation", "Patients are dealt into folds with a like mix of diagnoses."],
    ["loo", "Leave one patient out", "Each patient is a fold. Slower, and suits very small cohorts."],
    (draft.table.batch || kind === "batch") && ["batch", "Leave one batch out", "Tests on batches that the model never saw."],
  ];
  const choose = (value) => setter(design, "outer", again)(value === "folds" ? 10 : value);
  return [
    draft.read?.folds && notice("plain", `Your column '${draft.table.folds}' sets the outer folds.`),
    radios("design", "Design", kinds.filter(Boolean), kind, choose),
    h("div.fields.tight", {},
      kind === "folds" && field("outer", nested ? "Outer folds" : "Folds",
        number(design.outer, setter(design, "outer"), { min: 2, placeholder: 10 }),
        nested ? "These measure performance." : "These choose the model."),
      nested && field("inner", "Inner folds",
        number(design.inner, setter(design, "inner"), { min: 2, placeholder: "Automatic" }),
        "These choose the model within each outer fold."),
      field("repeats", "Repeats", number(design.repeats, setter(design, "repeats"), { min: 1, placeholder: 1 }),
        "Each with new folds."),
      field("seed", "Seed", number(draft.study.seed, setter(draft.study, "seed"), { min: 0, placeholder: 0 }),
        "One seed gives one result.")),
  ];
}

export function metricStep({ metrics }) {
  const { study } = draft;
  const choosing = metrics.filter((metric) => !metric.by_class);
  const classes = Object.keys(draft.read?.classes ?? {});
  const fraction = (name, label, hint) => field(name, label, number(study[name], setter(study, name), FRACTION), hint);
  // A loaded study may name a class that this table lacks. It stays until the user changes it.
  const offered = [...new Set([...classes, study.positive].filter(Boolean))];
  const positive = (name) => setter(study, "positive")(name || null);
  return [
    radios("metric", "Metric", choosing.map(({ name, description }) => [name, name, description]),
      study.metric, setter(study, "metric")),
    h("div.fields", {},
      fraction("coverage", "Coverage", "How often a patient's plausible diagnoses should hold the true one."),
      (classes.length === 2 || study.positive || study.sensitivity || study.prevalence) && [
        field("positive", "Positive class", select([["", "None"], ...offered], study.positive, positive), "The one to detect."),
        fraction("sensitivity", "Target sensitivity", "Such as 0.95. Moves the threshold."),
        fraction("prevalence", "Prevalence", "The positive share where the model will be used."),
      ]),
  ];
}

export function loggingStep() {
  const builds = task() !== "estimate";
  const note = h("textarea", { rows: 3, maxlength: 4000 }, draft.note);
  note.onchange = () => setter(draft, "note")(note.value);
  return [
    field("name", builds ? "Model name" : "Run name",
      input(draft.name, setter(draft, "name"), { placeholder: draft.read?.name }),
      builds && "A name that is in use gets its next version. Earlier versions never change."),
    field("note", "Note", note, "Shown with the run, here and in MLflow."),
    pairs("facts", [["Logged to", server.tracking_server ?? "This server's MLflow workspace"],
      ["Kept with the run", "Your files, the study, each fold's choice and the report"]]),
  ];
}

export function reportStep() {
  const box = h("div.fields.wide");
  const draw = () => redraw(box, [...draft.geneSets, undefined].map((file, place) =>
    fileField(`gene-sets-${place}`, "Gene sets", "Optional: a GMT file of pathways or GO terms to test the genes against.",
      file, upload, (chosen) => setter(draft, "geneSets", draw)(draft.geneSets.toSpliced(place, 1, chosen).filter(Boolean)))));
  draw();
  return [
    pairs("facts", [
      task() !== "build" && ["Performance", "The answer in plain words, with intervals, and the result for each class and sample"],
      ["Checks", "Batch effects, leaks and classes too small to judge"],
      ["Genes", "Those that the model uses, with links to NCBI"],
      ["For a paper", "A methods paragraph, and the command that repeats the run"]]),
    box,
  ];
}

export async function runStep() {
  const problem = notice("bad", "");
  const saved = await post("study", { study: JSON.stringify(draft.study) }).catch((error) => {
    problem.textContent = error.message;
  });
  return [
    !ready() && h("p.notice.warn", {}, "First ", h("a", { href: "#/study/dataset" }, "give a dataset"), " and its diagnoses."),
    saved && fold("The study as the command line takes it", true, h("pre", {}, saved.toml)),
    problem,
    h("div.row", {}, action("button.primary", "Run the study", problem, submit, { disabled: !ready() })),
  ];
}
