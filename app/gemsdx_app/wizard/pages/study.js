// The wizard. Its steps are those of chapter VII of Statnikov's thesis.

import { catalog } from "../api.js";
import { h, heading, redraw } from "../dom.js";
import { changed, draft, startDraft } from "../draft.js";
import { algorithmStep } from "../steps/algorithms.js";
import { datasetStep } from "../steps/dataset.js";
import { designStep, loggingStep, metricStep, reportStep, runStep, taskStep } from "../steps/settings.js";
import { summary } from "../summary.js";
import { diagnoses, modelField, patientFields } from "./diagnose.js";

const TRIED = "Tick each one to try; cross-validation picks among them.";

// Each step's name, heading, lead and form.
const STEPS = {
  task: ["Task", "What would you like to do?",
    "GEMS turns a table of gene expression and diagnoses into a diagnostic model, and says honestly how well it will do.", taskStep],
  dataset: ["Dataset", "Your dataset", "One table of expression values, with samples in rows or in columns.", datasetStep],
  design: ["Cross-validation", "Cross-validation design", "Every model is tested on patients that it was not trained on.", designStep],
  normalization: ["Normalization", "Normalization", `Learned from training samples alone. ${TRIED}`, algorithmStep("normalizers")],
  classification: ["Classification", "Classification", `The algorithms that make the diagnosis. ${TRIED}`, algorithmStep("classifiers")],
  selection: ["Gene selection", "Gene selection", `Which genes the classifier sees. ${TRIED}`, algorithmStep("selectors")],
  metric: ["Performance metric", "Performance metric", "The measure by which the best model is chosen.", metricStep],
  logging: ["Logging", "Logging", "Each run is recorded in MLflow, so that it can be found, compared and repeated.", loggingStep],
  report: ["Report", "Report", "One page that reads offline and in print.", reportStep],
  run: ["Run", "Run", "The job runs on the server. You may close this page and find it under Runs.", runStep],
};
const APPLYING = {
  task: STEPS.task,
  model: ["Model", "Choose a model", "A champion is the version that has been approved for use.", () => modelField(changed)],
  dataset: ["Dataset", "New patients", "Genes are matched by name, in any order. The file is not kept.",
    ({ flags }) => patientFields(flags, changed)],
  run: ["Run", "Diagnoses", "", diagnoses],
};

export async function studyPage(asked, signal) {
  await startDraft();
  const [nav, body] = [h("nav.steps", { "aria-label": "Steps" }), h("section.card")];

  async function draw() {
    const steps = draft.applying ? APPLYING : STEPS;
    const names = Object.keys(steps);
    const place = Math.max(names.indexOf(asked), 0);
    const [, title, lead, form] = steps[names[place]];
    const [before, after] = [names[place - 1], names[place + 1]];
    redraw(nav, h("ol", {}, names.map((name, each) => h("li", {}, h(each < place ? "a.passed" : "a",
      { href: `#/study/${name}`, "aria-current": each === place && "step" }, steps[name][0])))));
    redraw(body, heading(title, lead), await form(await catalog(), draw), h("div.row.apart.turn", {},
      before ? h("a.button", { href: `#/study/${before}` }, "Back") : h("span"),
      after && h("a.button.primary", { href: `#/study/${after}` }, `Next: ${steps[after][0]}`)));
  }

  await draw();
  return h("div.wizard", {}, nav, body, summary(signal, draw));
}
