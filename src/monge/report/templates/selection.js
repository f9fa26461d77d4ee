// The one chosen cloud, which the plots, the tables and the shapes all follow.

const selection = { name: null, followers: [] };
const rowOf = new Map(data.names.map((name, row) => [name, row]));

function chooseCloud(name) {
  if (name === selection.name) return;
  selection.name = name;
  for (const follower of selection.followers) follower();
}

function followSelection(draw) {
  selection.followers.push(draw);
  return draw();
}

const cloudButton = (name) => Object.assign(element("button", name), { className: "specimen" });

// The trace of dots whose `customdata` are the clouds' names.
const cloudsIn = (traces) => traces.find(({ customdata }) => customdata);

function ringOf({ x, y, customdata }) {
  const at = customdata.indexOf(selection.name);
  if (at < 0) return [];
  const side = 2 * x[at] > smallest(x) + largest(x) ? "left" : "right";
  const ring = dots([x[at]], [y[at]], [clipped(selection.name, 40)], { symbol: "circle-open", color: INK, size: 18, opacity: 1, line: { width: 2 } });
  return [{ ...ring, mode: "markers+text", textposition: `top ${side}`, textfont: { weight: 700, shadow: "auto" }, cliponaxis: false, hoverinfo: "skip", showlegend: false }];
}

// A click chooses a dot, and the arrow keys walk through them from left to right.
function makeChoosable(graph) {
  graph.tabIndex = 0;
  graph.setAttribute("role", "group");
  graph.setAttribute("aria-label", `${titleOf(graph)}. The arrow keys choose a cloud.`);
  graph.on("plotly_click", ({ points: [{ customdata: name }] }) => name && chooseCloud(name));
  graph.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const { x, customdata } = cloudsIn(graph.data);
    const names = range(x.length).sort((a, b) => x[a] - x[b]).map((i) => customdata[i]);
    const at = names.indexOf(selection.name);
    chooseCloud(names.at(at < 0 ? Math.min(step, 0) : (at + step) % names.length));
  });
}

const latestPlots = new Map();

// Like `plot`, with the chosen cloud ringed and named.
async function plotClouds(id, traces, layout) {
  const isNew = !latestPlots.has(id);
  // A zoom lasts until the axes show something else.
  const uirevision = [layout.xaxis, layout.yaxis].map(({ title }) => title?.text).join();
  latestPlots.set(id, () => plot(id, [...traces, ...ringOf(cloudsIn(traces))], { ...layout, uirevision }));
  if (isNew) makeChoosable(await followSelection(() => latestPlots.get(id)()));
  else await latestPlots.get(id)();
}

// Clouds that a warning names become buttons. Outside quotes, a bare word or number is more likely prose.
function linkNames(item) {
  const text = item.textContent;
  const named = data.names.filter((name) => text.includes(/^(\p{L}+|[\d.,]+)$/u.test(name) ? `'${name}'` : name)).sort((a, b) => b.length - a.length);
  if (!named.length) return;
  const choices = named.map((name) => name.replace(/[^\w\s]/g, "\\$&")).join("|");
  const parts = text.split(new RegExp(`(?<=^|\\s)['"]?(${choices})['"]?(?=[.,;:]?(?:\\s|$))`));
  item.replaceChildren(...parts.map((part, i) => (i % 2 ? cloudButton(part) : part)));
}

function factsOf(name) {
  const row = rowOf.get(name);
  if (row === undefined) return ["not among the clouds that are plotted"];
  const guess = data.scored?.predicted[data.scored.rows.indexOf(row)];
  const predicted = summary.classes ? summary.classes[guess] : guess?.toPrecision(3);
  const doubtful = summary.diagnostics.doubtful_poses.includes(name);
  return [data.labels[row], predicted && `predicted ${predicted}`, data.clusters.names[data.clusters.codes[row]], doubtful && "doubtful pose"].filter(Boolean);
}

function showSelection() {
  const { name } = selection;
  byId("chosen").hidden = name === null;
  byId("chosen-facts").replaceChildren(...(name === null ? [] : [element("b", name), `: ${factsOf(name).join(", ")}`]));
  for (const link of document.querySelectorAll("button.specimen")) {
    const isChosen = link.textContent === name;
    link.ariaPressed = isChosen;
    const row = link.closest(".scroll.low tr");
    row?.classList.toggle("chosen", isChosen);
    if (row && isChosen) revealRow(row);
  }
}

function startSelection() {
  const search = byId("search");
  byId("search-names").append(...data.names.map((value, row) => Object.assign(element("option"), { value, label: data.labels[row] })));
  search.addEventListener("input", () => {
    const text = search.value.trim().toLowerCase();
    const found = rowOf.has(search.value) ? search.value : data.names.find((name) => text && name.toLowerCase().includes(text));
    chooseCloud(found ?? null);
    byId("not-found").hidden = Boolean(found || !text);
  });
  selection.followers.push(() => {
    if (document.activeElement !== search) search.value = "";
    byId("not-found").hidden = true;
  });
  const reveal = () => (byId("specimen") ?? byId("pca-chart")).scrollIntoView({ block: "center" });
  search.addEventListener("keydown", ({ key }) => key === "Enter" && selection.name !== null && reveal());
  byId("chosen-show").addEventListener("click", reveal);
  byId("chosen-clear").addEventListener("click", () => chooseCloud(null));
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("button.specimen")) return;
    chooseCloud(target.textContent);
    // A table is for going through, so it stays in sight.
    if (!target.closest("table")) reveal();
  });
  for (const row of document.querySelectorAll(".scroll.low tr:has(.specimen)")) {
    row.addEventListener("click", () => chooseCloud(row.querySelector(".specimen").textContent));
  }
  document.querySelectorAll(".warnings li:not(:has(a))").forEach(linkNames);
  followSelection(showSelection);
}
