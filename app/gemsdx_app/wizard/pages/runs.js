// Every run, whether it came from these pages or from the command line.

import { get } from "../api.js";
import { Controls } from "../controls.js";
import { mlflowLink } from "../registry.js";
import { answer, formNamed, update } from "../state.js";
import { badge, empty, estimateOf, heading, html, methodOf, outside, plural, table, when } from "../view.js";
import { awaiting } from "../words.js";

const MOST = 500;

const ORDERS = {
  Run: (job) => job.name,
  Status: (job) => job.status,
  Started: (job) => job.started,
  Dataset: (job) => job.data ?? "",
  Method: (job) => job.method ?? "",
  Estimate: (job) => job.estimate?.value ?? -Infinity,
};

function listed(jobs, { search = "", order = "Started", rising = false }) {
  const words = search.toLowerCase().split(/\s+/);
  const text = (job) => [job.name, job.note, job.data, job.method, job.status, job.id].join(" ").toLowerCase();
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b || 0);
  return jobs
    .filter((job) => words.every((word) => text(job).includes(word)))
    .sort((a, b) => compare(ORDERS[order](a), ORDERS[order](b)) * (rising ? 1 : -1));
}

function row(job, controls) {
  const ticked = controls.form.ticked ?? [];
  const share = job.progress?.total ? ` ${Math.floor((100 * job.progress.done) / job.progress.total)}%` : "";
  const onChange = ({ target }) =>
    controls.set("ticked", target.checked ? [...ticked, job.id] : ticked.filter((id) => id !== job.id));
  return [
    html`<div class="lead">
      <input type="checkbox" aria-label=${`Compare ${job.name}`} disabled=${!job.estimate}
        checked=${ticked.includes(job.id)} onChange=${onChange} />
      <div><a href=${`#/run/${job.id}`}><strong>${job.name}</strong></a><small class="note">${job.note}</small></div>
    </div>`,
    badge(job.status + share, job.status),
    when(job.started),
    html`${job.data}<small class="note">${job.samples && plural(Number(job.samples), "sample")}</small>`,
    job.kind === "sensitivity" ? "Sensitivity analyses" : methodOf(job.method),
    estimateOf(job.estimate),
    html`<div class="row">
      ${job.status === "finished" && job.has_report !== false && outside(`api/jobs/${job.id}/report`, "Report")}${mlflowLink(job, "MLflow")}
    </div>`,
  ];
}

function list(jobs) {
  if (!jobs.length)
    return empty(
      "No runs yet",
      "Upload a cohort, and one click runs the recommended study.",
      "#/study",
      "Start a study",
    );
  const form = formNamed("runs");
  const controls = new Controls("runs", form);
  const { order = "Started", rising = false } = form;
  const column = (name) => {
    const onClick = () => update(() => Object.assign(form, { order: name, rising: name === order && !rising }));
    const sort = name === order ? (rising ? "ascending" : "descending") : undefined;
    return { name, sort, head: html`<button type="button" onClick=${onClick}>${name}</button>` };
  };
  const ticked = (form.ticked ?? []).filter((id) => jobs.some((job) => job.id === id));
  const shown = listed(jobs, form);
  const [rows, keys] = [shown.map((job) => row(job, controls)), shown.map(({ id }) => id)];
  return html`<div class="card">
    <div class="row apart">
      ${controls.text("search", { placeholder: "Name, note, dataset or method" })}
      ${ticked.length ? html`<a class="button primary" href=${`#/compare/${ticked.join(",")}`}>Compare ${plural(ticked.length, "run")}</a>` : html`<small>Tick runs to compare them.</small>`}
    </div>
    ${table("Runs", [...Object.keys(ORDERS).map(column), "Open"], rows, keys)}
    ${jobs.length === MOST && html`<small>These are the latest ${MOST}. MLflow has them all.</small>`}
  </div>`;
}

export const runsPage = () => html`<div class="stack">
  ${heading("Runs", "Each estimate is nested: it comes from samples that played no part in choosing the model.")}
  ${awaiting(
    answer("jobs", "", () => get(`jobs?limit=${MOST}`), { every: 1500 }),
    list,
  )}
</div>`;
