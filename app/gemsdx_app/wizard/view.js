// Building blocks. A value in a template only ever becomes text, so no name in a file is markup.

import { perform, state } from "./state.js";
import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export const html = htm.bind(h);

export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const figure = (value) => (typeof value === "number" ? count(Number(value.toPrecision(3))) : (value ?? "–"));
export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll(/[-_]/g, " ");
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A metric's value, as a percentage if it is a share of the samples. */
export function score(metric, value) {
  if (state.catalog.metrics.find(({ name }) => name === metric)?.share) return percent(value);
  return value == null ? "–" : value.toFixed(3);
}

export function estimateOf(estimate) {
  if (!estimate) return "–";
  const { metric, value, low, high } = estimate;
  const interval = low != null && html`<small class="whole">${score(metric, low)} to ${score(metric, high)}</small>`;
  return html`<span class="whole"><strong>${score(metric, value)}</strong> ${metric}</span> ${interval}`;
}

/** A configuration's steps. Their parameters show on hovering. */
export const methodOf = (method) => html`<span title=${method}>${method?.replaceAll(/ \(.*?\)/g, "")}</span>`;

export const heading = (title, lead) =>
  html`<div class="heading"><h1 tabindex="-1">${title}</h1>${lead && html`<p>${lead}</p>`}</div>`;

export const badge = (text, kind = "plain") => html`<span class="badge ${kind}">${text}</span>`;

/** It is open if the user opened it, or if it holds something that must not hide. */
export function fold(title, body, revealing = false, id = title) {
  const onToggle = ({ target }) => state.opened[target.open ? "add" : "delete"](id);
  return html`<details key=${id} open=${revealing || state.opened.has(id)} onToggle=${onToggle}>
    <summary>${title}</summary><div>${body}</div>
  </details>`;
}

export const outside = (href, text, kind) =>
  html`<a class=${kind} href=${href} target="_blank" rel="noreferrer">${text}</a>`;

export const empty = (title, text, href, label) => html`
  <div class="card empty">
    <h2>${title}</h2><p class="soft">${text}</p><a class="button primary" href=${href}>${label}</a>
  </div>`;

/** A description list of [term, value] pairs: "facts" in rows, or "tiles" of figures. */
export function pairs(kind, entries) {
  const shown = entries.filter((entry) => entry && entry[1] != null && entry[1] !== "");
  return html`<dl class=${kind}>${shown.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`;
}

export const bar = (share) =>
  html`<span class="bar" aria-hidden="true"><span style=${{ width: `${100 * share}%` }} /></span>`;

/** `columns` are names, or {name, head} for one with a control. On a phone each row is a card. */
export function table(label, columns, rows, keys = []) {
  const cell = (value, place) => html`<td data-label=${columns[place].name ?? columns[place]}><div>${value}</div></td>`;
  return html`
    <div class="scroll" tabindex="0" role="region" aria-label=${label}><table>
      <thead><tr>${columns.map((each) => html`<th scope="col" aria-sort=${each.sort}>${each.head ?? each}</th>`)}</tr></thead>
      <tbody>${rows.map((cells, place) => html`<tr key=${keys[place]}>${cells.map(cell)}</tr>`)}</tbody>
    </table></div>`;
}

/**
 * A button that rests while the work under its `id` runs. `outcome(id)` shows how that went.
 * It is never `disabled`, which would drop the keyboard's place.
 */
export function button(id, label, work, { kind = "", off = false, spoken = undefined } = {}) {
  const resting = off || Boolean(state.work[id]?.busy);
  return html`<button type="button" class=${kind} aria-label=${spoken} aria-disabled=${resting}
    onClick=${() => resting || perform(id, work)}>${label}</button>`;
}

export const report = (path) =>
  html`<iframe title="Report" src=${`api/${path}`} sandbox="allow-popups allow-popups-to-escape-sandbox" />`;
