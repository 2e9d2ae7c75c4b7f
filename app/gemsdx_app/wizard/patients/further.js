// What else a table of new patients is good for.

import { post, referenceOf } from "../api.js";
import { Controls } from "../controls.js";
import { diagnoseAddress } from "../registry.js";
import { answer, formNamed, keyOf, refresh, state } from "../state.js";
import { button, fold, html, table } from "../view.js";
import { awaiting, notice } from "../words.js";

/** A version for the lab of these samples. It is offered outright if most are `foreign`. */
export function adapting(asked, version, foreign) {
  const form = formNamed("further");
  const controls = new Controls("adapt", form, [state.work.adapt?.problem]);
  const adapt = async () => {
    const { model, sentences } = await post("adapt", { ...asked, mix: form.mix, name: form.name });
    Object.assign(form, { made: referenceOf(model), sentences });
    await refresh();
    location.hash = diagnoseAddress(form.made);
  };
  if (form.made === asked.model) return notice("good", form.sentences);
  const example = version.classes?.map((name) => `${name}=${(1 / version.classes.length).toFixed(2)}`).join(",");
  const body = html`<div class="row" id="field-adapt" tabindex="-1">
      ${button("adapt", "Adapt the model to this lab", adapt, { kind: foreign ? "primary" : "" })}
      <small>Makes a new version from these samples, and diagnoses them with it.</small>
    </div>
    <div class="fields wide">
      ${version.outcome === "classes" && controls.text("mix", { placeholder: example, hint: "Optional, if you know it." })}
      ${controls.text("name", { placeholder: "Automatic", hint: "For the adapted model." })}
    </div>${controls.rest()}`;
  if (!foreign) return fold("Are these samples from another lab or platform?", body);
  return [
    notice("warn", "Most of these samples are unlike those of training, as another lab's or platform's are."),
    body,
  ];
}

function differences({ models, differing, sentences }) {
  const row = ({ sample, results }) => [sample, ...results];
  return [
    notice("plain", sentences),
    differing.length > 0 && table("Differences", ["Sample", ...models], differing.map(row)),
  ];
}

export function headToHead({ model, ...fields }, all) {
  const form = formNamed("further");
  const others = all.map(referenceOf).filter((each) => each !== model);
  const chosen = others.includes(form.rival) ? form.rival : "";
  const asked = { ...fields, models: [model, chosen] };
  const select = new Controls("rival", form).select("rival", [["", "None"], ...others], {
    label: "The other version",
    value: chosen,
  });
  const found =
    chosen &&
    awaiting(
      answer("head to head", keyOf(asked), () => post("head-to-head", asked)),
      differences,
    );
  return fold("Compare with another version on these patients", [
    html`<div class="fields wide">${select}</div>`,
    found,
  ]);
}
