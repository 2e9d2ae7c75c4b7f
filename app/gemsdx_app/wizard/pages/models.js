// The registered versions, and which of them is approved.

import { get, post, request } from "../api.js";
import { field, input, select } from "../controls.js";
import { action, badge, empty, fold, h, heading, notice, percent, redraw, table, when } from "../dom.js";
import { diagnoseLink } from "./diagnose.js";

const aliasPath = (name, alias) => `models/${encodeURIComponent(name)}/aliases/${encodeURIComponent(alias)}`;

export const promote = async ({ name, version }, alias) =>
  (await request("PUT", aliasPath(name, alias), { version })).json();

function modelCard(name, versions, place, refresh, said = "") {
  const problem = notice("bad", "");
  const act = (tag, label, work, spoken) => action(tag, label, problem, async () => refresh(name, await work()), { "aria-label": spoken });
  const moved = (alias) => ({ version }) => `${name}@${alias} is now version ${version}.`;
  const rollBack = (alias) => post(`${aliasPath(name, alias)}/rollback`).then(moved(alias));
  const row = (each) => [
    h("strong", {}, `Version ${each.version}`),
    h("div.row", {}, each.aliases.map((alias) => badge(alias, alias === "champion" ? "good" : "plain"))),
    when(each.created), each.trained_on, each.classifier, percent(each.metrics.accuracy),
    h("div.row", {}, h("a.button.small", { href: `#/run/${each.run_id}` }, "Report"),
      diagnoseLink("a.button.small", each, "Diagnose"),
      !each.aliases.includes("champion") && act("button.small", "Promote",
        () => promote(each, "champion").then(moved("champion")), `Promote ${name}/${each.version}`)),
  ];
  const other = { alias: "staging", version: String(versions[0].version) };
  const remove = () => request("DELETE", aliasPath(name, other.alias)).then(() => `${name}@${other.alias} is removed.`);
  return h("section.card.model", { "aria-label": name },
    h("div.row.apart", {}, h("h2", { id: `model-${place}`, tabindex: -1 }, name),
      h("div.row", {}, versions.flatMap(({ aliases }) => aliases).map((alias) =>
        act("button.small", `Roll back ${alias}`, () => rollBack(alias))))),
    notice("good", said), problem,
    table(`Versions of ${name}`, ["Version", "Aliases", "Built", "Trained on", "Classifier", "Accuracy", "Actions"], versions.map(row)),
    fold("Other aliases", false,
      h("div.fields", {}, field(`alias-${place}`, "Alias", input(other.alias, (alias) => (other.alias = alias))),
        field(`version-${place}`, "Version", select(versions.map(({ version }) => String(version)), other.version,
          (version) => (other.version = version)))),
      h("div.row", {}, act("button", "Set alias", () => promote({ name, ...other }, other.alias).then(moved(other.alias))),
        act("button", "Remove alias", remove))));
}

export async function modelsPage() {
  const list = h("div.stack");
  async function refresh(changed, said) {
    const models = [...Map.groupBy(await get("models"), ({ name }) => name)];
    redraw(list, models.length
      ? models.map(([name, versions], place) => modelCard(name, versions, place, refresh, name === changed ? said : ""))
      : empty("No models yet", "A study that builds a model registers it here.", "#/study", "Start a study"));
    document.getElementById(`model-${models.findIndex(([name]) => name === changed)}`)?.focus();
  }
  await refresh();
  return h("div.stack", {}, heading("Models",
    "A version never changes. Promoting one makes it the champion, which answers for the model's name from the next request on."), list);
}
