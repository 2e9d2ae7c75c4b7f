// The one model of the pages' state. Every page is a function of it and of the address; no control
// holds anything of its own.

import { Problem, parseExactly } from "./api.js";

const KEY = "gems-draft-2";

/** A `form` holds the API's fields as they were typed. `sections` are the plugins to try. */
export const emptyDraft = () => ({ form: {}, sections: {}, candidates: null });

export const state = {
  /** What the server says of itself, and its plugins, presets and settings. */
  server: null,
  catalog: null,
  /** The study being written, and what `undo` would bring back. Both outlast a reload. */
  draft: emptyDraft(),
  /** @type {{said: string, label: string, draft: any} | null} */
  undo: null,
  ...parseExactly(sessionStorage.getItem(KEY) ?? "{}"),
  /** The other pages' forms by name. Patients' files stay in the browser, and go with each request. */
  forms: {},
  /** What each button or file field is doing or last did: {busy, problem, said}. */
  work: {},
  /** The folds that are open, and the dialog. */
  opened: new Set(),
  question: null,
};

export const formNamed = (name) => (state.forms[name] ??= {});

let draw = () => {};
let pending = false;

/** Make a change, and draw the page again. */
export function update(change = () => {}) {
  change();
  sessionStorage.setItem(KEY, JSON.stringify({ draft: state.draft, undo: state.undo }));
  if (pending) return;
  pending = true;
  queueMicrotask(() => {
    pending = false;
    drawing += 1;
    draw();
    for (const [name, slot] of slots) if (slot.every && slot.drawn !== drawing) slots.delete(name);
  });
}

export function start(drawPage) {
  draw = drawPage;
  update();
}

const asProblem = (error) => (error instanceof Problem ? error : new Problem(String(error)));

/** Do some work under an id, once at a time. What it returns, or what went wrong, is kept. */
export async function perform(id, work) {
  if (state.work[id]?.busy) return;
  const own = { busy: true, problem: null, said: null };
  update(() => {
    state.work[id] = own;
  });
  try {
    own.said = await work();
  } catch (error) {
    own.problem = asProblem(error);
  }
  update(() => {
    own.busy = false;
  });
}

/** Ask in a dialog. Resolves to whether the user agreed. */
export const ask = (title, body, agree) =>
  new Promise((resolve) => {
    const answer = (agreed) => {
      update(() => {
        state.question = null;
      });
      resolve(agreed);
    };
    update(() => {
      state.question = { title, body, agree, answer };
    });
  });

const slots = new Map();
let drawing = 0;

/**
 * The server's answer to the question `key`, as {value, problem, busy}. Call it while drawing.
 *
 * A slot holds the answer to its latest question only, so a slow answer to an old one is never
 * shown. While it waits, it keeps the last value if that was `about` the same thing. With `every`,
 * it asks again that many milliseconds after each answer, and is forgotten once no page draws it.
 */
export function answer(name, key, load, { about = key, every = 0, delay = 0 } = {}) {
  let slot = slots.get(name);
  if (slot?.key !== key) {
    const own = { key, about, every, busy: true, problem: null, value: slot?.about === about ? slot.value : null };
    const wanted = () => slots.get(name) === own;
    own.refresh = async () => {
      clearTimeout(own.timer);
      if (!wanted()) return;
      const turn = Symbol();
      own.turn = turn;
      const found = await load().then(
        (value) => ({ value, problem: null }),
        (error) => ({ problem: asProblem(error) }),
      );
      if (own.turn !== turn) return;
      update(() => Object.assign(own, found, { busy: false }));
      if (every) own.timer = setTimeout(own.refresh, own.every);
    };
    own.timer = setTimeout(own.refresh, delay);
    slots.set(name, own);
    slot = own;
  }
  slot.drawn = drawing;
  return slot;
}

/** Ask again, now, for all that is being watched. */
export const refresh = () => Promise.all([...slots.values()].map((slot) => slot.every && slot.refresh()));

const files = new WeakMap();
let filesSeen = 0;

/** Some fields as a question. A file that is chosen again may have changed, and so is another. */
export const keyOf = (fields) =>
  JSON.stringify(fields, (_, value) => {
    if (!(value instanceof File)) return value;
    if (!files.has(value)) files.set(value, ++filesSeen);
    return files.get(value);
  });
