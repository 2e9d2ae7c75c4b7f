// One run: its progress, and then its report and all that can be done with it.

import { download, get, post, referenceOf } from "../api.js";
import { Controls } from "../controls.js";
import { active, diagnoseAddress, eraseButton, mlflowLink, modelAddress, promoteButton } from "../registry.js";
import { answer, formNamed, refresh, state } from "../state.js";
import { badge, button, count, fold, heading, html, outside, report, when } from "../view.js";
import { awaiting, notice, outcome } from "../words.js";

function stage({ status, progress }) {
  if (status === "queued") return "Waiting for an earlier job to finish.";
  if (!progress) return "Reading the data and preparing the search.";
  const { stage: name, done, total } = progress;
  return done < total ? `${name}: ${count(done)} of ${count(total)}.` : `${name}.`;
}

/** While the server is silent, nothing is known of the job. */
function working(job, heard) {
  const { done, total } = job.progress ?? {};
  return (
    heard &&
    html`<section class="card">
      <p role="status">${stage(job)}</p>
      ${done < total ? html`<progress key="known" aria-label="Progress" max=${total} value=${done} />` : html`<progress key="unknown" aria-label="Progress" />`}
      <small>You may close this page: the job goes on.</small>
    </section>`
  );
}

async function again(job, changes = undefined) {
  location.hash = `#/run/${(await post(`jobs/${job.id}/rerun`, changes)).id}`;
}

function panelBuilder(job, result) {
  const form = formNamed(`panel ${job.id}`);
  const controls = new Controls("panel", form, [state.work.panel?.problem]);
  const [size, name] = [result.panel?.genes?.length ?? "auto", `${job.model?.name ?? job.name}-panel`];
  const build = () => again(job, { panel: form.panel?.trim() || size, name: form.name?.trim() || name, task: "both" });
  const body = html`<div class="fields">
      ${controls.text("panel", { placeholder: size })}${controls.text("name", { placeholder: name })}
    </div>
    <div class="row">${button("panel", "Build the panel", build)}</div>${controls.rest()}`;
  return fold("Build a small panel from the same data", body);
}

function finished(job, result) {
  const path = `jobs/${job.id}`;
  const [{ model }, search] = [job, job.kind === "search"];
  const file = (name, label) => button("download", label, () => download("GET", `${path}/${name}`), { kind: "small" });
  const reported = job.has_report !== false;
  return html`<div class="stack">
    ${
      model &&
      html`<div class="row">
      ${promoteButton("promote", model, "Promote to champion", "primary")}
      <a class="button" href=${diagnoseAddress(referenceOf(model))}>Diagnose new patients</a>
      <a class="button" href=${modelAddress(model)}>Formula, card and export</a>
    </div>`
    }
    ${
      reported &&
      html`<div class="row">
      ${outside(`api/${path}/report`, "Open the report", "button small")}${file("report", "Download the report")}
      ${job.estimate && file("predictions.csv", "Predictions")}
      ${search && [file("study.toml", "Study file"), file("paper.zip", "Files for a paper")]}
    </div>`
    }
    ${outcome("promote")}${notice("plain", state.work.download?.busy && "Preparing the file…")}${outcome("download")}
    ${search && job.keeps_input && panelBuilder(job, result)}
    ${reported ? report(`${path}/report`) : notice("plain", ["This run has no report here: its model was imported or adapted.", ...(result.sentences ?? [])])}
  </div>`;
}

function view(job, heard) {
  const path = `jobs/${job.id}`;
  const cancel = () =>
    post(`${path}/cancel`)
      .then(refresh)
      .then(() => null);
  const ended = {
    finished: () =>
      awaiting(
        answer("result", job.id, () => get(`${path}/result`)),
        (result) => finished(job, result),
      ),
    failed: () => notice("bad", job.problem ?? "The run failed."),
    cancelled: () => notice("plain", "The job was cancelled."),
  };
  return html`<div class="row apart">
      ${heading([job.name, " ", badge(heard || !active(job) ? job.status : "unknown", job.status)], [when(job.started), job.data, job.note].filter(Boolean).join(" · "))}
      <div class="row">
        ${job.keeps_input && (active(job) ? button("job", "Cancel", cancel) : button("job", "Run again", () => again(job)))}
        ${mlflowLink(job, "Open in MLflow", "button")}${!active(job) && eraseButton(path, "#/runs")}
      </div>
    </div>
    ${outcome("job")}${outcome("erase")}${active(job) ? working(job, heard) : ended[job.status]()}`;
}

export function runPage(id) {
  const job = answer("job", id, () => get(`jobs/${encodeURIComponent(id)}`), { every: 500 });
  // An ended job changes only by being erased.
  if (job.value && !active(job.value)) job.every = 5000;
  return html`<div class="stack">${awaiting(job, (value) => view(value, !job.problem))}</div>`;
}
