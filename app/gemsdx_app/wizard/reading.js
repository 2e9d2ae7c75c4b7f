// A control for each of the command line's data flags, as the server lists them.

import { checkbox, drop, field, input, select } from "./controls.js";
import { h, redraw, sentence } from "./dom.js";

/** A hint with its flag, which the server's messages name. */
export const flagged = (text, name) => [`${text} `, h("code", {}, `--${name.replaceAll("_", "-")}`)];

/** `table` holds the values, `hold` turns a chosen file into one, and `changed` hears of each. */
export function readingFields(flags, names, table, hold, changed) {
  return h("div.fields.wide", {}, names.map((name) => {
    const { takes, repeats, help } = flags[name];
    const id = `flag-${name}`;
    const set = (value) => {
      table[name] = value;
      changed();
    };
    const hint = flagged(help, name);
    if (takes === "FILE") return fileField(id, sentence(name), hint, table[name], hold, set);
    let control = input(table[name], set, { list: takes === "COL" && "columns" });
    if (!takes) control = checkbox(table[name], set);
    else if (takes.includes("|")) control = select([["", "Work it out"], ...takes.split("|")], table[name], set);
    else if (repeats) {
      control = h("textarea", { rows: 2, placeholder: takes.includes("=") ? takes : "One on each line" }, table[name]?.join("\n"));
      control.onchange = () => set(control.value.split("\n").map((line) => line.trim()));
    }
    return field(id, sentence(name), control, hint);
  }));
}

export function fileField(id, label, hint, chosen, hold, set) {
  const box = h("div.field");
  const keep = (file) => {
    draw(file);
    set(file);
  };
  const take = (file) => hold(file).then(keep, (error) => draw(undefined, error.message));
  const draw = (file, problem) => redraw(box,
    h("label", { for: id }, label),
    drop(id, "Choose a file", file, "", take, true),
    file && h("button.small", { type: "button", onclick: () => keep(undefined) }, `Remove ${label.toLowerCase()}`),
    problem && h("p.notice.bad", { role: "alert" }, problem),
    h("small", {}, hint));
  draw(chosen);
  return box;
}
