// One version: its evidence, its formula, what it has been answering, and its export.

import { download, get, modelPath, referenceOf } from "../api.js";
import { aliasBadges, diagnoseAddress, eraseButton, promoteButton } from "../registry.js";
import { answer, ask } from "../state.js";
import { button, count, figure, fold, heading, html, pairs, percent, sentence, table, when } from "../view.js";
import { awaiting, message, notice, outcome } from "../words.js";

const SHOWN_WEIGHTS = 200;

const section = (title, ...body) => html`<section class="card" aria-label=${title}><h2>${title}</h2>${body}</section>`;

async function exported(path) {
  try {
    await download("GET", `${path}/export.zip`);
  } catch (problem) {
    if (problem.field !== "with_samples") throw problem;
    const title = "This model holds its training samples";
    const body = "Whoever gets the file can read the patients' values from it. Share it only as you would the data.";
    if (await ask(title, body, "Export it with them")) await download("GET", `${path}/export.zip?with_samples=true`);
  }
}

function validations(version) {
  const row = (each) => [
    html`<a href=${`#/validation/${each.run_id}`}>${each.data}</a>`,
    when(each.created),
    count(each.samples),
    each.sentences.map((said) => [message(said), " "]),
  ];
  const link = html`<a href=${`${diagnoseAddress(referenceOf(version))}?validate`}>Validate it on patients with known outcomes</a>`;
  const found = version.validations;
  return [
    found.length
      ? table("Validations", ["Cohort", "When", "Samples", "Result"], found.map(row))
      : html`<p class="soft">None yet.</p>`,
    link,
  ];
}

function formula(path) {
  const found = answer("formula", path, () => get(`${path}/formula`));
  if (found.problem) return notice("plain", found.problem);
  return awaiting(found, ({ transform, intercept, weights, sentences }) => {
    const outputs = Object.keys(intercept);
    const genes = [...new Set(outputs.flatMap((name) => Object.keys(weights[name])))];
    const rows = genes
      .slice(0, SHOWN_WEIGHTS)
      .map((gene) => [gene, ...outputs.map((name) => figure(weights[name][gene]))]);
    const all = [["Intercept", ...outputs.map((name) => figure(intercept[name]))], ...rows];
    const calculator = () => download("GET", `${path}/formula?format=xlsx`);
    return [
      notice("plain", sentences),
      pairs("facts", [
        ["Transform", transform === "none" ? "None: the weights apply to the values as measured" : transform],
      ]),
      html`<div class="row">${button("formula", "Download as a calculator", calculator, { kind: "small" })}</div>`,
      outcome("formula"),
      fold(
        `Weights of ${count(rows.length)} of its ${count(genes.length)} terms`,
        table("Weights", ["Term", ...outputs], all),
        genes.length <= 25,
      ),
    ];
  });
}

function monitor(path) {
  const mix = (answers) =>
    Object.entries(answers)
      .map(([name, share]) => `${name} ${percent(share)}`)
      .join(", ");
  const row = (title, each) => [
    title,
    count(each.samples),
    mix(each.answers),
    percent(each.no_calls),
    percent(each.novel),
    each.drift?.join(" "),
  ];
  return awaiting(
    answer("monitor", path, () => get(`${path}/monitor`), { every: 30_000 }),
    ({ weeks, training, sentences }) => {
      const rows = [
        ...weeks.map((each) => row(`Week of ${each.week}`, each)),
        ...Object.values(training).map((each) => row("Training", each)),
      ];
      return [
        notice(weeks.at(-1)?.drift.length ? "warn" : "plain", sentences),
        weeks.length > 0 &&
          table("Answers by week", ["When", "Samples", "Calls", "Not called", "Novel", "Drift"], rows),
      ];
    },
  );
}

function view(version) {
  const reference = referenceOf(version);
  const path = `models/${modelPath(reference)}`;
  return html`<div class="row apart">
      ${heading([`${version.name}, version ${version.version} `, aliasBadges(version)], [when(version.created), version.note].filter(Boolean).join(" · "))}
      <div class="row">
        <a class="button primary" href=${diagnoseAddress(reference)}>Diagnose</a>
        ${!version.aliases.includes("champion") && promoteButton("promote", version, "Promote", "")}
        ${version.has_report && html`<a class="button" href=${`#/run/${version.run_id}`}>Report</a>`}
        ${button("export", "Export", () => exported(path))}${eraseButton(path, "#/models")}
      </div>
    </div>
    ${["promote", "export", "erase"].map(outcome)}
    ${section(
      "What to expect",
      notice("plain", version.sentences),
      !version.has_report &&
        html`<p class="soft">Its report stayed where it was built. The model card is what came with it.</p>`,
      fold("Model card", html`<pre>${version.card.text ?? version.card}</pre>`),
      fold(
        "Where it came from",
        pairs(
          "facts",
          Object.entries(version.lineage).map(([name, value]) => [sentence(name), message(value)]),
        ),
      ),
    )}
    ${section("On other cohorts", validations(version))}${section("Formula", formula(path))}${section("In use", monitor(path))}`;
}

export function modelPage(reference) {
  const version = answer("model", reference, () => get(`models/${modelPath(reference)}`), { every: 10_000 });
  return html`<div class="stack">${awaiting(version, view)}</div>`;
}
