"use strict";
(() => {
  const { x, y, stages } = JSON.parse(document.getElementById("cells").textContent);
  const tabs = [...document.querySelectorAll('[role="tab"]')];
  const panels = [...document.querySelectorAll('[role="tabpanel"]')];
  const lastColumn = x.values.length - 1;
  const lastRow = y.values.length - 1;
  const moves = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
  const within = (value, last) => Math.max(0, Math.min(last, Math.round(value)));
  let column = x.own;
  let row = y.own;

  // Leads are in hundredths of a percent, and 1e10 stands for no rival.
  function verdict(stage, cell) {
    if (stage.winner[cell] < 0) return "Nothing can run here.";
    const spares = stage.reserved[cell];
    const lead = stage.lead[cell] >= 1e10 ? "no rival" : `lead ${(stage.lead[cell] / 100).toFixed(2)}%`;
    const goodput = stage.goodput[cell].toLocaleString("en-US");
    return `${stage.names[stage.winner[cell]]} wins with ${spares} spare block${spares === 1 ? "" : "s"}: ` +
      `goodput ${goodput} GPUs, ${lead}`;
  }

  function moveTo(toColumn, toRow) {
    column = within(toColumn, lastColumn);
    row = within(toRow, lastRow);
    panels.forEach((panel, index) => {
      const readout = panel.querySelector(".readout");
      const place = `${x.name} ${x.texts[column]}, ${y.name} ${y.texts[row]}`;
      readout.textContent = `${place}\n${verdict(stages[index], row * x.values.length + column)}`;
      Object.assign(readout.dataset, { x: x.values[column], y: y.values[row] });
      Object.assign(panel.querySelector(".cells i").style, {
        left: `${(100 * column) / lastColumn}%`,
        top: `${100 - (100 * row) / lastRow}%`,
      });
    });
  }

  function select(chosen) {
    tabs.forEach((tab, index) => {
      tab.setAttribute("aria-selected", index === chosen);
      tab.tabIndex = index === chosen ? 0 : -1;
      panels[index].classList.toggle("inactive", index !== chosen);
    });
  }

  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => select(index));
    tab.addEventListener("keydown", (event) => {
      const step = moves[event.key]?.[0];
      if (!step) return;
      const next = (index + step + tabs.length) % tabs.length;
      select(next);
      tabs[next].focus();
    });
  });

  for (const cells of document.querySelectorAll(".cells")) {
    const follow = (event) => {
      const box = cells.getBoundingClientRect();
      moveTo(((event.clientX - box.left) / box.width) * lastColumn, ((box.bottom - event.clientY) / box.height) * lastRow);
    };
    cells.addEventListener("pointermove", follow);
    cells.addEventListener("pointerdown", follow);
    cells.addEventListener("keydown", (event) => {
      const move = moves[event.key];
      if (!move) return;
      event.preventDefault();
      const stride = event.shiftKey ? 10 : 1;
      moveTo(column + stride * move[0], row + stride * move[1]);
    });
  }

  select(tabs.length - 1);
  moveTo(column, row);
})();
