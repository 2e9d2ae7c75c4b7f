// The side panel: the study so far, what it will cost, and its TOML file.

import { parseExactly, post, request } from "./api.js";
import { action, count, fill, h, notice, pairs, plural, save } from "./dom.js";
import { draft, planFields, ready, setStudy } from "./draft.js";
import { patients } from "./pages/diagnose.js";
import { TASKS, task } from "./steps/settings.js";

function duration(seconds) {
  if (seconds < 1) return "< 1 s";
  const [size, unit] = seconds < 90 ? [1, "s"] : seconds < 5400 ? [60, "min"] : [3600, "h"];
  return `≈ ${count(Number((seconds / size).toPrecision(1)))} ${unit}`;
}

function facts() {
  const { study, read, table } = draft;
  const title = ["Task", TASKS.find(([name]) => name === task())[1]];
  if (draft.applying) return [title, ["Model", patients.model], ["Patients", patients.table.file?.name]];
  const names = (entries) => entries.map(({ name }) => name).join(", ") || "None chosen";
  const { outer = 10, repeats = 1 } = study.design;
  const folds = read?.folds ? "Your own folds" : { loo: "Leave one out", batch: "Leave one batch out" }[outer] ?? `${outer}-fold`;
  return [
    title,
    ["Dataset", table.file?.name ?? "None yet"],
    read && ["Size", `${plural(read.samples, "sample")}, ${plural(read.genes, "gene")}`],
    ["Diagnosis", read?.target],
    ["Design", `${folds}${task() === "build" ? "" : ", nested"}${repeats > 1 ? `, ${repeats} times` : ""}`],
    ["Normalizers", names(study.normalizers)], ["Classifiers", names(study.classifiers)],
    ["Selectors", names(study.selectors)], ["Metric", study.metric],
    study.positive && ["Positive class", study.positive],
    study.sensitivity && ["Sensitivity", `${study.sensitivity} wanted`],
    study.prevalence && ["Prevalence", `${study.prevalence}`],
    ["Name", draft.name || read?.name],
  ];
}

export function summary(signal, again) {
  const [about, cost] = [h("div"), h("div.stack.tight", { "aria-live": "polite" })];
  const problem = notice("bad", "");
  const chooser = h("input", { type: "file", accept: ".toml", hidden: true, "aria-label": "Study file" });
  chooser.onchange = async () => {
    problem.textContent = "";
    try {
      const response = await request("POST", "study", { study: chooser.files[0] });
      setStudy(parseExactly(await response.text()).study);
      again();
    } catch (error) {
      problem.textContent = error.message;
    }
    chooser.value = "";
  };
  const download = async () => {
    const { toml } = await post("study", { study: JSON.stringify(draft.study) });
    save(new Blob([toml]), "study.toml");
  };
  const files = h("div.row", {}, action("button.small", "Save study", problem, download),
    h("button.small", { type: "button", onclick: () => chooser.click() }, "Load study"), chooser);

  let asked;
  async function update() {
    fill(about, pairs("facts", facts()));
    cost.hidden = files.hidden = draft.applying;
    const question = ready() && !draft.applying ? JSON.stringify(planFields()) : "";
    if (question === asked) return;
    asked = question;
    cost.ariaBusy = "true";
    const plan = question && await post("plan", planFields()).catch((error) => error);
    if (question !== asked) return;
    cost.ariaBusy = null;
    fill(cost,
      pairs("tiles", [["Models to build", plan.models ? count(plan.models) : "–"],
        ["Search time", plan.models ? duration(plan.seconds) : "–"]]),
      plan instanceof Error ? notice("bad", plan.message) : h("small", {}, plan
        ? `${plural(plan.configurations, "configuration")} on ${plural(plan.training_sets, "training set")}.`
        : "Counted once there is a dataset with diagnoses."));
  }
  addEventListener("draft", update, { signal });
  update();
  return h("aside.card.summary", { "aria-label": "Summary" }, h("h2", {}, "Summary"), cost, about, files, problem);
}
