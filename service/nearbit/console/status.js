// The collection's size and model, kept current while the page is in view.

import { collection } from "./api.js";
import { byId, h } from "./dom.js";
import { counted, number } from "./format.js";
import { onSubmit } from "./states.js";

const POLL_MS = { fitting: 500, idle: 3000 };
const PROBLEMS = { collection_not_found: "Not found", unauthorized: "Locked", unreachable: "No connection" };

const status = byId("status");
const models = new EventTarget();
let watched;
let polling = new AbortController();
let nextPoll;

export function watchStatus(name) {
  if (name === watched) return;
  watched = name;
  status.hidden = true;
  byId("refit").reset();
  refreshStatus();
}

/** Calls `listener` when a model later than `version` is seen, until `signal` is aborted. */
export function onNewModel(version, signal, listener) {
  const check = ({ detail }) => {
    if (detail <= version) return;
    version = detail;
    listener();
  };
  models.addEventListener("seen", check, { signal });
}

export async function refreshStatus() {
  polling.abort();
  clearTimeout(nextPoll);
  if (!watched || document.hidden) return;
  const { signal } = (polling = new AbortController());
  try {
    showInfo(await collection(watched, signal).info());
  } catch (error) {
    if (signal.aborted) return;
    show("failed", "", PROBLEMS[error.code] ?? "Unavailable", error.message, {});
  }
  nextPoll = setTimeout(refreshStatus, POLL_MS[status.dataset.state] ?? POLL_MS.idle);
}

function showInfo({ documents, buckets, settings, model }) {
  const settled = model.failure ? "failed" : model.version ? "fitted" : "new";
  const state = model.fitting ? "fitting" : settled;
  const fitting = model.failure ? "Refitting after a failure" : "Refitting";
  const label = { fitting, failed: "Refit failed", fitted: `Model ${model.version}`, new: "Not fitted" }[state];
  const upkeep = settings.auto_fit ? "It refits itself as the collection changes." : "It is refitted only on request.";
  const outlook = model.fitting ? "A new model is being learned. Until it is ready, this one serves." : upkeep;
  const summary = model.failure ? `${describeFailure(model.failure)} ${outlook}` : outlook;
  show(state, counted(documents, "document"), label, summary, {
    Documents: number(documents),
    Version: model.version,
    "Fitted on": counted(model.documents, "document"),
    Terms: number(model.terms),
    Buckets: number(buckets),
    Method: `${settings.method}, ${settings.bits} bits`,
    Language: settings.language === "auto" ? `auto (${model.languages.join(", ")})` : settings.language,
  });
  models.dispatchEvent(new CustomEvent("seen", { detail: model.version }));
}

function describeFailure({ message, failed_at }) {
  return `A refit failed at ${new Date(failed_at).toLocaleString()}, and the old model still serves. ${message}`;
}

function show(state, size, label, summary, facts) {
  status.hidden = false;
  status.dataset.state = state;
  const rows = Object.entries(facts).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  update(byId("status-size"), size);
  update(byId("status-model"), label);
  update(byId("model-summary"), summary);
  update(byId("model-facts"), ...rows);
}

/** Rewriting the same words would undo a selection, and have a screen reader say them again. */
function update(element, ...content) {
  const fresh = h("div", {}, content);
  if (fresh.textContent !== element.textContent) element.replaceChildren(...fresh.childNodes);
}

onSubmit(byId("refit"), async () => {
  await collection(watched).post("fit");
  await refreshStatus();
});

document.addEventListener("visibilitychange", refreshStatus);
