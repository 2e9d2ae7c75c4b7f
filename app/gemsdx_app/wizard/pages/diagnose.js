// Diagnosing new patients: a page of its own, and the steps of the wizard's fourth task.

import { catalog, get, request, withinLimit } from "../api.js";
import { drop, field, select } from "../controls.js";
import { action, badge, bar, count, empty, fill, fold, h, heading, notice, pairs, percent, plural, redraw, save, table } from "../dom.js";
import { readingFields } from "../reading.js";
import { FORMATS } from "../steps/dataset.js";

const FLAGS = ["gene_map", "samples_in", "id_column", "sheet", "exclude"];
const SHOWN_ROWS = 500;

/** Patients' files stay in the browser, and are sent with each request. */
export const patients = { model: null, table: {} };

export const diagnoseLink = (tag, { name, version }, text) =>
  h(tag, { href: `#/diagnose/${encodeURIComponent(name)}/${version}` }, text);

export async function modelField(changed) {
  const versions = await get("models");
  if (!versions.length) {
    patients.model = null;
    return empty("No models yet", "Build a model first; then it can diagnose new patients.", "#/study", "Start a study");
  }
  const reference = ({ name, version }) => `${name}/${version}`;
  const options = versions.map((each) => [reference(each), [`${each.name}, version ${each.version}`, ...each.aliases].join(" · ")]);
  if (!options.some(([value]) => value === patients.model)) {
    patients.model = reference(versions.find(({ aliases }) => aliases.includes("champion")) ?? versions[0]);
  }
  return h("div.fields.wide", {}, field("model", "Model", select(options, patients.model, (model) => {
    patients.model = model;
    changed();
  })));
}

export function patientFields(flags, changed) {
  const zone = h("div");
  const draw = () => redraw(zone, drop("file", "Drop the new patients' table here, or choose a file", patients.table.file, FORMATS, (file) => {
    patients.table.file = file;
    draw();
    changed();
  }));
  draw();
  return [zone, fold("More ways to read the file", false,
    readingFields(flags, FLAGS, patients.table, async (file) => withinLimit(file), changed))];
}

function row(each) {
  const probability = each[`p_${each.prediction}`];
  const called = each.status === "called";
  return [
    each.sample, badge(each.status, each.status),
    called ? h("strong", {}, String(each.prediction)) : h("span.soft.whole", {}, `No call (nearest: ${each.prediction})`),
    each.status === "unfamiliar" ? "–" : h("div.row", {}, bar(probability), probability > 0.999 ? "> 99.9%" : percent(probability)),
    h("small", {}, each.message),
  ];
}

export async function diagnoses() {
  if (!patients.model || !patients.table.file) return notice("warn", "Choose a model and a table of patients first.");
  const fields = { ...patients.table, model: patients.model };
  let response;
  try {
    withinLimit(fields.file);
    response = await request("POST", "predict", fields);
  } catch (error) {
    return notice("bad", error.message);
  }
  const rows = await response.json();
  const problem = notice("bad", "");
  const tally = (status) => count(rows.filter((each) => each.status === status).length);
  const download = (format, label) => action("button.small", label, problem, async () =>
    save(await (await request("POST", "predict", { ...fields, format })).blob(), `diagnoses.${format}`));
  return [
    h("div.row.apart", {}, h("h2", {}, `${plural(rows.length, "sample")}, by ${rows[0].model} version ${rows[0].version}`),
      h("div.row", {}, download("csv", "Download CSV"), download("xlsx", "Download Excel"),
        download("html", "Download patient pages"))),
    problem,
    pairs("tiles", [["Called", tally("called")], ["Ambiguous", tally("ambiguous")], ["Unfamiliar", tally("unfamiliar")]]),
    h("small", {}, "Called: only one diagnosis is plausible, which does not make it certain. Ambiguous: several are. Unfamiliar: the sample is unlike those that the model was trained on."),
    notice("plain", JSON.parse(response.headers.get("X-Gems-Notes")).join("\n")),
    table("Diagnoses", ["Sample", "Status", "Diagnosis", "Probability", "Remark"], rows.slice(0, SHOWN_ROWS).map(row)),
    rows.length > SHOWN_ROWS && h("small", {}, `These are the first ${SHOWN_ROWS}. The downloads have them all.`),
  ];
}

export async function diagnosePage(reference) {
  if (reference) patients.model = reference;
  const results = h("section.card", { "aria-label": "Result", hidden: true });
  let latest;
  async function diagnose() {
    if (!patients.table.file) return;
    const turn = (latest = Symbol());
    fill(results, notice("plain", "Diagnosing…")).hidden = false;
    const found = await diagnoses();
    if (turn === latest) fill(results, found);
  }
  const model = await modelField(diagnose);
  const title = heading("Diagnose new patients", "Genes are matched by name, in any order. The file is not kept on the server.");
  if (!patients.model) return h("div.stack", {}, title, model);
  if (reference && patients.model !== reference) {
    return h("div.stack", {}, title, empty(`There is no model ${reference}`, "It may have been deleted.", "#/models", "See the models"));
  }
  const form = patientFields((await catalog()).flags, diagnose);
  diagnose();
  return h("div.stack", {}, title, h("section.card", {}, model, form), results);
}
