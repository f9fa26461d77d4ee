// The drawings of monge compare.

const SIDES = [
  { name: "A", color: "#1f63a8" },
  { name: "B", color: "#b8292f" },
];

const MILLISECONDS_A_DAY = 864e5;

// The axis of a channel. An index past the last channel stands for the witness.
function channelAxis(index) {
  const title = clipped(data.channels[index] ?? "witness", 50);
  if (data.kinds[index] === "category") return namedAxis(title, data.levels[index]);
  return axis(title, data.kinds[index] === "date" ? { type: "date" } : {});
}

function onAxis(index, value) {
  return value !== null && data.kinds[index] === "date" ? value * MILLISECONDS_A_DAY : value;
}

function drawScatters(across, up) {
  // Interleaved, so that neither sample covers the other.
  const points = data.rows
    .flatMap((rows, side) => rows.map((row, i) => ({ row, side, score: data.scores[side][i], turn: i / rows.length })))
    .sort((first, second) => first.turn - second.turn);
  // Rows of one category are spread out, differently along the two axes.
  const spread = (index, i) => (data.kinds[index] === "category" ? 0.6 * (((i * (index === up ? 0.7549 : 0.5698)) % 1) - 0.5) : 0);
  const values = (index) =>
    points.map(({ row, score }, i) => (index < row.length ? (onAxis(index, row[index]) ?? NaN) + spread(index, i) : score));
  const text = points.map(({ side, score }) => `${SIDES[side].name}, witness ${score.toPrecision(2)}`);
  const scores = points.map(({ score }) => score);
  const reach = largest(scores.map(Math.abs)) || 1;
  const draw = (id, marker, key) =>
    plot(id, [dots(values(across), values(up), text, { size: points.length > 600 ? 4 : 7, ...marker })], {
      xaxis: channelAxis(across),
      yaxis: channelAxis(up),
      meta: { key },
    });
  return Promise.all([
    draw("by-sample", { color: points.map(({ side }) => SIDES[side].color), opacity: 0.55 }, SIDES),
    draw("by-witness", {
      color: scores,
      colorscale: [[0, SIDES[1].color], [0.5, "#dfe2e6"], [1, SIDES[0].color]],
      cmin: -reach,
      cmax: reach,
      colorbar: { ...BAR, title: { text: "witness", side: "right" } },
    }),
  ]);
}

function drawHistogram(id, { edges, shares }, index) {
  const steps = (color, heights) => ({
    type: "scatter",
    mode: "lines",
    x: edges.map((edge) => onAxis(index, edge)),
    y: [...heights, heights.at(-1)],
    line: { shape: "hv", color, width: 1.5 },
    fill: "tozeroy",
    fillcolor: `${color}26`,
  });
  const bars = (color, heights) => ({ type: "bar", x: range(heights.length), y: heights, marker: { color } });
  const shape = data.kinds[index] === "category" ? bars : steps;
  const traces = SIDES.map(({ name, color }, side) => ({ name, ...shape(color, shares[side]) }));
  return plot(id, traces, { xaxis: channelAxis(index), yaxis: axis("share of rows", { tickformat: ".0%" }), showlegend: true });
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
  const rows = [...byId("channels").rows].slice(1);
  rows.forEach((row, index) =>
    row.querySelector("button").addEventListener("click", () => {
      channel.selectedIndex = index;
      channel.dispatchEvent(new Event("input"));
    }),
  );
  return Promise.all([
    follow([across, up], () => drawScatters(across.selectedIndex, up.selectedIndex)),
    follow([channel], () => {
      const index = channel.selectedIndex;
      rows.forEach((row, i) => row.classList.toggle("chosen", i === index));
      return drawHistogram("marginal", data.histograms[index], index);
    }),
    drawHistogram("witness", data.witness, data.channels.length),
    drawTraining(),
  ]);
}
