// The drawings of monge faults.

const [EAST, NORTH, UP] = data.positions;
const KM_PER_DEGREE = 111.2;
const colorOf = (fault) => (fault ? COLORS[(fault - 1) % COLORS.length] : "#cdd3da");

const nameOf = (fault) => (fault ? `fault ${fault}` : "on no fault");
// More dots than these are slow as SVG.
const MOST_VECTOR_DOTS = 4000;
const traceType = (count) => (count > MOST_VECTOR_DOTS ? "scattergl" : "scatter");
const withUnit = (title, unit = summary.unit) => (unit ? `${title}, ${unit}` : title);
let chosenFault = 1;

function events(rows, x, y, type, marker) {
  const text = rows.map((i) => `line ${data.lines[i]}, ${nameOf(data.labels[i])}`);
  const trace = dots(rows.map(x), rows.map(y), text, { size: EAST.length > 3000 ? 3 : 5, ...marker });
  return { ...trace, type, customdata: rows.map((i) => data.labels[i]) };
}

// A number at the end of each fault in sight, the chosen and the largest first, where there is room.
function faultNumbers() {
  const { layout, clientWidth, clientHeight } = byId("map");
  const ranges = [layout.xaxis.range, layout.yaxis.range];
  const placed = [];
  for (const fault of new Set([chosenFault, ...column(summary.faults, "fault")])) {
    const end = data.traces[fault - 1]?.[1];
    const [across, up] = ranges.map(([low, high], i) => (end?.[i] - low) / (high - low));
    const isFree = placed.every((other) => Math.abs(other.across - across) * clientWidth > 30 || Math.abs(other.up - up) * clientHeight > 22);
    if (across >= 0 && across <= 1 && up >= 0 && up <= 1 && isFree) placed.push({ fault, across, up });
  }
  const annotations = placed.map(({ fault, across, up }) => {
    const look = fault === chosenFault ? { bgcolor: INK, font: { color: "white" } } : { bgcolor: "#ffffffd0", bordercolor: colorOf(fault) };
    return { xref: "paper", yref: "paper", x: across, y: up, xanchor: "center", yanchor: "bottom", yshift: 2, text: String(fault), showarrow: false, ...look };
  });
  return Plotly.relayout("map", { annotations });
}

async function drawMap(chosen) {
  const type = traceType(EAST.length);
  const byColor = Map.groupBy(range(EAST.length).sort((i, j) => data.labels[i] - data.labels[j]), (i) => colorOf(data.labels[i]));
  const traces = [...byColor].map(([color, rows]) => events(rows, (i) => EAST[i], (i) => NORTH[i], type, { color }));
  const lines = (ends, color, width) => ({ ...strokes(ends.map((pair) => column(pair, 0)), ends.map((pair) => column(pair, 1))), type, line: { color, width } });
  traces.push(lines(data.traces, INK, 1), lines(data.traces.slice(chosen - 1, chosen), "black", 4));
  const [across, up] = summary.columns.map((name) => withUnit(clipped(name, 50), summary.unit && "°"));
  await plot("map", traces, {
    xaxis: axis(across, { zeroline: false }),
    yaxis: axis(up, { zeroline: false, scaleanchor: "x", scaleratio: data.aspect }),
    uirevision: "kept",
    meta: { key: [{ name: nameOf(0), color: colorOf(0) }] },
  });
  return faultNumbers();
}

// The fitted plane seen edge on, and its dip in words.
function dipLine({ dip, depth, width }) {
  if (dip === null || depth === null) return [];
  const [across, down] = [Math.cos, Math.sin].map((part) => (width / 2) * part((dip * Math.PI) / 180));
  const line = strokes([[-across, across]], [[depth - down, depth + down]]);
  return [{ ...line, line: { color: "black", width: 2 }, name: `dip ${Math.round(dip)}°` }];
}

function drawSection(chosen) {
  const fault = summary.faults[chosen - 1];
  const [start, end] = data.traces[chosen - 1];
  const scale = summary.unit ? [KM_PER_DEGREE / data.aspect, KM_PER_DEGREE] : [1, 1];
  const angle = (fault.strike * Math.PI) / 180;
  const offset = (i, turn) =>
    (EAST[i] - (start[0] + end[0]) / 2) * scale[0] * Math.sin(angle + turn) +
    (NORTH[i] - (start[1] + end[1]) / 2) * scale[1] * Math.cos(angle + turn);
  const across = (i) => offset(i, Math.PI / 2);
  const reach = Math.max(fault.width ?? fault.length / 2, 10 * fault.thickness);
  const beside = (i) => Math.abs(offset(i, 0)) <= fault.length / 2 && Math.abs(across(i)) <= reach;
  const rows = range(EAST.length).filter((i) => UP[i] !== null);
  const shown = rows.filter((i) => data.labels[i] === chosen || beside(i));
  const rank = (label) => (label === chosen ? Infinity : label);
  const groups = [...Map.groupBy(shown, (i) => data.labels[i])].sort(([a], [b]) => rank(a) - rank(b));
  const traces = groups.map(([label, group]) => {
    // Colours repeat after ten faults, so the other faults also get another mark.
    const marker = { color: colorOf(label), ...(label && label !== chosen ? { symbol: "diamond-open", size: 5 } : {}) };
    return { ...events(group, across, (i) => -UP[i], traceType(shown.length), marker), name: nameOf(label) };
  });
  byId("section-name").textContent = `Fault ${chosen},`;
  return plot("section", [...traces, ...dipLine(fault).map((line) => ({ ...line, type: traceType(shown.length) }))], {
    xaxis: axis(withUnit("to the right of the strike")),
    yaxis: axis(withUnit("depth"), { autorange: "reversed", scaleanchor: "x" }),
    showlegend: true,
    legend: { traceorder: "reversed", itemsizing: "constant" },
  });
}

function choose(fault) {
  chosenFault = fault;
  for (const row of document.querySelectorAll("[data-fault]")) {
    const isChosen = Number(row.dataset.fault) === fault;
    row.classList.toggle("chosen", isChosen);
    row.querySelector("button").ariaPressed = isChosen;
    if (isChosen) revealRow(row);
  }
  return Promise.all([drawMap(fault), byId("section") && drawSection(fault)]);
}

async function drawFaults() {
  await choose(1);
  for (const row of document.querySelectorAll("[data-fault]")) row.addEventListener("click", () => choose(Number(row.dataset.fault)));
  for (const graph of document.querySelectorAll(".plot")) graph.on("plotly_click", ({ points: [{ customdata: fault }] }) => fault && choose(fault));
  byId("map").on("plotly_relayout", (change) => change.annotations || faultNumbers());
}
