// The address after # names the page, so reloading and the Back button keep one's place.

import { get, server } from "./api.js";
import { fill, h, notice } from "./dom.js";
import { diagnosePage } from "./pages/diagnose.js";
import { modelsPage } from "./pages/models.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { studyPage } from "./pages/study.js";

const PAGES = { study: studyPage, runs: runsPage, run: runPage, models: modelsPage, diagnose: diagnosePage };
const main = document.querySelector("main");
let leaving;

async function show() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [, asked, ...rest] = location.hash.split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : "study";
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#/${name}`) ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · GEMS`;
  }
  const waiting = setTimeout(() => fill(main, h("p.soft", { role: "status" }, "Loading…")), 300);
  signal.onabort = () => clearTimeout(waiting);
  let page;
  try {
    if (!server.version) Object.assign(server, await get("health"));
    page = await PAGES[name](decodeURIComponent(rest.join("/")), signal);
  } catch (error) {
    page = notice("bad", error.message);
  }
  clearTimeout(waiting);
  if (signal.aborted) return;
  fill(main, page);
  main.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
  main.querySelector(".steps [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

addEventListener("hashchange", show);
show();
