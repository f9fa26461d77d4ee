// The drawings of monge compare.

const SIDES = [
  { name: "A", color: "#1f63a8" },
  { name: "B", color: "#b8292f" },
];

function drawScatters(across, up) {
  // Interleaved, so that neither sample covers the other.
  const points = data.rows
    .flatMap((rows, side) => rows.map((row, i) => ({ row, side, score: data.scores[side][i], turn: i / rows.length })))
    .sort((first, second) => first.turn - second.turn);
  const names = [...data.channels, "witness"];
  const values = (index) => points.map(({ row, score }) => (index < row.length ? row[index] : score));
  const text = points.map(({ side, score }) => `${SIDES[side].name}, witness ${score.toPrecision(2)}`);
  const scores = points.map(({ score }) => score);
  const reach = largest(scores.map(Math.abs)) || 1;
  const draw = (id, marker) =>
    plot(id, [dots(values(across), values(up), text, { size: points.length > 600 ? 4 : 7, ...marker })], {
      xaxis: axis(clipped(names[across], 50)),
      yaxis: axis(clipped(names[up], 50)),
    });
  return Promise.all([
    draw("by-sample", { color: points.map(({ side }) => SIDES[side].color), opacity: 0.55 }),
    draw("by-witness", {
      color: scores,
      colorscale: [[0, SIDES[1].color], [0.5, "#dfe2e6"], [1, SIDES[0].color]],
      cmin: -reach,
      cmax: reach,
      colorbar: { ...BAR },
    }),
  ]);
}

function drawHistogram(id, { edges, shares }, title) {
  const traces = SIDES.map(({ name, color }, side) => ({
    type: "scatter",
    mode: "lines",
    name,
    x: edges,
    y: [...shares[side], shares[side].at(-1)],
    line: { shape: "hv", color, width: 1.5 },
    fill: "tozeroy",
    fillcolor: `${color}26`,
  }));
  return plot(id, traces, { xaxis: axis(title), yaxis: axis("share of rows", { tickformat: ".0%" }), showlegend: true });
}

function drawTraining() {
  const curve = { type: "scatter", mode: "lines+markers", x: data.times, y: data.statistics, line: { color: "#38424d" } };
  const time = summary.method === "ntk" ? axis("time of gradient flow", { type: "log" }) : axis("steps");
  return plot("training", [curve], { xaxis: time, yaxis: axis("standard deviations", { rangemode: "tozero" }) });
}

function drawComparison() {
  const across = fillSelect("across", [...data.channels, "witness"]);
  const up = fillSelect("up", [...data.channels, "witness"], 1);
  const channel = fillSelect("channel", data.channels);
  return Promise.all([
    follow([across, up], () => drawScatters(across.selectedIndex, up.selectedIndex)),
    follow([channel], () => {
      const index = channel.selectedIndex;
      return drawHistogram("marginal", data.histograms[index], clipped(data.channels[index], 50));
    }),
    drawHistogram("witness", data.witness, "witness"),
    drawTraining(),
  ]);
}
