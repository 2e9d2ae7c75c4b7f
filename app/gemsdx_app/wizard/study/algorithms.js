// Normalizers, classifiers and selectors. Every card and field comes from the server's plugins.

import { choice } from "../controls.js";
import { state, update } from "../state.js";
import { badge, fold, html, sentence } from "../view.js";
import { labelOf, notice } from "../words.js";
import { cardOf, undoable } from "./draft.js";
import { parseList, show, showList } from "./values.js";

const same = (a, b) => a.trim().toLowerCase() === b.trim().toLowerCase();
const BOUNDS = { minimum: "from", exclusiveMinimum: "above", maximum: "up to", exclusiveMaximum: "below" };

function allowed(schema) {
  if (schema.anyOf) return schema.anyOf.map(allowed).join(" or ");
  if (schema.enum || "const" in schema) return showList(schema.enum ?? schema.const);
  const kind = { integer: "whole numbers", number: "numbers", null: "none" }[schema.type] ?? "any values";
  const limits = Object.keys(BOUNDS).filter((key) => key in schema);
  return [kind, ...limits.map((key) => `${BOUNDS[key]} ${show(schema[key])}`)].join(" ");
}

/** A value is a name, or a member entry that has one. */
function ticks(label, options, values, set) {
  const box = (option) => {
    const matches = (value) => same(value?.name ?? show(value), show(option));
    const onChange = ({ target }) =>
      set(target.checked ? [...values, option] : values.filter((value) => !matches(value)));
    return html`<label class="row"><input type="checkbox" checked=${values.some(matches)} onChange=${onChange} />${show(option)}</label>`;
  };
  return html`<fieldset><legend>${label}</legend><div class="row">${options.map(box)}</div></fieldset>`;
}

function problemWith(text) {
  try {
    parseList(text ?? "", null);
    return null;
  } catch (problem) {
    return problem;
  }
}

/** `edit` applies a change to the card in the draft. */
function parameterField(id, card, link, key, { grid, schema }, plugins, edit) {
  const full = card.name.includes("+") ? `${link}.${key}` : key;
  // A loaded study may spell the parameter in another case, or leave out the link's name.
  const own = Object.keys(card.given).find((each) => same(each, full) || same(each, key)) ?? full;
  const members = plugins.filter(({ parameters }) => !parameters.members).map(({ name }) => name);
  const options = key === "members" ? members : schema.type === "boolean" ? [false, true] : schema.enum;
  if (options) {
    const set = (values) => edit(({ given }) => Object.assign(given, { [own]: values }));
    return ticks(full, options, [card.given[own] ?? grid].flat(), set);
  }
  const onInput = ({ target }) => edit(({ typed }) => Object.assign(typed, { [own]: target.value }));
  const value = card.typed[own] ?? (own in card.given ? showList(card.given[own]) : "");
  return html`<div class="field">
    <label for=${id}>${full}</label>
    <input id=${id} value=${value} placeholder=${showList(grid)} onInput=${onInput} />
    <small>${sentence(allowed(schema))}</small>${notice("bad", problemWith(card.typed[own]))}
  </div>`;
}

function pluginCard(card, place, plugins, usual, edit) {
  const links = card.name.split("+").map((name) => plugins.find((plugin) => same(plugin.name, name)));
  const text = links.map((link) => link?.description ?? "Not offered for this outcome on this server").join(". Then: ");
  // Those that the plugin itself varies come first.
  const fields = links
    .filter(Boolean)
    .flatMap(({ name, grid, parameters }) =>
      Object.keys({ ...grid, ...parameters }).map((key) =>
        parameterField(`${place}-${name}-${key}`, card, name, key, parameters[key], plugins, edit),
      ),
    );
  const values = html`<div class="fields">${fields}</div>
    <small>Separate values with a comma and a space. An empty field tries the values shown in grey.</small>`;
  // Unticking keeps its values, for when it is ticked again.
  const onChange = ({ target }) => edit((own) => Object.assign(own, { on: target.checked }));
  const input = { type: "checkbox", value: `${place} ${card.name}`, checked: card.on, onChange };
  const more =
    card.on && fields.length > 0 && fold("Values to try", values, Object.keys(card.typed).length > 0, card.name);
  return choice(input, [card.name, usual && badge("default")], text, more);
}

function chainBuilder(controls, plugins, add) {
  const places = ["first", "second", "third"];
  const names = [["", "–"], ...plugins.map(({ name }) => name)];
  const chain = places
    .map((place) => controls.form[place])
    .filter(Boolean)
    .join("+");
  const body = html`<div class="fields">${places.map((place) => controls.select(place, names))}</div>
    <div class="row"><button type="button" onClick=${() => chain && add(cardOf({ name: chain }))}>Add this chain</button></div>`;
  return fold("Apply several normalizers in turn", body);
}

/** What runs where the user has chosen nothing. A preset's "auto" is kept over what it came to. */
export function automatic(kind, plan) {
  const { presets } = state.catalog;
  const preset = (presets[state.draft.form.preset] ?? presets.default)[kind];
  const unresolved = (entry) => plan.outcome === "classes" && preset.find(({ name }) => same(name, entry.name));
  return plan ? plan.study[kind].map((entry) => unresolved(entry) || entry) : preset;
}

export const algorithmStep =
  (kind) =>
  (controls, { plan, outcome }) => {
    const { sections } = state.draft;
    const plugins = state.catalog[kind].filter(({ outcomes }) => outcomes.includes(outcome));
    const chosen = sections[kind] ?? automatic(kind, plan).map((entry) => ({ ...cardOf(entry), usual: true }));
    const spare = plugins.filter(({ name }) => !chosen.some((card) => same(card.name, name)));
    const cards = [...chosen, ...spare.map(({ name }) => cardOf({ name }, false))];
    const keep = (all) =>
      update(() => {
        sections[kind] = all;
      });
    const editor = (card) => (change) => {
      change(card);
      keep(cards);
    };
    const reset = () =>
      undoable(`The ${labelOf(kind).toLowerCase()} are the recommended ones again.`, () => delete sections[kind]);
    return [
      notice("bad", controls.problemsAt(kind)),
      kind === "normalizers" && chainBuilder(controls, plugins, (card) => keep([card, ...cards])),
      html`<div class="choices" id=${`field-${kind}`} tabindex="-1" role="group" aria-label=${labelOf(kind)}>
      ${cards.map((card, place) => pluginCard(card, place, plugins, card.usual, editor(card)))}
    </div>`,
      sections[kind] &&
        html`<div class="row"><button type="button" class="small" onClick=${reset}>Use the recommended ones</button></div>`,
    ];
  };
