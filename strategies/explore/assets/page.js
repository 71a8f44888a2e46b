// The page's state, which is the list of the user's steps, and what follows from each change to it.

import * as answer from "./answer.js";
import {byId} from "./dom.js";
import * as form from "./form.js";
import * as map from "./map.js";
import {ask} from "./server.js";

const PAUSE_MS = 120; // Between the updates of a drag, so that quick answers have time to arrive.
let steps = []; // Replaced and never changed, so that a request can tell whether it is the latest.
let inputs, answered, pinned; // Each is a state: its `steps`, its `form`, and for some its `answer`.
let isChecking = false;

function take(...taken) {
  let next = steps;
  for (const step of taken) {
    // A value replaces an earlier one at the same key, unless the form has changed shape since.
    const since = next.findLastIndex((earlier) => earlier.do !== "set");
    next = [...next.filter((earlier, n) => step.do !== "set" || n <= since || earlier.key !== step.key), step];
  }
  goTo(next);
}

async function goTo(next) {
  steps = next;
  byId("reset").disabled = !steps.length;
  setState("working");
  if (isChecking) return;
  isChecking = true;
  for (let checked; checked !== steps; ) {
    checked = steps;
    await check(checked);
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  isChecking = false;
}

async function check(checked) {
  const reply = await ask("form", {steps: checked});
  const isLatest = checked === steps;
  if (isLatest && reply.essentials) form.show(reply);
  if (reply.error) return isLatest && setState("stale", reply.error);
  const state = (inputs = {steps: checked, form: reply});
  rank(state);
  if (!isLatest) return;
  form.markProblem(null);
  document.title = byId("title").textContent = `What if?${reply.name ? ` ${reply.name}` : ""}`;
  map.follow({inputs, answered, pinned});
}

async function rank(state) {
  const reply = await ask("ranking", {steps: state.steps});
  if (state !== inputs || reply.superseded) return;
  const isLatest = state.steps === steps;
  if (reply.error) return isLatest && setState("stale", reply.error);
  answered = {...state, answer: reply};
  answer.show(answered);
  answer.compare(pinned, answered);
  if (isLatest) setState("ready");
  else showStatus();
  if (isLatest) map.follow({inputs, answered, pinned});
}

let problem = null;

function setState(state, message) {
  document.body.dataset.answer = state;
  byId("pin").disabled = state !== "ready";
  if (state === "ready") problem = form.markProblem(null);
  if (state === "stale") {
    const label = form.markProblem(message, steps);
    problem = label ? `${label}: ${message}` : message;
  }
  showStatus();
}

function showStatus() {
  const state = document.body.dataset.answer;
  const last = answered ? "This is the last good answer, and not one for the inputs as they are now. " : "";
  if (state !== "working") {
    byId("stale").hidden = state === "ready";
    byId("stale").textContent = state === "ready" ? "" : last + problem;
  }
  if (!answered && state === "stale") byId("headline").textContent = "There is no answer yet.";
  const brief = answered?.answer.brief;
  byId("status").textContent = {
    ready: brief,
    working: `Working…${brief ? ` The last answer was ${brief}` : ""}`,
    stale: problem,
  }[state];
}

function pin(state) {
  pinned = state;
  answer.compare(pinned, answered);
  map.follow({inputs, answered, pinned});
}

const preparing = new Set();

async function download(button) {
  const {file} = button.dataset, format = byId("format").value;
  const extension = {scenario: "toml", report: "html"}[file];
  const name = `${file}.${extension ?? format}`;
  const tell = (message = "") => {
    byId("download-state").textContent = `${preparing.size ? `Preparing ${[...preparing].join(", ")}… ` : ""}${message}`;
  };
  button.disabled = true;
  preparing.add(name);
  tell();
  const reply = await (extension ? ask(file, {steps}) : ask("figure", {...map.options(), steps, figure: file, format}));
  button.disabled = false;
  preparing.delete(name);
  tell(reply.error && `${name} was not made: ${reply.error}`);
  if (!reply.file) return;
  const href = URL.createObjectURL(reply.file);
  Object.assign(document.createElement("a"), {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function jumpTo(next) {
  document.activeElement.blur(); // A field keeps its text for as long as it has the focus.
  goTo([...next]);
}

form.start(take);
map.start(take);
byId("pin").addEventListener("click", () => pin(answered));
byId("unpin").addEventListener("click", () => pin(null));
byId("restore").addEventListener("click", () => jumpTo(pinned.steps));
byId("reset").addEventListener("click", () => jumpTo([]));
for (const button of document.querySelectorAll("[data-file]")) {
  button.addEventListener("click", () => download(button));
}
addEventListener("beforeprint", () => answered && answer.listInputs(answered));
document.addEventListener("click", ({target}) => {
  if (target.isConnected && !byId("downloads").contains(target)) byId("downloads").open = false;
});
goTo([]);
