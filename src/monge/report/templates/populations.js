// Populations of cells: the list, each sample's value, the map, the heat map and the channels.

const populations = data.sections.populations;
const SURE = 0.05;
const digits = (value, count = 2) => (value === null ? "" : String(Number(value.toPrecision(count))));
const shareText = (share) => `${digits(100 * share)}%`;
const qText = (q) => (q !== null && q < 0.001 ? q.toExponential(1) : digits(q));

function populationName(node) {
  const name = populations.names[node];
  return populations.isNamed ? name : `${name}: ${populations.descriptions[node]}`;
}

function choosePopulation(node) {
  const select = byId("population");
  select.selectedIndex = populations.order.indexOf(node);
  select.dispatchEvent(new Event("input"));
}

function listPopulations() {
  const { order, sets, shares, tests } = populations;
  const shown = sets.slice(0, 6);
  const titles = ["Population", ...shown.map((set) => data.sets.names[set]), ...(tests ? ["Effect", "95% interval", "q"] : [])];
  const rows = order.map((node) => {
    const isTested = tests && tests.q[node] !== null;
    const test = isTested ? [digits(tests.effect[node]), `${digits(tests.low[node])} to ${digits(tests.high[node])}`, qText(tests.q[node])] : [];
    const link = Object.assign(button(populationName(node), () => choosePopulation(node)), { className: "link" });
    const cells = [link, ...shown.map((set) => shareText(shares[set][node])), ...test];
    return element("tr", "", ...cells.map((cell) => element("td", cell)));
  });
  byId("population-table").append(element("tr", "", ...titles.map((title) => element("th", title))), ...rows);
}

function markPopulation(index) {
  const rows = [...byId("population-table").rows].slice(1);
  rows.forEach((row, i) => row.classList.toggle("chosen", i === index));
  revealRow(rows[index]);
}

// A share of the sample's cells, or with a marker, its mean in the population.
function sampleValues(node, marker) {
  const { counts, sums } = populations.samples;
  const members = populations.members[node];
  return counts.map((own, sample) => {
    const count = total(members.map((finest) => own[finest]));
    if (marker < 0) return (100 * count) / total(own);
    return count ? total(members.map((finest) => sums[sample][finest][marker])) / count : null;
  });
}

function drawSampleValues(node, marker) {
  const { sets, samples, markers, tests } = populations;
  const values = sampleValues(node, marker);
  const shown = range(values.length).filter((i) => samples.codes[i] >= 0 && values[i] !== null);
  const spread = (i) => (((samples.pairs[i] < 0 ? i : samples.pairs[i]) * 0.618) % 1) * 0.3 - 0.15;
  const place = (i) => sets.indexOf(samples.codes[i]) + spread(i);
  const paired = shown.filter((i) => samples.pairs[i] >= 0).sort((a, b) => place(a) - place(b));
  const pairs = [...new Set(paired.map((i) => samples.pairs[i]))].map((pair) => paired.filter((i) => samples.pairs[i] === pair));
  const traces = [
    strokes(pairs.map((pair) => pair.map(place)), pairs.map((pair) => pair.map((i) => values[i]))),
    dots(shown.map(place), shown.map((i) => values[i]), shown.map((i) => `${plain(samples.names[i])}: ${digits(values[i], 3)}`), {
      color: shown.map((i) => styleOf(samples.codes[i]).color),
    }),
  ];
  const q = tests && (marker < 0 ? tests.q[node] : tests.shiftQ[node][marker]);
  traces[1].customdata = shown.map((i) => samples.names[i]);
  return plotClouds("population-samples", traces, {
    title: { text: `${clipped(populationName(node), 38)}${q === null ? "" : `, q = ${qText(q)}`}`, font: { size: 12 } },
    xaxis: namedAxis("", sets.map((set) => data.sets.names[set]), { range: [-0.5, sets.length - 0.5] }),
    yaxis: marker < 0 ? axis("% of the sample's cells", { rangemode: "tozero" }) : axis(`mean ${clipped(markers[marker])}`),
  });
}

function cellColours(choice) {
  const { cells, tests, markers, ranges } = populations;
  const marker = choice - (tests ? 1 : 0);
  if (marker >= 0) {
    const [cmin, cmax] = ranges[marker];
    return { color: cells.values[marker], colorscale: WARM, cmin, cmax, colorbar: { ...BAR, title: { text: clipped(markers[marker]), side: "right" } } };
  }
  const colorscale = [DIVERGING[0], [0.5, "#dfe3e8"], DIVERGING[2]];
  const colorbar = { ...BAR, title: { text: "effect (log₂ ratio of shares)", side: "right" } };
  return { color: cells.labels.map((label) => tests.scores[label]), colorscale, cmid: 0, colorbar };
}

function drawCellMap(node, colour, across, up) {
  const { cells, markers, members } = populations;
  const [x, y] = [across, up].map((choice, side) => (choice ? cells.values[choice - 1] : cells.places[side]));
  const scale = (choice) => (choice ? axis(clipped(markers[choice - 1])) : { visible: false });
  const inside = new Set(members[node]);
  const chosen = range(x.length).filter((i) => inside.has(cells.labels[i]));
  const rings = dots(chosen.map((i) => x[i]), chosen.map((i) => y[i]), null, { symbol: "circle-open", color: INK, size: 6, line: { width: 0.5 } });
  const all = dots(x, y, cells.labels.map((label) => plain(populationName(label))), { size: 4.5, opacity: 1, ...cellColours(colour) });
  const key = [{ name: populationName(node), color: INK, symbol: "circle-open" }];
  return plot("cell-map", [all, { ...rings, hoverinfo: "skip" }], { xaxis: scale(across), yaxis: scale(up), meta: { key } });
}

function drawPopulationHeat(showsShifts) {
  const { rows, markers, medians, center, spreads, masses, tests } = populations;
  const values = (node) => (showsShifts ? tests.shift[node] : medians[node].map((median, k) => (median - center[k]) / (spreads[k] || 1)));
  const star = (q) => (q !== null && q < SURE ? "*" : "");
  const detail = (node, k) => (showsShifts ? `shift ${digits(tests.shift[node][k])}, q = ${qText(tests.shiftQ[node][k])}` : `median ${medians[node][k]}`);
  const heat = {
    type: "heatmap",
    z: rows.map(values),
    text: rows.map((node) => markers.map((_, k) => (showsShifts ? star(tests.shiftQ[node][k]) : ""))),
    texttemplate: showsShifts ? "%{text}" : "",
    hovertext: rows.map((node) => markers.map((marker, k) => `${plain(populationName(node))}<br>${plain(marker)}: ${detail(node, k)}`)),
    hoverinfo: "text",
    hoverongaps: false,
    colorscale: DIVERGING,
    ...(showsShifts ? { zmid: 0 } : { zmin: -3, zmax: 3 }),
    xgap: 1,
    ygap: 1,
    colorbar: { ...BAR, len: 200, lenmode: "pixels", title: { text: showsShifts ? "shift" : "median (SD)", side: "right" } },
  };
  const bars = {
    type: "bar",
    orientation: "h",
    xaxis: "x2",
    x: rows.map((node) => masses[node]),
    text: rows.map((node) => shareText(masses[node]) + (tests && star(tests.q[node]) ? (tests.effect[node] > 0 ? " ▲*" : " ▼*") : "")),
    textposition: "outside",
    cliponaxis: false,
    hoverinfo: "none",
    marker: { color: GREY },
  };
  const [names, most] = [rows.map(populationName), isNarrow ? 20 : 48];
  const ticktext = names.map((name) => clipped(name, most));
  makeRoom("population-heat", 1.25 * markers.length, 0, 40 + marginFor(names, most));
  return plot("population-heat", [heat, bars], {
    height: 130 + 20 * rows.length,
    xaxis: namedAxis("", markers, { domain: [0, 0.8], tickangle: -90 }),
    xaxis2: { domain: [0.81, 1], visible: false, range: [0, 1.9 * largest(bars.x)] },
    yaxis: namedAxis("", rows.map(String), { ticktext, range: [rows.length - 0.5, -0.5] }),
  });
}

function drawChannelHistograms() {
  const { markers, ranges, densities, sets } = populations;
  const count = Math.min(markers.length, 60);
  const columns = Math.min(count, Math.max(2, Math.floor(byId("channel-histograms").clientWidth / 135)));
  const rows = Math.ceil(count / columns);
  const layout = { height: 60 + 105 * rows, grid: { rows, columns, pattern: "independent", ygap: 0.5 }, showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" } };
  const traces = range(count).flatMap((k) => {
    const suffix = k ? k + 1 : "";
    layout[`xaxis${suffix}`] = axis(clipped(markers[k], 16), { nticks: 4, showgrid: false, fixedrange: true });
    layout[`xaxis${suffix}`].title.standoff = 0;
    layout[`yaxis${suffix}`] = { visible: false, fixedrange: true };
    const [low, high] = ranges[k];
    return sets.slice(0, COLORS.length).map((set) => {
      const y = densities[set][k].map(Math.sqrt);
      const dx = (high - low) / y.length;
      const line = { color: styleOf(set).color, width: 1.3 };
      return { mode: "lines", x0: low + dx / 2, dx, y, line, xaxis: `x${suffix}`, yaxis: `y${suffix}`, name: clipped(data.sets.names[set]), legendgroup: String(set), showlegend: !k, hoverinfo: "skip" };
    });
  });
  return plot("channel-histograms", traces, layout);
}

async function drawPopulations() {
  const { order, markers, tests, samples, cells, rows } = populations;
  listPopulations();
  const chosen = fillSelect("population", order.map(populationName));
  const value = fillSelect("population-value", ["share of cells", ...(samples.sums ? markers : [])]);
  const colour = fillSelect("cell-colour", [...(tests ? ["effect"] : []), ...markers]);
  const [across, up] = ["cell-x", "cell-y"].map((id) => fillSelect(id, ["map", ...markers]));
  const heat = byId("heat-value") && fillSelect("heat-value", ["medians", "shifts"]);
  const node = () => order[chosen.selectedIndex];
  await Promise.all([
    follow([chosen], () => markPopulation(chosen.selectedIndex)),
    follow([chosen, value], () => drawSampleValues(node(), value.selectedIndex - 1)),
    follow([chosen, colour, across, up], () => drawCellMap(node(), colour.selectedIndex, across.selectedIndex, up.selectedIndex)),
    follow([heat], () => drawPopulationHeat(heat?.selectedIndex === 1)),
    drawChannelHistograms(),
  ]);
  byId("cell-map").on("plotly_click", ({ points }) => choosePopulation(cells.labels[points[0].pointIndex]));
  byId("population-heat").on("plotly_click", ({ points }) => choosePopulation(rows[points[0].y]));
}
