// Upload tables, see how they were read, and say what is to be predicted.

import { dataFields, lines } from "../controls.js";
import { state, update } from "../state.js";
import { bar, button, count, fold, html, pairs } from "../view.js";
import { notice, outcome } from "../words.js";
import { ROLES, replaceTables, submit } from "./draft.js";

const SHOWN_CLASSES = 40;
const SMALL_CLASS = 10;

const overview = (read) => [
  pairs("tiles", [
    ["Samples", count(read.samples)],
    ["Genes", count(read.genes)],
    read.patients < read.samples && ["Patients", count(read.patients)],
    ["Missing values", count(read.missing)],
    ["Scale", read.scale],
  ]),
  pairs("facts", [
    ["Read as", [read.format, read.orientation].filter(Boolean).join(", ")],
    [
      "Cohorts",
      Object.entries(read.cohorts ?? {})
        .map(([name, size]) => `${name} (${count(size)})`)
        .join(", "),
    ],
    ["First samples", read.first_samples.join(", ")],
    ["First genes", read.first_genes.join(", ")],
  ]),
];

/** Each class with its size. A small one can be dropped or merged where it stands. */
function classList(controls, classes) {
  const { form } = controls;
  const sizes = Object.entries(classes);
  const largest = Math.max(...Object.values(classes));
  const add = (field, line) => controls.set(field, [...lines(form[field]), line]);
  const merge = (name, into) => add("merge_classes", `${into}=${into},${name}`);
  const mend = (name) => html`<div class="row">
    <button type="button" class="small" aria-label=${`Leave out ${name}`} onClick=${() => add("drop_classes", name)}>Leave out</button>
    <select aria-label=${`Merge ${name} into`} value="" onChange=${({ target }) => merge(name, target.value)}>
      <option value="">Merge into…</option>
      ${sizes.map(([other]) => other !== name && html`<option value=${other}>${other}</option>`)}
    </select>
  </div>`;
  const row = ([name, size]) => html`<div key=${name}>
    <span>${name}</span>${bar(size / largest)}<span>${count(size)}</span>
    ${size < SMALL_CLASS && sizes.length > 2 && mend(name)}
  </div>`;
  return html`<section class="stack tight">
    <h2>Diagnoses (${count(sizes.length)})</h2>
    <div class="bars">${sizes.slice(0, SHOWN_CLASSES).map(row)}</div>
  </section>`;
}

/** A choice among the table's columns that can also be typed: any column may be the one. */
function column(controls, name, columns, words) {
  const other = `type ${name}`;
  if (!columns.length || controls.form[other]) return controls.text(name, words);
  const set = (chosen) => (chosen === other ? controls.set(other, true) : controls.set(name, chosen));
  return controls.select(name, [["", words.placeholder], ...columns, [other, "Another column…"]], { set, ...words });
}

function roles(controls, read) {
  const { form } = controls;
  const columns = [
    ...new Set([
      read?.target,
      ...(read?.candidates ?? []),
      ...Object.keys({ ...read?.columns, ...read?.gene_columns }),
    ]),
  ].filter(Boolean);
  const survival = Boolean(form.survival || form.time || form.event);
  const predict = (value) =>
    update(() => Object.assign(form, { survival: value === "survival", target: "", time: "", event: "" }));
  const kinds = [
    ["column", "Class or number"],
    ["survival", "Time to an event"],
  ];
  const guess = read?.target && !form.target ? `${read.target} (found)` : "Choose…";
  return html`<div class="fields">
    ${controls.select("predict", kinds, { label: "What to predict", value: survival ? "survival" : "column", set: predict })}
    ${survival && ["time", "event"].map((name) => column(controls, name, columns, { placeholder: "Choose…" }))}
    ${(!survival || form.target) && column(controls, "target", columns, { placeholder: guess })}
    ${column(controls, "groups", columns, { placeholder: "One sample each" })}
    ${controls.flag("labels")}${controls.flag("clinical")}
    ${form.file.length > 1 && controls.flag("pool")}
  </div>`;
}

function moreOptions(controls, read) {
  const shown = [...ROLES, "labels", "pool"];
  const names = Object.keys(state.catalog.flags).filter((name) => !shown.includes(name));
  const set = names.filter((name) => name in dataFields(controls.form));
  const fields = names.map((name) => controls.flag(name, Object.keys(read?.columns ?? {})));
  const open = controls.problems.some(({ field }) => names.includes(field));
  const title = `More ways to read the file${set.length ? ` (${set.length} set)` : ""}`;
  return fold(title, html`<div class="fields wide">${fields}</div>`, open || set.length > 0, "more");
}

function otherLab(controls) {
  const names = ["genes_of", "site", "site_labels", "site_merge_classes"];
  const open = names.some(
    (name) => controls.form[name]?.length || controls.problems.some(({ field }) => field === name),
  );
  const fields = html`<div class="fields wide">
    ${controls.files("genes_of", { hint: "A table from the platform on which the model will be used." })}
    ${controls.files("site", { hint: "The model is built for that lab, and tested on its samples." })}
    ${controls.files("site_labels", { hint: "If their table lacks the diagnoses." })}
    ${controls.lines("site_merge_classes", { placeholder: "OURS=THEIRS,THEIRS", hint: "Where they name a class otherwise." })}
  </div>`;
  return fold("Build for another lab or platform", fields, open);
}

export function datasetStep(controls, { read, ready }) {
  const { form } = controls;
  const given = form.file?.length > 0;
  const append = (files) => form.file.push(...files);
  const another =
    given &&
    html`<label class="button small picks">Add another cohort${controls.chooser("file", { multiple: true }, append)}</label>`;
  const zone = controls.table("Drop your expression table here, or choose a file", replaceTables, another, true);
  if (!given) return [zone];
  if (!read && !controls.problems.length) return [zone, notice("plain", "Reading the table…")];
  // Drawn first, so that what is left over can stand above them.
  const [fields, more, other] = [roles(controls, read), moreOptions(controls, read), otherLab(controls)];
  return [
    zone,
    read && overview(read),
    fields,
    controls.rest(),
    notice("plain", read?.notes),
    html`<div class="row">
      ${button("submit", "Run now", () => submit("jobs"), { kind: "primary", off: !ready })}
      <span class="soft">with the settings in the summary, or go on to change them.</span>
    </div>`,
    outcome("submit"),
    Object.keys(read?.classes ?? {}).length > 0 && classList(controls, read.classes),
    more,
    other,
  ];
}
