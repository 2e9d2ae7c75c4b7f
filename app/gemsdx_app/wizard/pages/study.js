// The wizard. Its steps are those of chapter VII of Statnikov's thesis.

import { parseExactly } from "../api.js";
import { Controls } from "../controls.js";
import { state, update } from "../state.js";
import { algorithmStep } from "../study/algorithms.js";
import { datasetStep } from "../study/dataset.js";
import { assessed } from "../study/draft.js";
import {
  designStep,
  loggingStep,
  metricStep,
  reportStep,
  runStep,
  selectionStep,
  taskStep,
} from "../study/settings.js";
import { summary } from "../study/summary.js";
import { heading, html } from "../view.js";

const TRIED = "Tick each one to try; cross-validation picks among them.";

const STEPS = {
  task: {
    name: "Task",
    title: "What would you like to do?",
    lead: "GEMS turns a table of gene expression and outcomes into a model, and says honestly how well it will do.",
    body: taskStep,
  },
  dataset: {
    name: "Dataset",
    title: "Your dataset",
    lead: "One table of expression values, or one for each lab.",
    body: datasetStep,
  },
  design: {
    name: "Cross-validation",
    lead: "Every model is tested on patients that it was not trained on.",
    body: designStep,
  },
  normalization: {
    name: "Normalization",
    lead: `Learned from training samples alone. ${TRIED}`,
    body: algorithmStep("normalizers"),
  },
  classification: {
    name: "Classification",
    lead: `The algorithms that predict. ${TRIED}`,
    body: algorithmStep("classifiers"),
  },
  selection: { name: "Gene selection", lead: `Which genes the classifier sees. ${TRIED}`, body: selectionStep },
  metric: { name: "Performance metric", lead: "The measure by which the best model is chosen.", body: metricStep },
  logging: {
    name: "Logging",
    lead: "Each run is recorded in MLflow, so that it can be found, compared and repeated.",
    body: loggingStep,
  },
  report: { name: "Report", lead: "One page that reads offline and in print.", body: reportStep },
  run: {
    name: "Run",
    lead: "The job runs on the server. You may close this page and find it under Runs.",
    body: runStep,
  },
};

function undoBar() {
  const { undo } = state;
  const settle = (draft) => update(() => Object.assign(state, { draft, undo: null }));
  return (
    undo &&
    html`<div class="notice plain row apart" role="status">
      <span>${undo.said}</span>
      <span class="row">
        <button type="button" class="small" onClick=${() => settle(parseExactly(undo.draft))}>${undo.label}</button>
        <button type="button" class="small" onClick=${() => settle(state.draft)}>Dismiss</button>
      </span>
    </div>`
  );
}

export function studyPage(asked) {
  const ids = Object.keys(STEPS);
  const place = Math.max(ids.indexOf(asked), 0);
  const { name, title = name, lead, body } = STEPS[ids[place]];
  const [before, after] = [ids[place - 1], ids[place + 1]];
  const known = assessed();
  const controls = new Controls("study", state.draft.form, known.problems, true);
  const form = body(controls, known);
  const link = (id, each) => html`<li>
    <a href=${`#/study/${id}`} class=${each < place ? "passed" : ""} aria-current=${each === place ? "step" : undefined}>${STEPS[id].name}</a>
  </li>`;
  return html`<div class="wizard">
    <nav class="steps" aria-label="Steps"><ol>${ids.map(link)}</ol></nav>
    <section class="card" key=${ids[place]}>
      ${heading(title, lead)}${undoBar()}${form}
      <div class="row apart turn">
        ${before ? html`<a class="button" href=${`#/study/${before}`}>Back</a>` : html`<span />`}
        ${after && html`<a class="button primary" href=${`#/study/${after}`}>Next: ${STEPS[after].name}</a>`}
      </div>
    </section>
    ${summary(known, controls.rest())}
  </div>`;
}
