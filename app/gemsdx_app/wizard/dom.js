// Building blocks. Strings only ever become text nodes, so no name in a file can become markup.

export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element[key] = value;
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll(/[-_]/g, " ");
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const heading = (title, lead) =>
  h("div.heading", {}, h("h1", { tabindex: -1 }, title), lead && h("p", {}, lead));
export const notice = (kind, text) =>
  h(`p.notice.${kind}`, { role: kind === "bad" ? "alert" : "status" }, text);
export const badge = (text, kind = "plain") => h(`span.badge.${kind}`, {}, text);
export const fold = (title, open, ...children) =>
  h("details", { open }, h("summary", {}, title), h("div", {}, children));
export const outside = (tag, href, text) => h(tag, { href, target: "_blank", rel: "noreferrer" }, text);

export function empty(title, text, href, label) {
  return h("div.card.empty", {}, h("h2", {}, title), h("p.soft", {}, text),
    h("a.button.primary", { href }, label));
}

/** A description list of [term, value] pairs: "facts" in rows, or "tiles" of figures. */
export function pairs(kind, entries) {
  const shown = entries.filter((entry) => entry && entry[1] != null);
  return h(`dl.${kind}`, {}, shown.map(([term, value]) =>
    h("div", {}, h("dt", {}, term), h("dd", {}, value))));
}

export function bar(share) {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span.bar", { "aria-hidden": "true" }, filled);
}

export function table(label, columns, rows) {
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": label }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));
}

/** A button that rests while its work runs, and puts a failure's message into `problem`. */
export function action(tag, label, problem, work, attributes = {}) {
  const button = h(tag, { type: "button", ...attributes }, label);
  button.onclick = async () => {
    button.disabled = true;
    problem.textContent = "";
    try {
      await work();
    } catch (error) {
      problem.textContent = error.message;
      problem.scrollIntoView({ block: "nearest" });
    }
    button.disabled = false;
  };
  return button;
}

/** Redraw a part of the page, and leave the keyboard on the control that had it. */
export function redraw(element, ...children) {
  const focused = document.activeElement?.id;
  fill(element, children);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
