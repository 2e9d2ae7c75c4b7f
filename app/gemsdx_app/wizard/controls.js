// Labelled form controls. An id stays the same across redraws, so that the focus can too.

import { server } from "./api.js";
import { count, h } from "./dom.js";

export function field(id, label, control, hint) {
  control.id = id;
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  return h("div.field", {}, h("label", { for: id }, label), control,
    hint && h("small", { id: `${id}-hint` }, hint));
}

export const input = (value, set, attributes = {}) =>
  h("input", { value, onchange: (event) => set(event.target.value.trim()), ...attributes });

export const number = (value, set, attributes) =>
  input(value, (text) => set(text === "" ? undefined : Number(text)), { type: "number", ...attributes });

export const checkbox = (checked, set) =>
  h("input", { type: "checkbox", checked: Boolean(checked), onchange: (event) => set(event.target.checked) });

/** `options` are values, or [value, text] pairs. */
export function select(options, value, set) {
  const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { onchange: (event) => set(event.target.value) },
    items.map(([own, text]) => h("option", { value: own, selected: own === (value ?? "") }, text)));
}

/** A card to tick, with anything more below its label. */
export function choice(attributes, title, text, ...more) {
  return h("div.choice", {},
    h("label", {}, h("input", attributes), h("span", {}, h("strong", {}, title), h("small", {}, text))),
    more);
}

/** One of several [value, title, text] cards. */
export function radios(name, label, options, chosen, set) {
  return h("div.choices", { role: "radiogroup", "aria-label": label },
    options.map(([value, title, text]) => choice(
      { type: "radio", name, id: `${name}-${value}`, checked: value === chosen, onchange: () => set(value) },
      title, text)));
}

/** A place to drop or choose a file. `chosen` is the one that it holds now. */
export function drop(id, label, chosen, hint, take, slim = Boolean(chosen)) {
  const zone = h(slim ? "label.drop.slim" : "label.drop", {},
    h("strong", {}, chosen?.name ?? label),
    h("small", {}, chosen ? "Drop or choose another file to replace it" : hint),
    !slim && h("small", {}, `Up to ${count(server.upload_mb)} MB`),
    h("input", { type: "file", id, onchange({ target }) {
      const [file] = target.files;
      target.value = "";
      if (file) take(file);
    } }));
  zone.ondragenter = () => zone.classList.add("over");
  zone.ondragleave = zone.ondrop = () => zone.classList.remove("over");
  return zone;
}
