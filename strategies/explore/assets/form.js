// The form, built from what the server says of the schema. It knows no key by name.

import {arrange, byId, make} from "./dom.js";

const LONG_TEXT = 15, TREMBLE_PX = 8;
const views = new Map();
let take, shownForm, marked;

/** `onSteps` is called with each step that the user takes. */
export function start(onSteps) {
  take = onSteps;
}

export function show(form) {
  shownForm = form;
  arrange(byId("essentials"), form.essentials.map(render));
  arrange(byId("switches"), form.switches.map(renderSwitch));
  arrange(byId("switched"), form.switches.flatMap(({nodes}) => nodes.map(render)));
  arrange(byId("rest"), form.rest.map(render));
}

/** Every field of a form, shown or folded away. */
export function fields(form) {
  return roots(form).flatMap(function leaves(node) {
    return node.nodes ? node.nodes.flatMap(leaves) : [node];
  });
}

const roots = (form) => [...form.essentials, ...form.switches.flatMap((s) => s.nodes), ...form.rest];

/**
 * Put a message at its field, and return that field's label. The field is the latest that was changed
 * among those that the message names; else the first named; else the latest changed.
 */
export function markProblem(message, steps) {
  if (marked) {
    marked.problem.textContent = "";
    marked.input.removeAttribute("aria-invalid");
    marked = null;
  }
  if (!message || !shownForm) return null;
  const known = new Map(fields(shownForm).map((node) => [node.key, node]));
  const named = (message.match(/[a-z_]+(\.[a-z_]+|\[\d+\])*/g) ?? []).filter(
    (key) => known.has(key) && (key.includes(".") || message.includes(`${key} = `)));
  const changed = steps.map((step) => step.key).filter((key) => known.has(key)).reverse();
  const isNamed = (key) => named.some((name) => key === name || key.startsWith(`${name}[`));
  const key = changed.find(isNamed) ?? named[0] ?? changed[0];
  if (!key) return null;
  unfold(roots(shownForm), key);
  marked = views.get(`value ${key}`);
  marked.problem.textContent = message;
  marked.input.setAttribute("aria-invalid", "true");
  return known.get(key).label;
}

/** Open the groups around a key. */
function unfold(nodes, key) {
  const holds = (node) => node.key === key || (node.nodes ?? []).some(holds);
  const node = nodes.find(holds);
  if (!node?.nodes) return;
  const view = views.get(`${node.role} ${node.key}`);
  view.root.open = true;
  view.update(node);
  unfold(node.nodes, key);
}

function viewOf(id, create) {
  if (!views.has(id)) views.set(id, create());
  return views.get(id);
}

function render(node) {
  const view = viewOf(`${node.role} ${node.key}`, () => (node.nodes ? group(node) : field(node)));
  view.update(node);
  return view.root;
}

function renderSwitch({name, label, on, nodes}) {
  const view = viewOf(`switch ${name}`, () => {
    const box = make("input", {type: "checkbox", id: `switch-${name}`});
    box.setAttribute("role", "switch");
    box.addEventListener("change", () => take({do: box.checked ? "on" : "off", key: name}));
    return {box, wasOn: on, root: make("label", {}, box, " ", label)};
  });
  // What a switch has just put in force is shown, since it may be a guess.
  if (on && !view.wasOn) {
    for (const node of nodes) viewOf(`${node.role} ${node.key}`, () => group(node)).root.open = true;
  }
  view.box.checked = view.wasOn = on;
  return view.root;
}

/** A table, a list or an entry. Its fields are made only once it is opened. */
function group({role, key, label}) {
  const body = make("div");
  const root = make("details", {id: `group-${key}`, open: role === "entry"}, make("summary", {}, label), body);
  if (role !== "table") {
    const action = role === "list" ? "add" : "remove";
    const text = role === "list" ? "Add an entry" : `Remove ${label.toLowerCase()}`;
    root.append(make("button", {id: `${action}-${key}`, onclick: () => take({do: action, key})}, text));
  }
  let latest;
  const update = (node) => {
    latest = node;
    if (root.open) arrange(body, node.nodes.map(render));
  };
  root.addEventListener("toggle", () => update(latest));
  return {root, update};
}

function field({key, label, choices}) {
  const input = choices.length
    ? make("select", {}, ...choices.map((choice) => new Option(choice)))
    : make("input", {autocomplete: "off", autocapitalize: "off", spellcheck: false, maxLength: 10000});
  const slider = make("input", {type: "range", id: `slider-${key}`, min: 0});
  const guess = make("span", {className: "guess"}, "placeholder");
  const remark = make("p", {className: "remark"});
  const problem = make("p", {className: "problem", id: `problem-${key}`});
  input.id = key;
  input.setAttribute("aria-describedby", problem.id);
  slider.setAttribute("aria-label", label);
  if (choices.length) input.prepend(new Option("", ""));
  const caption = make("label", {htmlFor: key, title: key}, label, " ", guess);
  const root = make("div", {className: "field"}, caption, input, slider, problem, remark);

  let stops = [], typing = null, beforeTouch = null;
  const send = () => {
    clearTimeout(typing);
    typing = null;
    take({do: "set", key, text: input.value});
  };
  input.addEventListener("input", () => {
    clearTimeout(typing);
    if (choices.length) send();
    else typing = setTimeout(send, 500); // Half a value is no error yet.
  });
  input.addEventListener("blur", () => typing && send());
  input.addEventListener("keydown", (event) => event.key === "Enter" && typing && send());

  // A finger that lands on a slider may only be scrolling, so it counts once it moves sideways.
  const slide = () => {
    input.value = stops[slider.value][1];
    send();
  };
  const endTouch = (counts) => {
    if (!beforeTouch) return;
    const {value} = beforeTouch;
    beforeTouch = null;
    if (!counts) slider.value = value;
    else if (slider.value !== value) slide();
  };
  slider.addEventListener("pointerdown", ({pointerType, clientX, clientY}) => {
    beforeTouch = pointerType === "touch" ? {value: slider.value, clientX, clientY} : null;
  });
  slider.addEventListener("pointermove", ({clientX, clientY}) => {
    if (!beforeTouch || beforeTouch.scrolls) return;
    const across = Math.abs(clientX - beforeTouch.clientX), down = Math.abs(clientY - beforeTouch.clientY);
    if (down > Math.max(across, TREMBLE_PX)) beforeTouch.scrolls = true;
    else if (across > TREMBLE_PX) endTouch(true);
  });
  slider.addEventListener("pointerup", () => {
    if (beforeTouch?.scrolls) setTimeout(endTouch, 50, false); // Firefox sets the value once more.
    else endTouch(true);
  });
  slider.addEventListener("pointercancel", () => endTouch(false));
  slider.addEventListener("input", () => beforeTouch || slide());

  const update = (node) => {
    const text = node.text || (choices.length ? node.default : "");
    const isBeingTyped = typing || (document.activeElement === input && !choices.length);
    if (!isBeingTyped) input.value = text;
    if (!isBeingTyped) root.classList.toggle("long", text.length > LONG_TEXT);
    input.placeholder = node.default;
    guess.hidden = !node.guessed;
    remark.textContent = node.remark;
    // The scale stays as it is while it holds the value, so that it never shifts under a drag.
    const holds = stops.length && stops[0][0] <= node.value && node.value <= stops.at(-1)[0];
    if (node.stops.length && !holds) stops = node.stops;
    slider.hidden = stops.length < 2;
    slider.max = stops.length - 1;
    if (node.value !== null && !beforeTouch) {
      const gaps = stops.map(([value]) => Math.abs(value - node.value));
      slider.value = gaps.indexOf(Math.min(...gaps));
    }
    slider.setAttribute("aria-valuetext", text || node.default);
  };
  return {root, input, problem, update};
}
