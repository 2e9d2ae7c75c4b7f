// Every run, whether it came from these pages or from the command line.

import { server, watch } from "../api.js";
import { badge, empty, h, heading, notice, outside, percent, redraw, table, when } from "../dom.js";

export const active = (job) => ["queued", "running"].includes(job.status);

export function mlflowLink(tag, job, text) {
  const link = outside(tag, server.mlflow_ui + job.mlflow_path, text);
  if (!server.tracking_server) link.title = "Needs `gems ui` to be running";
  return link;
}

function row(job) {
  const share = job.progress?.total ? ` ${Math.floor((100 * job.progress.done) / job.progress.total)}%` : "";
  return [
    h("a", { href: `#/run/${job.id}`, id: `run-${job.id}` }, h("strong", {}, job.name)),
    badge(job.status + share, job.status), when(job.started), job.data, job.classifier,
    percent(job.metrics.accuracy),
    h("div.row", {}, job.status === "finished" && outside("a", `/api/jobs/${job.id}/report`, "Report"),
      mlflowLink("a", job, "MLflow")),
  ];
}

export function runsPage(_, signal) {
  const [list, lost] = [h("div"), notice("bad", "")];
  watch("jobs", signal, (jobs) => {
    redraw(list, jobs.length
      ? h("div.card", {}, table("Runs", ["Run", "Status", "Started", "Dataset", "Classifier", "Accuracy", "Open"], jobs.map(row)))
      : empty("No runs yet", "Upload a cohort, and one click runs the recommended study.", "#/study", "Start a study"));
    return jobs.some(active);
  }, lost);
  return h("div.stack", {}, heading("Runs", "Accuracy is the nested estimate, on samples that played no part in choosing the model."), lost, list);
}
