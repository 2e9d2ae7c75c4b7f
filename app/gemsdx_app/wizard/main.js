// The frame of every page. The address after # names the page, so reloading and Back keep one's place.

import { exactly, get, request } from "./api.js";
import { comparePage } from "./pages/compare.js";
import { diagnosePage } from "./pages/diagnose.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { studyPage } from "./pages/study.js";
import { validationPage } from "./pages/validation.js";
import { answer, start, state, update } from "./state.js";
import { render } from "./vendor/preact.js";
import { button, html } from "./view.js";
import { awaiting, reveal } from "./words.js";

const MENU = { study: "New study", runs: "Runs", models: "Models", diagnose: "Diagnose" };
const PAGES = {
  study: { menu: "study", draw: studyPage },
  runs: { menu: "runs", draw: runsPage },
  run: { menu: "runs", draw: runPage },
  compare: { menu: "runs", draw: comparePage },
  models: { menu: "models", draw: modelsPage },
  model: { menu: "models", draw: modelPage },
  validation: { menu: "models", draw: validationPage },
  diagnose: { menu: "diagnose", draw: diagnosePage },
};

/** `#/PAGE/ARGUMENT?CONTROL`. The control is one to put the keyboard on. */
function address() {
  const [path, control] = location.hash.split("?");
  const [, name, ...rest] = path.split("/");
  const page = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES.study;
  try {
    return { page, argument: decodeURIComponent(rest.join("/")), control };
  } catch {
    return { page, argument: rest.join("/"), control };
  }
}

async function meetServer() {
  [state.server, state.catalog] = await Promise.all([get("health"), exactly("GET", "catalog")]);
  return true;
}

async function signOut() {
  sessionStorage.clear();
  await request("POST", "../sign-out");
  location.reload();
}

function dialog({ title, body, agree, answer: reply }) {
  const open = (element) => {
    if (element && !element.open) element.showModal();
  };
  return html`<dialog class="card" aria-labelledby="question" ref=${open}
    onClose=${({ target }) => reply(target.returnValue === "yes")}>
    <h2 id="question">${title}</h2>
    <div class="stack">${body}</div>
    <form method="dialog" class="row">
      <button value="no">Cancel</button><button value="yes" class="primary">${agree}</button>
    </form>
  </dialog>`;
}

let arrived = false;

/** Once a new page has its heading, begin there or at the control that was asked for. */
function arrive(control) {
  const title = /** @type {HTMLElement} */ (document.querySelector("main h1"));
  if (arrived || !title || (control && document.querySelector("main .loading"))) return;
  arrived = true;
  if (control && reveal(control)) return;
  title.focus({ preventScroll: true });
  scrollTo(0, 0);
  document.querySelector(".steps [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

function draw() {
  const { page, argument, control } = address();
  const link = ([name, text]) =>
    html`<a href=${`#/${name}`} aria-current=${name === page.menu ? "page" : undefined}>${text}</a>`;
  const view = html`
    <header class="masthead">
      <a class="brand" href="#/study">
        <img src="wizard/icon.svg" alt="" width="30" height="30" /><strong>GEMS</strong><span>Gene Expression Model Selector</span>
      </a>
      <nav aria-label="Pages">
        ${Object.entries(MENU).map(link)}${state.server?.signed_in && button("sign out", "Sign out", signOut)}
      </nav>
    </header>
    <main key=${page.draw.name}>${awaiting(answer("server", "", meetServer), () => page.draw(argument))}</main>
    <footer>For research use. Your data stays on this server and its tracking store.</footer>
    ${state.question && dialog(state.question)}`;
  render(view, document.getElementById("page"));
  document.title = `${MENU[page.menu]} · GEMS`;
  arrive(control);
}

addEventListener("hashchange", () =>
  update(() => {
    arrived = false;
    state.opened.clear();
    state.question?.answer(false);
    // What a button said belongs to the page that it stood on. Work in progress goes on.
    for (const [id, { busy }] of Object.entries(state.work))
      if (!busy && !id.startsWith("upload")) delete state.work[id];
  }),
);
start(draw);
