// Labelled controls. Each shows one field of a form, and writes every keystroke back to it.

import { Problem, post } from "./api.js";
import { perform, state, update } from "./state.js";
import { count, html } from "./view.js";
import { labelOf, notice } from "./words.js";

export const FORMATS =
  "Text, Excel, GCT, GEO, R, h5ad, Parquet or MATLAB, or the output of salmon, kallisto, RSEM, STAR or NanoString";

/**
 * How a control is worded, and what only some kinds take.
 * @typedef {object} Words
 * @property {string} [label]
 * @property {string} [hint]
 * @property {string | number} [placeholder]
 * @property {boolean} [multiple]
 * @property {string} [value]
 * @property {(chosen: string) => unknown} [set]
 */

/** A list that was typed one item a line, or that is a list already. */
export const lines = (value) =>
  (typeof value === "string" ? value.split("\n") : (value ?? [])).map((line) => `${line}`.trim()).filter(Boolean);

/** Browsers report a refusal that comes in mid-upload as a lost connection, so ask first. */
function withinLimit(name, files) {
  const limit = state.server.upload_mb;
  if (files.reduce((sum, { size }) => sum + size, 0) <= limit * 2 ** 20) return;
  throw new Problem(`${name} is over this server's limit of ${count(limit)} MB. Compress it with gzip.`);
}

/** A chosen folder, or each chosen file, as a request can name it. */
async function held(files, folder, uploads) {
  if (folder) {
    withinLimit("The folder", files);
    return [await post("uploads", { files })];
  }
  for (const file of files) withinLimit(file.name, [file]);
  return uploads ? Promise.all(files.map((file) => post("uploads", { file }))) : files;
}

/**
 * The controls of one form. `problems` stand at the fields that they name. Its files are sent with
 * each request, unless it `uploads` them once.
 */
export class Controls {
  constructor(id, form, problems = [], uploads = false) {
    this.id = id;
    this.form = form;
    this.problems = problems.filter(Boolean);
    this.uploads = uploads;
    this.placed = new Set();
  }

  set(name, value) {
    update(() => {
      this.form[name] = value;
    });
  }

  /** The problems that have not been shown so far. */
  rest() {
    const left = this.problems.filter(({ field }) => !this.placed.has(field));
    for (const { field } of left) this.placed.add(field);
    return notice("bad", left);
  }

  problemsAt(name) {
    this.placed.add(name);
    return this.problems.filter(({ field }) => field === name);
  }

  /** `control` makes the element, given its attributes. */
  field(name, control, { label = labelOf(name), hint = "" }) {
    const [id, problems] = [`field-${name}`, this.problemsAt(name)];
    const help = hint || (state.catalog.flags[name] ?? state.catalog.settings[name])?.help;
    return html`<div class="field" key=${name}>
      <label for=${id}>${label}</label>
      ${control({ id, "aria-describedby": `${id}-hint`, "aria-invalid": problems.length > 0 })}
      <div id=${`${id}-hint`}><small>${help}</small>${notice("bad", problems)}</div>
    </div>`;
  }

  text(name, { placeholder = undefined, ...words } = /** @type {Words} */ ({})) {
    const onInput = ({ target }) => this.set(name, target.value);
    const control = (own) =>
      html`<input ...${own} value=${this.form[name] ?? ""} placeholder=${placeholder} onInput=${onInput} />`;
    return this.field(name, control, words);
  }

  lines(name, { placeholder = "One on each line", ...words } = /** @type {Words} */ ({})) {
    const value = [this.form[name] ?? ""].flat().join("\n");
    const onInput = ({ target }) => this.set(name, target.value);
    const control = (own) =>
      html`<textarea ...${own} rows="2" value=${value} placeholder=${placeholder} onInput=${onInput} />`;
    return this.field(name, control, words);
  }

  tick(name, words = {}) {
    const onChange = ({ target }) => this.set(name, target.checked);
    const control = (own) =>
      html`<input ...${own} type="checkbox" checked=${Boolean(this.form[name])} onChange=${onChange} />`;
    return this.field(name, control, words);
  }

  /** `options` are values, or [value, text] pairs. A value that they lack is offered too. */
  select(
    name,
    options,
    { value = this.form[name] ?? "", set = (chosen) => this.set(name, chosen), ...words } = /** @type {Words} */ ({}),
  ) {
    const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
    if (!items.some(([own]) => own === value)) items.push([value, value]);
    const control = (own) => html`<select ...${own} value=${value} onChange=${({ target }) => set(target.value)}>
      ${items.map(([each, text]) => html`<option value=${each}>${text}</option>`)}
    </select>`;
    return this.field(name, control, words);
  }

  /** One of several [value, title, text] cards. */
  radios(name, options, chosen, set = (value) => this.set(name, value)) {
    const card = ([value, title, text]) =>
      choice({ type: "radio", name, checked: value === chosen, onChange: () => set(value) }, title, text);
    return [
      html`<div class="choices" id=${`field-${name}`} tabindex="-1" role="radiogroup" aria-label=${labelOf(name)}>
        ${options.map(card)}
      </div>`,
      notice("bad", this.problemsAt(name)),
    ];
  }

  /** A file input. What it is given reaches `take`, whichever page is open by then. */
  chooser(name, attributes, take) {
    const onChange = ({ target }) => {
      const files = [...target.files];
      target.value = "";
      if (!files.length) return;
      perform(`upload ${this.id} ${name}`, async () => {
        const chosen = await held(files, attributes.webkitdirectory, this.uploads);
        update(() => take(chosen));
      });
    };
    return html`<input type="file" ...${attributes} disabled=${this.upload(name).busy} onChange=${onChange} />`;
  }

  upload(name) {
    return state.work[`upload ${this.id} ${name}`] ?? {};
  }

  /** The files that a field holds, each with a button to remove it. */
  chosen(name, remove = (rest) => this.set(name, rest)) {
    const files = this.form[name] ?? [];
    const item = (file) => html`<li>
      <span>${file.name}</span>
      <button type="button" class="small" aria-label=${`Remove ${file.name}`}
        onClick=${() => remove(files.filter((each) => each !== file))}>Remove</button>
    </li>`;
    const { busy, problem } = this.upload(name);
    return [
      files.length > 0 && html`<ul class="files">${files.map(item)}</ul>`,
      notice("plain", busy && "Uploading…"),
      notice("bad", problem),
    ];
  }

  files(name, { multiple = false, ...words } = /** @type {Words} */ ({})) {
    const take = (chosen) => {
      this.form[name] = [...(multiple ? (this.form[name] ?? []) : []), ...chosen];
    };
    const control = (own) => [
      html`<div class="drop slim">
        <strong>${multiple ? "Add a file" : "Choose a file"}</strong>${this.chooser(name, { ...own, multiple }, take)}
      </div>`,
      this.chosen(name),
    ];
    return this.field(name, control, words);
  }

  /** The large place for a table, or for a folder with a file for each sample. */
  table(invitation, take, more = null, multiple = false) {
    const given = this.form.file?.length > 0;
    const [limit, label] = [
      `Up to ${count(state.server.upload_mb)} MB`,
      given ? "Drop or choose another table" : invitation,
    ];
    return html`<div class="stack tight">
      <label class=${given ? "drop slim" : "drop"}>
        <strong>${label}</strong>${!given && html`<small>${FORMATS}</small><small>${limit}</small>`}
        ${this.chooser("file", { id: "field-file", multiple }, take)}
      </label>
      <div class="row">
        <label class="button small picks">Choose a folder of samples${this.chooser("file", { webkitdirectory: true }, take)}</label>
        ${more}
      </div>
      ${this.chosen("file")}${notice("bad", this.problemsAt("file"))}
    </div>`;
  }

  /** The control for one of the server's reading options. `columns` are those of the table. */
  flag(name, columns = [], words = {}) {
    const { takes, repeats } = state.catalog.flags[name];
    if (!takes) return this.tick(name, words);
    if (takes === "FILE") return this.files(name, { multiple: repeats, ...words });
    if (repeats) return this.lines(name, { placeholder: takes.includes("=") ? takes : undefined, ...words });
    if (takes.includes("|")) return this.select(name, [["", "Work it out"], ...takes.split("|")], words);
    if (takes === "COL" && columns.length) return this.select(name, [["", "None"], ...columns], words);
    return this.text(name, words);
  }
}

/** A card to tick, with anything more below its label. */
export const choice = (input, title, text, more = null) => html`<div class="choice" key=${input.value}>
  <label><input ...${input} /><span><strong>${title}</strong><small>${text}</small></span></label>${more}
</div>`;

/** A form's table and reading options, as the API takes them. */
export function dataFields(form) {
  /** @type {Record<string, any>} */
  const fields = { file: form.file };
  for (const [name, { takes, repeats }] of Object.entries(state.catalog.flags)) {
    const value = repeats && takes !== "FILE" ? lines(form[name]) : form[name];
    const given = typeof value === "string" ? value.trim() : value;
    if (given && given.length !== 0) fields[name] = given;
  }
  return fields;
}
