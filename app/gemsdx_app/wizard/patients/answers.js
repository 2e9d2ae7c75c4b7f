// What a model says of a table, in whatever columns its file describes.

import { download } from "../api.js";
import { badge, bar, button, count, figure, html, pairs, percent, plural, sentence, table } from "../view.js";
import { message, notice, outcome } from "../words.js";

const SHOWN_ROWS = 500;
const STATUSES = {
  called: "The model stands by its answer, which does not make it certain.",
  ambiguous: "Several diagnoses are plausible.",
  unfamiliar: "The sample is unlike those that the model was trained on.",
};

const chance = (share) => html`<div class="row">${bar(share)}${share > 0.999 ? "> 99.9%" : percent(share)}</div>`;

/** Each column's title, and its cell for a row. A diagnosis shows only its own probability. */
function described({ model, columns }) {
  if (model.classes?.length) {
    const diagnosis = ({ status, prediction }) =>
      status === "called"
        ? html`<strong>${String(prediction)}</strong>`
        : html`<span class="soft">No call (nearest: ${String(prediction)})</span>`;
    return [
      { title: "Diagnosis", cell: diagnosis },
      { title: "Probability", cell: (row) => (row.status === "unfamiliar" ? "–" : chance(row[`p_${row.prediction}`])) },
    ];
  }
  const cell =
    ({ name, kind }) =>
    (row) => {
      if (row.status === "unfamiliar") return "–";
      return kind === "probability" ? percent(row[name]) : figure(row[name]);
    };
  return columns.filter(({ name }) => name !== "status").map((each) => ({ title: each.title, cell: cell(each) }));
}

/** A remark that several samples share is said once, under a number. */
function remarks(rows) {
  const groups = Map.groupBy(
    rows.filter((row) => row.message),
    (row) => row.message.text ?? row.message,
  );
  const shared = [...groups.values()].filter((own) => own.length > 1);
  const cell = (row) => {
    const place = shared.findIndex((own) => own.includes(row));
    return html`<small>${place < 0 ? message(row.message) : `Remark ${place + 1}`}</small>`;
  };
  const item = (own) => html`<li>${message(own[0].message)}${" "}<small>(${plural(own.length, "sample")})</small></li>`;
  return { cell, list: shared.length > 0 && html`<ol class="remarks" aria-label="Remarks">${shared.map(item)}</ol>` };
}

export function answers(found, asked, adapting) {
  const { model, rows, notes, validation } = found;
  const shown = rows.slice(0, SHOWN_ROWS);
  const [columns, said] = [described(found), remarks(shown)];
  if ("truth" in rows[0]) columns.push({ title: "Known", cell: (row) => figure(row.truth) });
  const file = (format, label) =>
    button("download", label, () => download("POST", "predict", { ...asked, format, again: true }), { kind: "small" });
  const statuses = Object.keys(STATUSES).filter((status) => status !== "ambiguous" || model.classes?.length);
  const tile = (status) => [sentence(status), count(rows.filter((row) => row.status === status).length)];
  const cells = (row) => [
    row.sample,
    badge(row.status, row.status),
    ...columns.map(({ cell }) => cell(row)),
    said.cell(row),
  ];
  return html`<div class="row apart">
      <h2>${plural(rows.length, "sample")}, by ${model.name} version ${model.version}</h2>
      <div class="row">${file("csv", "Download CSV")}${file("xlsx", "Download Excel")}${file("html", "Download patient pages")}</div>
    </div>
    ${outcome("download")}${pairs("tiles", statuses.map(tile))}
    <small>${statuses.map((status) => `${sentence(status)}: ${STATUSES[status]} `)}</small>
    ${notice("plain", notes)}
    ${
      validation &&
      html`<section class="stack tight" aria-label="Validation">
      ${notice("plain", validation.sentences)}<a href=${`#/validation/${validation.run_id}`}>See the validation's report</a>
    </section>`
    }
    ${adapting}${said.list}
    ${table("Diagnoses", ["Sample", "Status", ...columns.map(({ title }) => title), "Remark"], shown.map(cells))}
    ${rows.length > SHOWN_ROWS && html`<small>These are the first ${SHOWN_ROWS}. The downloads have them all.</small>`}`;
}
