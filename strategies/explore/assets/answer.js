// The recommendation, the losses, the ranking, and how they compare with a pinned state.

import {byId, fillList, make, table} from "./dom.js";
import {fields} from "./form.js";

export function show({answer}) {
  byId("headline").textContent = answer.headline;
  for (const list of ["warnings", "notes", "assumptions"]) fillList(list, answer[list]);
  const rows = answer.shares.map(({name, text, value}) => {
    const bar = make("div", {className: "bar"});
    bar.style.width = `${100 * value}%`;
    return [name, text, bar];
  });
  byId("shares").replaceChildren(table({rows, numeric: [false, true]}));
  const blocks = answer.blocks.flatMap((block) =>
    block.rows ? [make("p", {className: "caption"}, block.title), table(block)] : [make("p", {}, block)]);
  byId("ranking").replaceChildren(make("p", {className: "caption"}, answer.notation), ...blocks);
}

/** Each state has its `form` and its `answer`. */
export function compare(pinned, now) {
  byId("comparison").hidden = byId("versus").hidden = !pinned;
  if (!pinned) return;
  const ratio = (a, b) => (a ? `${signed(100 * (b / a - 1))}%` : "–");
  const [then, present] = [pinned, now].map(({answer}) => answer.amounts[0].value);
  byId("change").textContent = `Goodput is ${ratio(then, present)} against the pinned state.`;
  const [before, after] = [pinned, now].map(({form}) => settings(form));
  const inputs = [...new Set([...before.keys(), ...after.keys()])]
    .map((key) => [(after.get(key) ?? before.get(key)).label, ...[before, after].map((s) => s.get(key)?.text || "–")])
    .filter(([, was, is]) => was !== is);
  const figures = (list, change) => {
    const [was, is] = [pinned, now].map(({answer}) => new Map(answer[list].map((f) => [f.name, f])));
    return [...new Set([...was.keys(), ...is.keys()])].map((name) => {
      const [a, b] = [was.get(name), is.get(name)];
      return [name, a?.text ?? "–", b?.text ?? "–", a && b ? change(a.value, b.value) : "–"];
    });
  };
  byId("differences").replaceChildren(
    table({header: ["", "Pinned", "Now"], rows: [...inputs, ["Design", pinned.answer.design, now.answer.design]]}),
    table({
      header: ["", "Pinned", "Now", "Change"],
      numeric: [false, true, true, true],
      rows: [
        ...figures("amounts", ratio),
        ...figures("shares", (a, b) => `${signed(100 * (b - a))} points`),
      ],
    }),
  );
}

/** Paper cannot unfold the form, so it gets a list of every input that has a value. */
export function listInputs({form}) {
  const given = fields(form).filter(({key, text}) => text && !key.endsWith("]"));
  const items = given.map(({key, text, guessed}) => make("li", {}, `${key} = ${text}${guessed ? " (placeholder)" : ""}`));
  byId("printed-inputs").replaceChildren(make("h2", {}, "Inputs"), make("ul", {}, ...items));
}

const signed = (number) =>
  number.toLocaleString("en", {minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero"});

function settings(form) {
  const switches = form.switches.map(({name, label, on}) => [`switch ${name}`, {label, text: on ? "on" : "off"}]);
  const isNested = (key) => key.split(".").length > 2 || key.includes("].");
  const typed = fields(form).map(({key, label, text}) => [key, {label: isNested(key) ? key : label, text}]);
  return new Map([...switches, ...typed]);
}
