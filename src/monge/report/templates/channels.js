// LOT's generated clouds, channel by channel: the barycentres, the sliders, and what separates the sets.

const { shapes } = data;
const setNames = data.sets.names;
const minus = (a, b) => a.map((value, i) => value - b[i]);
const moved = (points, moves, amount) => points.map((point, i) => shifted(point, moves[i], amount));
const difference = (to, from) => to.map((point, i) => minus(point, from[i]));
const channelMeans = (points) => points[0].map((_, j) => total(points.map((point, i) => shapes.weights[i] * point[j])));
const channelOrder = range(data.channels.length).sort((a, b) => shapes.channelShares[b] - shapes.channelShares[a]);

function signedHeatmap(z, more) {
  const reach = largest(z.flat().map(Math.abs)) || 1;
  return { type: "heatmap", z, zmin: -reach, zmax: reach, colorscale: DIVERGING, colorbar: { ...BAR }, ...more };
}

function drawChannelMeans() {
  const overall = channelMeans(shapes.points.mean);
  const means = shapes.points.barycenters.map(channelMeans);
  const text = means.map((row, code) => row.map((value, j) => `${plain(setNames[code])}<br>${plain(data.channels[j])}: ${value.toPrecision(3)}`));
  const colorbar = { nticks: 5, ...BAR };
  makeRoom("gallery", data.channels.length, 0, 60 + marginFor(setNames));
  byId("gallery").style.height = `${40 + marginFor(data.channels) + 24 * setNames.length}px`;
  return plot("gallery", [signedHeatmap(means.map((row) => minus(row, overall)), { text, hoverinfo: "text", xgap: 1, ygap: 1, colorbar })], {
    xaxis: namedAxis("Mean, less that of all clouds", data.channels),
    yaxis: namedAxis("", setNames, { autorange: "reversed" }),
  });
}

function drawChannels(name, start, moves, amount, limits, [across, up]) {
  const points = moved(start, moves, amount);
  const ends = limits.flatMap((limit) => moved(start, moves, limit));
  const heaviest = largest(shapes.weights);
  const padded = (values) => {
    const [low, high] = [smallest(values), largest(values)];
    return [low - 0.06 * (high - low || 1), high + 0.06 * (high - low || 1)];
  };
  const trail = (j) => start.map((point, i) => [point[j], points[i][j]]);
  const discs = dots(column(points, across), column(points, up), [], { size: shapes.weights.map((weight) => 4 + 14 * Math.sqrt(weight / heaviest)), opacity: 0.6 });
  const means = channelMeans(moves);
  const reach = 1.05 * largest(limits) * largest(means.map(Math.abs)) || 1;
  const shifts = means.map((value) => amount * value);
  const bars = { type: "bar", y: shifts, hoverinfo: "y", marker: { color: shifts.map((value) => DIVERGING[value > 0 ? 2 : 0][1]) } };
  return Promise.all([
    plot(`${name}-scene`, [strokes(trail(across), trail(up)), { ...discs, hoverinfo: "x+y" }], {
      xaxis: axis(plain(data.channels[across]), { range: padded(column(ends, across)) }),
      yaxis: axis(plain(data.channels[up]), { range: padded(column(ends, up)) }),
    }),
    plot(`${name}-bars`, [bars], { margin: { l: 10, r: 10, t: 24, b: marginFor(data.channels) - 30 }, xaxis: namedAxis("", data.channels, { tickangle: -90 }), yaxis: axis("Mean move", { range: [-reach, reach] }) }),
  ]);
}

// A cloud that a slider moves along a line. `path` gives the start and the moves.
function drawSlider(name, controls, path, describe) {
  const slider = byId(`${name}-slider`);
  const limits = [Number(slider.min), Number(slider.max)];
  const axes = ["x", "y"].map((side, i) => fillSelect(`${name}-${side}`, data.channels, channelOrder[i] ?? 0));
  makeRoom(`${name}-bars`, data.channels.length, 0, 70);
  return follow([slider, ...controls, ...axes], () => {
    const amount = Number(slider.value);
    byId(`${name}-value`).textContent = describe(amount);
    return drawChannels(name, ...path(), amount, limits, column(axes, "selectedIndex"));
  });
}

function drawBetween() {
  const [from, to] = fillPair("between", setNames, shapes.pair);
  const { barycenters } = shapes.points;
  const path = () => [barycenters[from.selectedIndex], difference(barycenters[to.selectedIndex], barycenters[from.selectedIndex])];
  const describe = (at) => ({ 0: from.value, 1: to.value })[at] ?? `${percent(at)} of the way`;
  return Promise.all([drawChannelMeans(), drawSlider("between", [from, to], path, describe)]);
}

function drawModes() {
  const select = fillSelect("mode-number", modeNames(summary.mode_shares));
  return drawSlider("mode", [select], () => [shapes.points.mean, shapes.points.modes[select.selectedIndex]], deviationText);
}

function drawChannelSeparation(moves) {
  const rows = channelOrder.slice(0, 60);
  const yaxis = namedAxis("", rows.map((j) => data.channels[j]), { range: [rows.length - 0.5, -0.5] });
  const overall = channelMeans(shapes.points.mean);
  const highest = shapes.points.mean.map((point) =>
    range(point.length).sort((a, b) => point[b] - overall[b] - point[a] + overall[a]).slice(0, 3).map((j) => plain(data.channels[j])),
  );
  const text = rows.map((j) =>
    shapes.order.map((i) => `${plain(data.channels[j])}: ${moves[i][j].toPrecision(2)}<br>in ${(100 * shapes.weights[i]).toFixed(1)}% of the mass, high in ${highest[i].join(", ")}`),
  );
  const bars = { type: "bar", orientation: "h", x: rows.map((j) => shapes.channelShares[j]), hoverinfo: "x", marker: { color: ACCENT } };
  for (const id of ["channel-chart", "separation-scene"]) byId(id).style.height = `${Math.max(260, 80 + 18 * rows.length)}px`;
  return Promise.all([
    plot("channel-chart", [bars], { xaxis: axis("Variation explained", { range: [0, 1], tickformat: ".0%" }), yaxis }),
    plot("separation-scene", [signedHeatmap(rows.map((j) => shapes.order.map((i) => moves[i][j])), { text, hoverinfo: "text" })], {
      xaxis: axis("Reference points", { showticklabels: false, ticks: "" }),
      yaxis,
    }),
  ]);
}

function drawSeparation() {
  const [from, to] = fillPair("separation", setNames, shapes.pair);
  return follow([from, to], () => {
    const [first, second] = [from, to].map((select) => shapes.points.barycenters[select.selectedIndex]);
    byId("separation-higher").textContent = to.value;
    return drawChannelSeparation(difference(second, first));
  });
}

function drawShapes() {
  return Promise.all([drawBetween(), drawModes(), drawSeparation()]);
}
