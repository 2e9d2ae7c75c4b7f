// Normalizers, classifiers and selectors. Every card and field comes from the server's plugins.

import { parseExactly } from "../api.js";
import { choice, field, input, select } from "../controls.js";
import { badge, fold, h, sentence } from "../dom.js";
import { changed, draft } from "../draft.js";

const show = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? "none").replaceAll('"', ""));
const list = (values) => [values].flat().map(show).join(", ");
const same = (a, b) => a.trim().toLowerCase() === b.trim().toLowerCase();

/** "1, 2", "0.1 1 auto" or "[10, 5], [20]" as a list. The server judges the values. */
function parse(text) {
  const read = (json, otherwise) => {
    try {
      return parseExactly(json);
    } catch {
      return otherwise();
    }
  };
  const word = (each) => read(each.toLowerCase(), () => (Number.isFinite(+each) ? +each : each));
  return read(`[${text.replace(/^\[([^[\]]*)\]$/, "$1")}]`, () => text.split(/[,;\s]+/).filter(Boolean).map(word));
}

function allowed(schema) {
  if (schema.anyOf) return schema.anyOf.map(allowed).join(" or ");
  if (schema.enum || "const" in schema) return list(schema.enum ?? schema.const);
  const bounds = { minimum: "from", exclusiveMinimum: "above", maximum: "up to", exclusiveMaximum: "below" };
  const kind = { integer: "whole numbers", number: "numbers", null: "none" }[schema.type] ?? "any values";
  const limits = Object.keys(bounds).filter((key) => key in schema);
  return [kind, ...limits.map((key) => `${bounds[key]} ${show(schema[key])}`)].join(" ");
}

/** A value is a name, or a member entry that has one. */
function ticks(label, options, values, set) {
  const nameOf = (value) => value?.name ?? show(value);
  return h("fieldset", {}, h("legend", {}, label), h("div.row", {}, options.map((option) => {
    const matches = (value) => same(nameOf(value), show(option));
    const onchange = ({ target }) => {
      values = target.checked ? [...values, option] : values.filter((value) => !matches(value));
      set(values);
    };
    return h("label.row", {}, h("input", { type: "checkbox", checked: values.some(matches), onchange }), show(option));
  })));
}

function parameterField(id, entry, link, key, { grid, schema }, plugins) {
  const full = entry.name.includes("+") ? `${link}.${key}` : key;
  // A loaded study may spell the parameter in another case, or leave out the link's name.
  const own = Object.keys(entry).find((each) => same(each, full) || same(each, key)) ?? full;
  const set = (values) => {
    entry[own] = values;
    changed();
  };
  const members = plugins.filter(({ parameters }) => !parameters.members).map(({ name }) => name);
  const options = key === "members" ? members : schema.type === "boolean" ? [false, true] : schema.enum;
  if (options) return ticks(full, options, [entry[own] ?? grid].flat(), set);
  const control = input(entry[own] === undefined ? "" : list(entry[own]),
    (text) => set(text ? parse(text) : undefined), { placeholder: list(grid) });
  return field(id, full, control, sentence(allowed(schema)));
}

function card(kind, entry, place, catalog) {
  const plugins = catalog[kind];
  const usual = catalog.presets.default[kind].some(({ name }) => same(name, entry.name));
  const links = entry.name.split("+").map((name) => plugins.find((plugin) => same(plugin.name, name)));
  const text = links.map((link) => link?.description ?? "Not installed on this server").join(". Then: ");
  const fields = links.filter(Boolean).flatMap(({ name, grid, parameters }) =>
    // Those that the plugin itself varies come first.
    Object.keys({ ...grid, ...parameters }).map((key) =>
      parameterField(`${place}-${name}-${key}`, entry, name, key, parameters[key], plugins)));
  const more = fold("Values to try", false, h("div.fields", {}, fields),
    h("small", {}, "Separate values with commas. An empty field tries the values shown in grey."));
  const checked = draft.study[kind].includes(entry);
  more.hidden = !checked;
  const onchange = ({ target }) => {
    const others = draft.study[kind].filter((each) => each !== entry);
    draft.study[kind] = target.checked ? [...others, entry] : others;
    more.hidden = !target.checked;
    changed();
  };
  return choice({ type: "checkbox", value: entry.name, checked, onchange },
    [entry.name, usual && badge("default")], text, fields.length > 0 && more);
}

function chainBuilder(plugins, add) {
  const links = ["", "", ""];
  const names = [["", "–"], ...plugins.map(({ name }) => name)];
  const onclick = () => links.some(Boolean) && add({ name: links.filter(Boolean).join("+") });
  return fold("Apply several normalizers in turn", false,
    h("div.fields", {}, ["First", "Second", "Third"].map((label, place) =>
      field(`link-${place}`, label, select(names, "", (name) => (links[place] = name))))),
    h("div.row", {}, h("button", { type: "button", onclick }, "Add this chain")));
}

export const algorithmStep = (kind) => (catalog) => {
  const [plugins, chosen] = [catalog[kind], draft.study[kind]];
  const offered = new Set([...catalog.presets.default[kind], ...plugins].map(({ name }) => name));
  const spare = [...offered].filter((name) => !chosen.some((entry) => same(entry.name, name)));
  const cards = h("div.choices", { role: "group", "aria-label": sentence(kind) },
    [...chosen, ...spare.map((name) => ({ name }))].map((entry, place) => card(kind, entry, place, catalog)));
  const add = (entry) => {
    draft.study[kind].push(entry);
    cards.prepend(card(kind, entry, cards.children.length, catalog));
    cards.querySelector("input").focus();
    changed();
  };
  return [kind === "normalizers" && chainBuilder(plugins, add), cards];
};
