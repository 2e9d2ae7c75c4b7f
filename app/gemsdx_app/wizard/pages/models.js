// The registered versions, and which of them is approved.

import { Problem, post, referenceOf, request } from "../api.js";
import { Controls } from "../controls.js";
import {
  aliasBadges,
  aliasPath,
  diagnoseAddress,
  modelAddress,
  moveAlias,
  promoteButton,
  versions,
} from "../registry.js";
import { ask, formNamed, refresh, state } from "../state.js";
import { button, empty, estimateOf, fold, heading, html, methodOf, table, when } from "../view.js";
import { awaiting, outcome } from "../words.js";

function row(each, id) {
  const origin = each.adapted_from ? `Adapted from ${each.adapted_from}` : each.trained_on;
  return [
    html`<a href=${modelAddress(each)}><strong>Version ${each.version}</strong></a>${" "}${aliasBadges(each)}
      <small class="note">${each.note}</small>`,
    html`${origin}<small class="note">${when(each.created)}</small>`,
    methodOf(each.method),
    estimateOf(each.estimate),
    html`<div class="row">
      ${each.has_report ? html`<a class="button small" href=${`#/run/${each.run_id}`}>Report</a>` : html`<small>No report</small>`}
      <a class="button small" href=${diagnoseAddress(referenceOf(each))}>Diagnose</a>
      ${!each.aliases.includes("champion") && promoteButton(id, each, "Promote", "small")}
    </div>`,
  ];
}

function otherAliases(name, own, place) {
  const [id, form] = [`aliases ${name}`, formNamed(`aliases ${name}`)];
  const [alias, version] = [`alias-${place}`, `version-${place}`];
  const controls = new Controls(id, form, [state.work[id]?.problem]);
  const numbers = own.map((each) => String(each.version));
  const typed = () => {
    if (form[alias]?.trim()) return form[alias].trim();
    throw new Problem("Type the alias, such as staging.", { field: alias });
  };
  const remove = async () => {
    const gone = `${name}@${typed()}`;
    if (!(await ask(`Remove ${gone}?`, "Whatever asks for it is then refused.", "Remove"))) return null;
    await request("DELETE", aliasPath(name, typed())).finally(refresh);
    return `${gone} is removed.`;
  };
  const body = html`<div class="fields">
      ${controls.text(alias, { label: "Alias" })}
      ${controls.select(version, numbers, { label: "Version", value: form[version] ?? numbers[0] })}
    </div>
    <div class="row">
      ${button(id, "Set alias", () => moveAlias(name, typed(), form[version] ?? numbers[0]))}${button(id, "Remove alias", remove)}
    </div>
    ${state.work[id]?.problem ? controls.rest() : outcome(id)}`;
  return fold("Other aliases", body, false, id);
}

function modelCard([name, own], place) {
  const id = `move ${name}`;
  const rollBack = (alias) => button(id, `Roll back ${alias}`, () => moveAlias(name, alias), { kind: "small" });
  const columns = ["Version", "Trained on", "Method", "Estimate", "Actions"];
  return html`<section class="card model" aria-label=${name} key=${name}>
    <div class="row apart"><h2>${name}</h2><div class="row">${own.flatMap(({ aliases }) => aliases).map(rollBack)}</div></div>
    ${outcome(id)}
    ${table(
      `Versions of ${name}`,
      columns,
      own.map((each) => row(each, id)),
      own.map(({ version }) => version),
    )}
    ${otherAliases(name, own, place)}
  </section>`;
}

function importing() {
  const form = formNamed("import");
  const controls = new Controls("import", form, [state.work.import?.problem]);
  const send = async () => {
    const version = await post("import", form);
    delete state.forms.import;
    location.hash = modelAddress(version);
  };
  const body = html`<div class="fields wide">
      ${controls.files("file", { label: "Exported model", hint: "The zip that another lab exported." })}
      ${controls.text("name", { hint: "By default, the name that it had there." })}
    </div>
    <div class="row">${button("import", "Import", send, { off: !form.file?.length })}</div>${controls.rest()}`;
  return html`<section class="card">${fold("Import a model", body)}</section>`;
}

function list(all) {
  if (!all.length)
    return empty("No models yet", "A study that builds a model registers it here.", "#/study", "Start a study");
  return [...Map.groupBy(all, ({ name }) => name)].map(modelCard);
}

export const modelsPage = () => html`<div class="stack">
  ${heading("Models", "A version never changes. Promoting one makes it the champion, which answers for the model's name.")}
  ${awaiting(versions(), list)}${importing()}
</div>`;
