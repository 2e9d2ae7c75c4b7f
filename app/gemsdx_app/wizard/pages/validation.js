// A model's results on a cohort whose outcomes are known.

import { download } from "../api.js";
import { button, heading, html, outside, report } from "../view.js";
import { outcome } from "../words.js";

export function validationPage(id) {
  const path = `validations/${encodeURIComponent(id)}`;
  const file = (name, label) => button("download", label, () => download("GET", `${path}/${name}`), { kind: "small" });
  return html`<div class="stack">
    <div class="row apart">
      ${heading("External validation")}
      <div class="row">
        ${outside(`api/${path}/report`, "Open the report", "button small")}
        ${file("report", "Download the report")}${file("predictions.csv", "Predictions")}
      </div>
    </div>
    ${outcome("download")}${report(`${path}/report`)}
  </div>`;
}
