// The data, and what all drawings share.

const data = JSON.parse(document.getElementById("data").textContent);
const { summary } = data;
const byId = (id) => document.getElementById(id);
const range = (count) => [...Array(count).keys()];
const column = (rows, index) => rows.map((row) => row[index]);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const total = (values) => values.reduce((a, b) => a + b, 0);
const percent = (share) => `${Math.round(100 * share + 1e-9)}%`;
const isNarrow = matchMedia("screen and (max-width: 640px)").matches;
const isTouched = matchMedia("(pointer: coarse)").matches;
const BAR = { thickness: 12, outlinewidth: 0 };

// Plotly reads tags and entities in its labels, so every user's text passes through this.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Long names lose their middle, since many differ only at the end.
function clipped(text, most = isNarrow ? 16 : 28) {
  const letters = [...text];
  const tail = Math.floor(most / 3);
  return plain(letters.length > most ? [...letters.slice(0, most - tail - 1), "…", ...letters.slice(-tail)].join("") : text);
}

const INK = "#1d2733";
const ACCENT = "#1f63a8";
const ALERT = "#d1571c";
const GREY = "#aab3be";
const COLORS = [ACCENT, "#e8871e", "#2a9d6f", "#c8384b", "#8a63b8", "#8c5a3c", "#e07bb5", "#2fb3c9", "#a3a325", "#38424d"];
const MARKERS = [["circle", "●"], ["diamond", "◆"], ["square", "■"], ["triangle-up", "▲"], ["triangle-down", "▼"]];
const WARM = [[0, "#e6e9ed"], [0.35, "#f6cf8a"], [0.7, "#e0702b"], [1, "#8e1b23"]];
const DIVERGING = [[0, ACCENT], [0.5, "#f8f8f8"], [1, "#b8292f"]];

function styleOf(code) {
  if (code < 0) return { color: GREY, symbol: "circle-open", glyph: "○" };
  const [symbol, glyph] = MARKERS[Math.floor(code / COLORS.length) % MARKERS.length];
  return { color: COLORS[code % COLORS.length], symbol, glyph };
}

function element(tag, text = "", ...children) {
  const node = document.createElement(tag);
  node.append(text, ...children);
  return node;
}

function button(content, act) {
  const node = element("button", content);
  node.addEventListener("click", act);
  return node;
}

// Scrolls a row's own table to it, and leaves the page where it is.
function revealRow(row) {
  const box = row.closest(".scroll");
  const offset = row.getBoundingClientRect().top - box.getBoundingClientRect().top;
  if (offset < row.offsetHeight || offset > box.clientHeight - row.offsetHeight) box.scrollTop += offset - box.clientHeight / 2;
}

function fillSelect(id, names, chosen = 0) {
  const select = byId(id);
  select.append(...names.map((name) => element("option", name)));
  select.selectedIndex = Math.min(chosen, names.length - 1);
  return select;
}

// Two selects of the same names. Giving one the other's name swaps them, or nothing would be left to compare.
function fillPair(prefix, names, pair) {
  const selects = ["from", "to"].map((end, i) => fillSelect(`${prefix}-${end}`, names, pair[i]));
  let before = column(selects, "selectedIndex");
  for (const select of selects) {
    select.addEventListener("input", () => {
      if (selects[0].selectedIndex === selects[1].selectedIndex) [selects[1].selectedIndex, selects[0].selectedIndex] = before;
      before = column(selects, "selectedIndex");
    });
  }
  return selects;
}

// Draw now, and again whenever one of the controls changes.
function follow(controls, draw) {
  for (const control of controls) control?.addEventListener("input", () => draw());
  return draw();
}

function axis(title, more = {}) {
  const lines = { gridcolor: "#edf0f3", zerolinecolor: "#d5dbe2" };
  return { title: { text: title, standoff: 8 }, automargin: true, ...lines, ...more };
}

// Names sit on numbered ticks, or Plotly would read a label such as 007 as a number.
function namedAxis(title, names, more = {}) {
  const ticks = { tickvals: range(names.length), ticktext: names.map((name) => clipped(name)) };
  // Slanted names reach past the edge, where Plotly would drop the last one.
  return axis(title, { ...ticks, autotickangles: [0, -90], showgrid: false, zeroline: false, ...more });
}

function guide(x0, y0, x1, y1, more = {}) {
  return { type: "line", layer: "between", x0, y0, x1, y1, line: { color: GREY, width: 1.5, dash: "dash" }, ...more };
}

function dots(x, y, text, marker = {}) {
  const look = { color: ACCENT, size: x.length > 300 ? 6 : 8, opacity: 0.85, ...marker };
  return { type: "scatter", mode: "markers", x, y, text, hoverinfo: "text", marker: look };
}

// Empty traces that put some marks into a plot's own legend.
const keyTraces = (key) => key.map(({ name, color, symbol }) => ({ ...dots([null], [null], [], { color, symbol, opacity: 1 }), name: clipped(name, 40) }));

// Separate strokes in one trace.
function strokes(xs, ys, color = GREY) {
  const joined = (parts) => parts.flatMap((part) => [...part, null]);
  return { type: "scatter", mode: "lines", x: joined(xs), y: joined(ys), hoverinfo: "skip", line: { color, width: 1 } };
}

// Plotly cannot lay a plot out again while it is printed, but with a view box it scales to the paper.
function makeScalable(graph) {
  graph.style.setProperty("--drawn-width", `${graph.querySelector(".main-svg").getAttribute("width")}px`);
  for (const layer of graph.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
}

// A grid with a named row or column for each item is given room for the names, and scrolls if need be.
function makeRoom(id, columns, rows, margin = 150) {
  Object.assign(byId(id).style, { minWidth: `${margin + 14 * columns}px`, minHeight: rows ? `${margin + 14 * rows}px` : "" });
}

// Pixels for the longest of some names on an axis, and for its title.
const marginFor = (names, most) => 50 + 7 * largest(names.map((name) => clipped(name, most).length));

async function plot(id, traces, layout) {
  // A swipe must scroll the page.
  const zooms = !isNarrow && !isTouched;
  const shared = {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    margin: { l: 10, r: 10, t: 24, b: 10 },
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { align: "left" },
    dragmode: zooms && "zoom",
  };
  const config = { responsive: true, displaylogo: false, showSendToCloud: false, displayModeBar: zooms && "hover", modeBarButtons: [["resetScale2d"]] };
  const graph = byId(id);
  const isNew = !graph.data;
  await Plotly.react(graph, traces, { ...shared, ...layout }, config);
  if (isNew) {
    const [box, buttons] = [graph.closest(".scroll") ?? graph, saveButtons((format) => savePlot(graph, format))];
    buttons.classList.toggle("cut", graph.offsetWidth > box.offsetWidth);
    box.after(buttons);
    graph.on("plotly_afterplot", () => makeScalable(graph));
  }
  makeScalable(graph);
  return graph;
}
