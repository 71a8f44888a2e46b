// The map: its controls, its picture, and the point that a click, a tap or an arrow key moves.

import {byId, fillList} from "./dom.js";
import {fields} from "./form.js";
import {ask} from "./server.js";

const SIDES = ["x", "y"];
const ARROWS = {ArrowLeft: ["x", -1], ArrowRight: ["x", 1], ArrowDown: ["y", -1], ArrowUp: ["y", 1]};
const point = {x: null, y: null};
let take, inputs, answered, pinned, picture;
let asked = {};

/** `onSteps` is called with the steps that move the point. */
export function start(onSteps) {
  take = onSteps;
  byId("map-controls").addEventListener("change", ({target}) => {
    if (SIDES.includes(target.id)) {
      const other = target.id === "x" ? "y" : "x";
      byId(`${target.id}-span`).value = "";
      if (byId(other).value === target.value) {
        byId(other).value = target.dataset.was; // The same key on both axes means to swap them.
        byId(`${other}-span`).value = "";
      }
    }
    redraw();
  });
  // A browser sends no click for a touch that scrolls.
  byId("plot").addEventListener("click", ({clientX, clientY, currentTarget}) => {
    const box = currentTarget.getBoundingClientRect();
    const at = {x: (clientX - box.left) / box.width, y: (box.bottom - clientY) / box.height};
    moveTo(SIDES.map((side) => [side, nearest(picture[side].stops, at[side])]));
  });
  byId("plot").addEventListener("keydown", (event) => {
    if (!ARROWS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [side, way] = ARROWS[event.key];
    const ahead = picture[side].stops.filter(({value}) => point[side] === null || way * (value - point[side]) > 0);
    if (way < 0) ahead.reverse();
    if (ahead.length) moveTo([[side, ahead[event.shiftKey ? Math.min(9, ahead.length - 1) : 0]]]);
  });
}

/** Follow valid inputs, the latest state to have an answer, and any pinned state. */
export function follow(states) {
  ({inputs, answered, pinned} = states);
  byId("view").querySelector('[value="pinned"]').disabled = !pinned;
  if (!pinned && byId("view").value === "pinned") byId("view").value = "near";
  offerAxes();
  for (const side of SIDES) point[side] = picture ? valueOf(inputs, picture[side].key) : null;
  redraw();
}

/** What the server needs, besides the steps, to make the map that is shown. */
export function options() {
  return asked.options ?? {};
}

const valueOf = (state, key) => state.form.axes.find((axis) => axis.key === key)?.value ?? null;

function offerAxes() {
  const {axes, default_axes: usual} = inputs.form;
  const offered = JSON.stringify(axes.map(({key, label}) => [key, label]));
  if (byId("x").dataset.offered === offered) return;
  byId("x").dataset.offered = offered;
  const kept = SIDES.map((side) => axes.find(({key}) => key === byId(side).value)?.key);
  SIDES.forEach((side, n) => {
    byId(side).replaceChildren(...axes.map(({key, label}) => new Option(label, key)));
    byId(side).value = kept[n] ?? (kept.includes(usual[n]) ? usual[1 - n] : usual[n]);
    if (!kept[n]) byId(`${side}-span`).value = "";
  });
}

async function redraw() {
  if (!inputs) return;
  placeMarks();
  const view = byId("view").value, held = {best: answered, pinned}[view];
  const keys = SIDES.map((side) => (byId(side).dataset.was = byId(side).value));
  const spans = SIDES.map((side) => byId(`${side}-span`).value.trim());

  // Moving the point within the map keeps its ranges, and a slow map is not made again for that.
  const others = fields(inputs.form).filter(({key}) => !keys.some((k) => k === key || k.startsWith(`${key}[`)));
  const subject = JSON.stringify([view, keys, spans, held?.answer.design, others.map((f) => [f.key, f.text])]);
  if (view === "best" && answered?.form !== inputs.form) {
    if (subject === asked.subject) return;
    asked = {options: asked.options};
    return setState("working", "Waiting for the recommendation…");
  }
  const isOnMap = picture?.subject === subject && SIDES.every((side, n) => spans[n] || share(side, point[side]) !== null);
  if (subject === asked.subject && (asked.form === inputs.form || (isOnMap && asked.isSlow))) return;

  const [x, y] = keys.map((key, n) => {
    const span = spans[n] || (isOnMap ? picture[SIDES[n]].span : "");
    return span ? `${key}=${span}` : key;
  });
  const mine = {subject, form: inputs.form, options: {x, y, exact: view === "exact", held: held?.steps ?? null}};
  const body = {...mine.options, steps: inputs.steps};
  asked = mine;
  setState(isOnMap ? "refining" : "working", isOnMap ? "" : "Drawing the map…");
  for (let coarse = 0; coarse !== null; ) {
    const reply = await ask("map", {...body, finer_than: coarse});
    if (asked !== mine || reply.superseded) return;
    if (reply.error) return setState("stale", `${reply.error}${picture ? " (The last good map is shown.)" : ""}`);
    ({coarse} = reply);
    mine.isSlow ||= coarse !== null;
    show({...reply, subject});
    if (coarse === null) setState("ready", "");
    else setState("refining", `This is a coarse map, of ${coarse} points a side. A finer one is on its way…`);
  }
}

function setState(state, message) {
  byId("map").dataset.map = state;
  byId("map-state").textContent = message;
}

function show(reply) {
  picture = reply;
  byId("picture").hidden = false;
  Object.assign(byId("image"), {src: reply.image, alt: reply.finding});
  for (const [edge, part] of Object.entries(reply.box)) byId("plot").style[edge] = `${100 * part}%`;
  byId("finding").textContent = reply.finding;
  for (const side of SIDES) {
    byId(`${side}-span`).placeholder = reply[side].shown;
    point[side] = valueOf(inputs, reply[side].key);
  }
  placeMarks();
}

function placeMarks() {
  if (!picture) return;
  const place = (id, values) => {
    const [across, up] = SIDES.map((side, n) => share(side, values[n]));
    byId(id).hidden = across === null || up === null;
    Object.assign(byId(id).style, {left: `${100 * across}%`, top: `${100 * (1 - up)}%`});
  };
  place("mark", [point.x, point.y]);
  place("pinned-mark", SIDES.map((side) => (pinned ? valueOf(pinned, picture[side].key) : null)));
  const marks = byId("mark").hidden ? "These inputs are off the map." : "The ring marks these inputs.";
  const square = byId("pinned-mark").hidden ? "" : " The square marks the pinned ones.";
  byId("point").textContent = `${marks}${square} Click, tap or use the arrow keys to choose a point.`;
  // What the recommendation already says is not repeated.
  for (const list of ["warnings", "notes"]) {
    fillList(`map-${list}`, picture[list].filter((text) => !answered?.answer[list].includes(text)));
  }
}

/** How far along an axis a value lies, or null if it is off the map. */
function share(side, value) {
  const {stops} = picture[side];
  const after = value === null ? -1 : stops.findIndex((stop) => stop.value >= value);
  if (after <= 0) return after === 0 && stops[0].value === value ? stops[0].at : null;
  const [a, b] = [stops[after - 1], stops[after]];
  return a.at + ((b.at - a.at) * (value - a.value)) / (b.value - a.value);
}

function nearest(stops, at) {
  return stops.reduce((best, stop) => (Math.abs(stop.at - at) < Math.abs(best.at - at) ? stop : best));
}

function moveTo(moves) {
  if (!SIDES.every((side) => inputs.form.axes.some(({key}) => key === picture[side].key))) return;
  for (const [side, stop] of moves) point[side] = stop.value;
  placeMarks();
  take(...moves.flatMap(([, stop]) => Object.entries(stop.sets).map(([key, text]) => ({do: "set", key, text}))));
}
