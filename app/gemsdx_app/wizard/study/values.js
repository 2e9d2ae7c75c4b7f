// Lists of values as people type them.

import { Problem, parseExactly } from "../api.js";

export const show = (value) =>
  typeof value === "string" ? value : JSON.stringify(value ?? "none").replaceAll('"', "");
export const showList = (values) => [values].flat().map(show).join(", ");

const THOUSANDS = /^[1-9]\d{0,2}(,\d{3})+$/;

function word(text) {
  try {
    return parseExactly(text.toLowerCase());
  } catch {
    return Number.isFinite(Number(text)) ? Number(text) : text;
  }
}

/** "1, 2", "0.1 1 auto", "500, 1,500" or "[10, 5], [20]" as a list. The server judges the values. */
export function parseList(typed, field) {
  const text = typed.trim().replace(/^\[([^[\]]*)\]$/, "$1");
  const refusal = (why) => new Problem(`“${typed.trim()}” ${why}`, { field });
  if (text.includes("[")) {
    try {
      return parseExactly(`[${text}]`);
    } catch {
      throw refusal("is no list of lists. Write it as [10, 5], [20].");
    }
  }
  const items = text.split(/\s*,\s+|\s*;\s*|,$|\s+/).filter(Boolean);
  if (items.length > 1) {
    if (items.every((item) => THOUSANDS.test(item) || !item.includes(","))) {
      return items.map((item) => word(item.replaceAll(",", "")));
    }
  } else if (!THOUSANDS.test(text) && !/^-?0,\d+$/.test(text)) {
    return text.split(",").filter(Boolean).map(word);
  }
  throw refusal(
    "can be read in two ways. Write 1500 and 0.5 without commas, and put a space after a comma between values.",
  );
}
