// One run: its progress, and then its result and report.

import { get, post, watch } from "../api.js";
import { action, badge, count, fill, h, heading, notice, outside, when } from "../dom.js";
import { diagnoseLink } from "./diagnose.js";
import { promote } from "./models.js";
import { active, mlflowLink } from "./runs.js";

function stage({ status, progress }) {
  if (status === "queued") return "Waiting for an earlier job to finish.";
  if (!progress?.total) return "Reading the data and preparing the search.";
  if (progress.done < progress.total) return `Searching: ${count(progress.done)} of ${count(progress.total)} training sets.`;
  return "Checking the result, and writing the report.";
}

async function outcome(job, problem) {
  const result = await get(`jobs/${job.id}/result`);
  const { model } = result;
  const file = (name, text, download = name) => h("a", { href: `/api/jobs/${job.id}/${name}`, download }, text);
  const promoted = notice("good", "");
  const approve = async () => {
    await promote(model, "champion");
    promoted.textContent = `${model.name}/${model.version} is now the champion.`;
  };
  return [
    h("div.stack", {},
      h("div.row.apart", {},
        model && h("div.row", {}, action("button.primary", "Promote to champion", problem, approve),
          diagnoseLink("a.button", model, "Diagnose new patients")),
        h("div.row.links", {}, outside("a", `/api/jobs/${job.id}/report`, "Open the report"), file("report", "Download it", "report.html"),
          result.predictions.length > 0 && file("predictions.csv", "Predictions"), file("study.toml", "Study file"))),
      promoted),
    h("iframe", { title: "Report", src: `/api/jobs/${job.id}/report`, sandbox: "allow-popups allow-popups-to-escape-sandbox" }),
  ];
}

export function runPage(id, signal) {
  const path = `jobs/${encodeURIComponent(id)}`;
  const [title, tools, body] = [heading("Run", " "), h("div.row"), h("div.stack")];
  const [problem, lost] = [notice("bad", ""), notice("bad", "")];
  const [meter, doing] = [h("progress", { "aria-label": "Progress" }), h("p", { role: "status" })];
  const cancel = action("button", "Cancel", problem, () => post(`${path}/cancel`));
  const rerun = action("button", "Run again", problem, async () => {
    location.hash = `#/run/${(await post(`${path}/rerun`)).id}`;
  });
  let status;
  watch(path, signal, async (job) => {
    doing.textContent = stage(job);
    if (job.progress?.done < job.progress?.total) Object.assign(meter, { max: job.progress.total, value: job.progress.done });
    else meter.removeAttribute("value");
    if (job.status === status) return true;
    if (active(job)) {
      fill(body, h("section.card", {}, doing, meter, h("small", {}, "You may close this page: the job goes on.")));
    } else if (job.status === "finished") fill(body, await outcome(job, problem));
    else fill(body, job.status === "failed" ? notice("bad", job.problem ?? "The run failed.") : notice("plain", "The job was cancelled."));
    status = job.status;
    fill(title.firstChild, job.name, " ", badge(status, status));
    title.lastChild.textContent = [when(job.started), job.data, job.note].filter(Boolean).join(" · ");
    fill(tools, job.keeps_input && (active(job) ? cancel : rerun), mlflowLink("a.button", job, "Open in MLflow"));
    return active(job);
  }, lost);
  return h("div.stack", {}, h("div.row.apart", {}, title, tools), lost, problem, body);
}
