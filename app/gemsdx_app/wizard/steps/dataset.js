// Upload a table, see how it was read, and pick the diagnosis.

import { post, upload } from "../api.js";
import { drop, field, input, select } from "../controls.js";
import { action, bar, count, fill, fold, h, notice, pairs, redraw } from "../dom.js";
import { changed, draft, ready, submit, tableFields } from "../draft.js";
import { fileField, flagged, readingFields } from "../reading.js";

export const FORMATS = "Text, Excel, GCT, RES, GEO series matrix, h5ad, Parquet, ARFF or MATLAB";
const SHOWN_CLASSES = 40;

export function datasetStep({ flags }) {
  const [zone, found, options] = [h("div"), h("div.stack"), h("div")];
  const [busy, problem] = [notice("plain", ""), notice("bad", "")];
  const columns = h("datalist", { id: "columns" });
  let known = draft.read, latest;

  /** Only the last of several overlapping requests is shown. */
  async function reading(message, work) {
    const turn = (latest = Symbol());
    [busy.textContent, problem.textContent, draft.read] = [message, "", null];
    changed();
    const outcome = await work().catch((error) => error);
    if (turn !== latest) return;
    busy.textContent = "";
    if (outcome instanceof Error) problem.textContent = outcome.message;
    else known = draft.read = outcome;
    changed();
    draw();
  }

  const read = () => post("inspect", tableFields(draft.table));
  const inspect = () => reading(`Reading ${draft.table.file.name}…`, read);
  const setter = (name) => (value) => {
    draft.table[name] = value;
    inspect();
  };

  function take(file) {
    const table = (draft.table = {});
    known = null;
    fill(found);
    fill(options);
    reading(`Uploading and reading ${file.name}…`, async () => {
      table.file = await upload(file);
      drawOptions();
      return read();
    });
  }

  function drawOptions() {
    const rest = Object.keys(flags).filter((name) => !["target", "groups", "labels"].includes(name));
    fill(options, draft.table.file && fold("More ways to read the file", false,
      readingFields(flags, rest, draft.table, upload, inspect)));
  }

  function draw() {
    const { table, read } = draft;
    const names = [...new Set([known?.target, ...(known?.candidates ?? []), table.target, table.groups,
      ...Object.keys(known?.columns ?? {})].filter(Boolean))];
    const column = (name, value, none) => names.length
      ? select([["", none], ...names], value, setter(name))
      : input(value, setter(name), { placeholder: "The column's name" });
    fill(columns, names.map((value) => h("option", { value })));
    redraw(zone, drop("file", "Drop your expression table here, or choose a file", table.file, FORMATS, take));
    redraw(found, table.file && [
      read && overview(read),
      h("div.fields", {},
        field("target", "Diagnosis column", column("target", table.target || read?.target, "Choose…"),
          flagged("What the model is to predict.", "target")),
        field("groups", "Patient column", column("groups", table.groups, "One sample each"),
          flagged("Keeps a patient's samples in one fold.", "groups")),
        fileField("labels", "Labels", flagged("If the diagnoses are in a CLS file or sample sheet.", "labels"),
          table.labels, upload, setter("labels"))),
      read && findings(read),
      ready() && h("div.row", {}, action("button.primary", "Run now", problem, submit),
        h("span.soft", {}, "with the settings in the summary, or go on to change them.")),
      read?.target && classSizes(read.classes),
    ]);
  }

  draw();
  drawOptions();
  if (draft.table.file && !draft.read) inspect();
  return [zone, busy, problem, found, options, columns];
}

const overview = (read) => [
  pairs("tiles", [["Samples", count(read.samples)], ["Genes", count(read.genes)],
    read.patients < read.samples && ["Patients", count(read.patients)],
    ["Missing values", count(read.missing)], ["Scale", read.scale]]),
  pairs("facts", [["Read as", `${read.format}, ${read.orientation}`],
    ["First samples", read.first_samples.join(", ")], ["First genes", read.first_genes.join(", ")]]),
];

const findings = ({ target, blockers, notes }) => [
  !target && notice("warn", "Choose the column that holds the diagnoses, or add a file of labels."),
  blockers.map((text) => notice("bad", text)),
  notes.length > 0 && notice("plain", notes.join("\n")),
];

function classSizes(classes) {
  const sizes = Object.entries(classes);
  const largest = Math.max(...Object.values(classes));
  return h("section.stack.tight", {}, h("h2", {}, `Diagnoses (${count(sizes.length)})`),
    h("div.bars", {}, sizes.slice(0, SHOWN_CLASSES).map(([name, size]) =>
      [h("span", {}, name), bar(size / largest), h("span", {}, count(size))])));
}
