// New patients: predicting for them, validating on them, and adapting a model to their lab.

import { post, referenceOf, request } from "../api.js";
import { Controls, dataFields } from "../controls.js";
import { answers } from "../patients/answers.js";
import { adapting, headToHead } from "../patients/further.js";
import { diagnoseAddress, versions } from "../registry.js";
import { answer, formNamed, keyOf, state, update } from "../state.js";
import { empty, fold, heading, html } from "../view.js";
import { awaiting, notice } from "../words.js";

const TRUTH = {
  classes: ["target", "labels"],
  continuous: ["target", "labels"],
  survival: ["time", "event", "event_value", "labels"],
};
const READING = [
  "gene_map",
  "ct",
  "samples_in",
  "id_column",
  "sheet",
  "exclude",
  "groups",
  "merge_classes",
  "class_pattern",
];

/** Every way to name a version, each alias first: an alias is followed when it moves. */
function references(all) {
  return [...Map.groupBy(all, ({ name }) => name).values()].flatMap((own) => [
    ...own.flatMap((version) =>
      version.aliases.map((alias) => ({
        version,
        value: `${version.name}@${alias}`,
        text: `${alias} (now version ${version.version})`,
      })),
    ),
    ...own.map((version) => ({ version, value: referenceOf(version), text: `version ${version.version}` })),
  ]);
}

const counted = new Set();

/** Asking about one table twice, as for a download, must not count its patients twice. */
async function predict(fields, version) {
  const asked = keyOf([fields.file, referenceOf(version)]);
  const found = await post("predict", {
    ...fields,
    model: referenceOf(version),
    format: "full",
    again: counted.has(asked),
  });
  counted.add(asked);
  return found;
}

/** A new table starts with no option of the last one's. A folder had to be uploaded, and goes. */
function take(files) {
  for (const { id } of formNamed("patients").file ?? []) if (id) request("DELETE", `uploads/${id}`).catch(() => {});
  const before = formNamed("patients");
  state.forms.patients = before.file?.length ? { file: files } : { ...before, file: files };
  delete state.forms.further;
}

function options(controls, { outcome = "classes" }) {
  const { form } = controls;
  const known = (name) => name in state.catalog.flags;
  const set = (names) =>
    names.some((name) => name in dataFields(form) || controls.problems.some(({ field }) => field === name));
  const truth = TRUTH[outcome ?? "classes"];
  const hints = { labels: { label: "Sample sheet", hint: "Known outcomes or clinical inputs, by sample id." } };
  const fields = (names) =>
    html`<div class="fields wide">${names.filter(known).map((name) => controls.flag(name, [], hints[name]))}</div>`;
  const lead = html`<p class="soft" id="field-validate" tabindex="-1">Say where the known outcomes are, and the model is validated on them.</p>`;
  return [
    fold("Validate on known outcomes, or add a sample sheet", [lead, fields(truth)], set(truth)),
    fold("More ways to read the file", fields(READING), set(READING)),
  ];
}

function view(all, reference) {
  if (!all.length)
    return empty(
      "No models yet",
      "Build a model first; then it can diagnose new patients.",
      "#/study",
      "Start a study",
    );
  const offered = references(all);
  const ofName = offered.filter(({ version }) => !reference || version.name === reference);
  const chosen = offered.find(({ value }) => value === reference);
  if (!chosen) {
    const usual =
      ofName.find(({ value }) => value.endsWith("@champion")) ?? ofName.find(({ value }) => value.includes("/"));
    if (!usual)
      return empty(
        `There is no model ${reference}`,
        "It may have been erased, or its alias removed.",
        "#/models",
        "See the models",
      );
    location.replace(diagnoseAddress(usual.value));
    return null;
  }

  const form = formNamed("patients");
  const [{ version }, fields] = [chosen, dataFields(form)];
  const asked = { ...fields, model: referenceOf(version) };
  // A column's name is tried as it is typed, so wait for a pause.
  const found =
    form.file?.length > 0 && answer("predict", keyOf(asked), () => predict(fields, version), { delay: 600 });
  const controls = new Controls("patients", form, [found?.problem]);
  const set = (value) => update(() => location.assign(diagnoseAddress(value)));
  const models = offered.map((each) => [each.value, `${each.version.name}, ${each.text}`]);
  return html`<section class="card">
      <div class="fields wide">${controls.select("model", models, { value: reference, set })}</div>
      ${controls.table("Drop the new patients' table here, or choose a file", take)}${options(controls, version)}
      ${controls.rest()}${notice("plain", found?.busy && "Diagnosing…")}
    </section>
    ${found?.value && html`<section class="card" aria-label="Result">${answers(found.value, asked, adapting(asked, version, found.value.foreign))}</section>`}
    ${found?.value && all.length > 1 && html`<section class="card">${headToHead(asked, all)}</section>`}`;
}

export const diagnosePage = (reference) => html`<div class="stack">
  ${heading("Diagnose new patients", "Genes are matched by name, in any order. The table is not kept on the server.")}
  ${awaiting(versions(), (all) => view(all, reference))}
</div>`;
