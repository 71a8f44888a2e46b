"use strict";

// MathML never wraps, so the style sheet shrinks a formula that is wider than the page.
for (const fold of document.querySelectorAll("details:has(math)")) {
  fold.addEventListener("toggle", () => {
    for (const formula of fold.open ? fold.querySelectorAll("math") : []) {
      const size = parseFloat(getComputedStyle(formula).fontSize);
      formula.style.setProperty("--ems", formula.getBoundingClientRect().width / size);
    }
  });
}

function setUpTabs(tabs) {
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).classList.toggle("inactive", tab !== chosen);
    }
  };
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => select(tab));
    tab.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const next = tabs.at((index + step) % tabs.length);
      select(next);
      next.focus();
    });
  });
  select(tabs.at(-1));
}

// The two menus hold the point. It moves only on a click, a tap or a key, and never with a scroll.
function setUpMaps({ axes, readouts }) {
  const menus = [...document.querySelectorAll("#point select")];
  const moves = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

  const show = () => {
    const [column, row] = menus.map((menu) => menu.selectedIndex);
    for (const [id, sentences] of Object.entries(readouts)) {
      const panel = document.getElementById(id);
      const readout = panel.querySelector(".readout");
      readout.textContent = sentences[row * axes[0].values.length + column];
      Object.assign(readout.dataset, { x: axes[0].values[column], y: axes[1].values[row] });
      Object.assign(panel.querySelector(".cells i").style, {
        left: `${100 * axes[0].places[column]}%`,
        top: `${100 - 100 * axes[1].places[row]}%`,
      });
    }
  };
  const moveTo = (indices) => {
    menus.forEach((menu, n) => (menu.selectedIndex = Math.max(0, Math.min(menu.length - 1, indices[n]))));
    show();
  };
  const nearest = (axis, place) => {
    const distances = axis.places.map((own) => Math.abs(own - place));
    return distances.indexOf(Math.min(...distances));
  };

  for (const menu of menus) menu.addEventListener("change", show);
  for (const cells of document.querySelectorAll(".cells")) {
    cells.addEventListener("click", (event) => {
      const box = cells.getBoundingClientRect();
      const places = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
      moveTo(axes.map((axis, n) => nearest(axis, places[n])));
    });
    cells.addEventListener("keydown", (event) => {
      if (!moves[event.key]) return;
      event.preventDefault();
      moveTo(menus.map((menu, n) => menu.selectedIndex + moves[event.key][n]));
    });
  }
  show();
}

setUpTabs([...document.querySelectorAll('[role="tab"]')]);
const data = document.getElementById("cells");
if (data) setUpMaps(JSON.parse(data.textContent));
