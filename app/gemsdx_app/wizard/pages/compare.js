// Runs side by side, with a test of whether the best one's lead is more than chance.

import { post } from "../api.js";
import { Controls } from "../controls.js";
import { answer, formNamed, keyOf, state } from "../state.js";
import { figure, heading, html, score, table } from "../view.js";
import { awaiting, notice } from "../words.js";

function verdict({ metric, sentence, datasets, methods }) {
  const several = datasets.length > 1;
  const row = (each) => [
    each.method,
    ...datasets.map((name) => score(metric, each.scores[name])),
    ...(several ? [score(metric, each.mean)] : []),
    each.p_adjusted == null ? "Best" : figure(each.p_adjusted),
  ];
  const columns = ["Method", ...datasets, ...(several ? ["Mean"] : []), "Adjusted p against the best"];
  return [notice("plain", sentence), table("Comparison", columns, methods.map(row))];
}

export function comparePage(ids) {
  const form = formNamed(`compare ${ids}`);
  const fields = { runs: ids.split(","), ...form };
  const found = answer("compare", keyOf(fields), () => post("compare", fields));
  const controls = new Controls("compare", form, [found.problem]);
  const metrics = state.catalog.metrics.filter(({ by_class }) => !by_class).map(({ name }) => name);
  return html`<div class="stack">
    ${heading("Compare runs", "Methods are compared patient by patient, on the samples that each of them held out.")}
    <section class="card">
      <div class="fields">
        ${controls.select("metric", [["", "The usual one"], ...metrics], { hint: "What to compare them by." })}
        ${controls.tick("same_samples", { hint: "The ids agree, and the values were measured in another way." })}
      </div>
      ${found.problem ? controls.rest() : awaiting(found, verdict)}
    </section>
  </div>`;
}
