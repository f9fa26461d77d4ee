// Charts with a mark for each cloud: scores, maps, clusters and diagnostics.

const classified = summary.task === "classify";
const hoverNames = data.names.map((name, row) =>
  [name, data.labels[row], ...data.groupings.filter(({ named }) => named).map(({ names, codes }) => names[codes[row]]), data.clusters.names[data.clusters.codes[row]]]
    .filter(Boolean)
    .map(plain)
    .join("<br>"),
);

const allRows = range(data.names.length);
const missedRows = data.scored?.missed ?? [];
const MISSED = { name: "predicted wrongly", color: INK, symbol: "x-thin-open", glyph: "×" };

// A dot for each of these rows, by which its cloud can be chosen.
function cloudDots(x, y, rows, marker) {
  return { ...dots(x, y, rows.map((row) => hoverNames[row]), marker), customdata: rows.map((row) => data.names[row]) };
}

function drawScores() {
  const methods = Object.keys(data.methods);
  const { name, values: scores, intervals, texts } = data.scored.lead;
  const traces = methods.flatMap((method, y) => {
    const color = method === summary.view ? ACCENT : "#6b7785";
    const bar = { ...strokes([intervals[method]], [[y, y]]), line: { color, width: 3 } };
    return [bar, dots([scores[method]], [y], [texts[method]], { color, size: 12, opacity: 1 })];
  });
  return plot("score-chart", traces, {
    xaxis: classified ? axis(`Held-out ${name}`, { range: [0, 1.04], tickformat: ".0%" }) : axis("Held-out R²", { rangemode: "tozero" }),
    yaxis: namedAxis("", Object.values(data.methods), { range: [methods.length - 0.4, -0.6] }),
    shapes: [guide(scores.chance, -0.6, scores.chance, methods.length - 0.4)],
  });
}

function drawConfusion() {
  const { classes, confusion } = summary;
  const shares = confusion.map((row) => row.map((count) => count / total(row)));
  const cells = confusion.flatMap((row, y) => row.flatMap((count, x) => (count ? [{ x, y, count }] : [])));
  const heatmap = { type: "heatmap", z: shares, zmin: 0, zmax: 1, showscale: false, hoverinfo: "skip", colorscale: [[0, "#f5f7f9"], [1, ACCENT]] };
  const counts = {
    type: "scatter",
    mode: "text",
    x: column(cells, "x"),
    y: column(cells, "y"),
    text: cells.map(({ count }) => String(count)),
    textfont: { size: classes.length > 10 ? 11 : 14, color: cells.map(({ x, y }) => (shares[y][x] > 0.55 ? "white" : x === y ? INK : "#9b1c0e")) },
    hovertext: cells.map(({ x, y, count }) => `${count} of ${plain(classes[y])}<br>predicted as ${plain(classes[x])}`),
    hoverinfo: "text",
  };
  // Too many classes to print are named only under the pointer.
  const names = classes.length > 60 ? [] : classes;
  if (names.length) makeRoom("prediction-chart", names.length, names.length, marginFor(names));
  else Object.assign(counts, { mode: "markers", marker: { opacity: 0 } });
  const ends = [-0.5, classes.length - 0.5];
  return plot("prediction-chart", [{ ...heatmap, ...(names.length && { xgap: 1, ygap: 1 }) }, counts], {
    xaxis: namedAxis("Predicted", names, { range: ends, constrain: "domain" }),
    yaxis: namedAxis("True", names, { range: [ends[1], ends[0]], scaleanchor: "x", constrain: "domain" }),
  });
}

function drawRegression() {
  const { rows, predicted } = data.scored;
  const observed = rows.map((row) => data.numbers[row]);
  const [low, high] = [smallest(observed), largest(observed)];
  return plotClouds("prediction-chart", [cloudDots(observed, predicted, rows)], {
    xaxis: axis(`Observed ${plain(summary.target)}`),
    yaxis: axis("Predicted"),
    shapes: [guide(low, low, high, high)],
  });
}

// Markers for every cloud, by set or by the value of a continuous column.
function markers(sets) {
  if (sets.codes) {
    const styles = sets.codes.map(styleOf);
    return { color: column(styles, "color"), symbol: column(styles, "symbol") };
  }
  const colorbar = { title: { text: clipped(sets.title) }, ...BAR };
  const symbol = sets.numbers.map((value) => (value === null ? "circle-open" : "circle"));
  return { color: sets.numbers.map((value) => value ?? GREY), symbol, colorscale: "Viridis", colorbar };
}

const codesOf = (sets) => sets.codes ?? sets.numbers.map((value) => (value === null ? -1 : 0));

// The marks of a colouring, with their names and codes.
function keyOf(sets) {
  const entries = (sets.names ?? []).map((name, code) => ({ name, code }));
  if (codesOf(sets).includes(-1)) entries.push({ name: sets.title ? "not given" : "not scored", code: -1 });
  return entries.map((entry) => ({ ...entry, ...styleOf(entry.code) }));
}

// Pressing an entry singles out its clouds: `choose` gets its rows, or null for all again.
function drawLegend(sets, key, choose) {
  const codes = codesOf(sets);
  const buttons = key.map((entry) => {
    const mark = element("i", entry.glyph);
    mark.style.color = entry.color;
    const own = button(mark, () => {
      const isPressed = own.ariaPressed !== "true";
      for (const other of buttons) other.ariaPressed = isPressed && other === own;
      choose(isPressed ? new Set(entry === MISSED ? missedRows : allRows.filter((row) => codes[row] === entry.code)) : null);
    });
    own.append(entry.name);
    return Object.assign(own, { ariaPressed: false });
  });
  byId("legend").replaceChildren(...buttons);
}

const labelSets = { classify: data.sets, regress: { title: summary.target, numbers: data.numbers } }[summary.task];

// The scored clouds less their groups' means. `marker` has entries for all the clouds.
function drawWithin(marker, key) {
  const { rows, within, groups } = data.scored;
  const scoredOnly = Object.entries(marker).map(([key, value]) => [key, Array.isArray(value) ? rows.map((row) => value[row]) : value]);
  const joined = Object.values(Object.groupBy(within, (_, i) => groups[i]));
  const [xs, ys] = [0, 1].map((i) => joined.map((points) => column(points, i)));
  const marks = cloudDots(column(within, 0), column(within, 1), rows, Object.fromEntries(scoredOnly));
  return plotClouds("within-chart", [strokes(xs, ys), marks], { meta: { key }, xaxis: axis("PC 1 within groups"), yaxis: axis("PC 2 within groups", { scaleanchor: "x" }) });
}

function drawBatches() {
  const batches = data.groupings.find(({ batch }) => batch);
  return Object.entries(data.batchMaps).map(([stage, points]) => {
    const traces = [cloudDots(column(points, 0), column(points, 1), allRows, markers(batches)), ...keyTraces(keyOf(batches))];
    traces[0].showlegend = false;
    const legend = { title: { text: clipped(batches.title) }, itemclick: false, itemdoubleclick: false };
    return plotClouds(`batch-${stage}-chart`, traces, { xaxis: axis("PC 1"), yaxis: axis("PC 2", { scaleanchor: "x" }), showlegend: true, legend });
  });
}

function drawMaps() {
  const components = data.componentShares.map((share, i) => `PC ${i + 1} (${percent(share)})`);
  const colorings = [...(summary.task ? [[summary.target, labelSets]] : []), ...data.groupings.map((sets) => [sets.title, sets]), ["cluster", data.clusters]];
  const color = fillSelect("map-color", column(colorings, 0));
  const [across, up] = [fillSelect("map-x", components), fillSelect("map-y", components, 1)];
  let sets, key, singledOut;
  const draw = () => {
    const opacity = allRows.map((row) => (!singledOut ? 0.85 : singledOut.has(row) ? 1 : 0.12));
    const map = (id, x, y, xaxis, yaxis) => {
      const [missedX, missedY, faded] = [x, y, opacity].map((values) => missedRows.map((row) => values[row]));
      const crosses = { ...dots(missedX, missedY, [], { color: MISSED.color, symbol: MISSED.symbol, size: 9, opacity: faded, line: { width: missedRows.length > 100 ? 0.3 : 1.3 } }), hoverinfo: "skip" };
      return plotClouds(id, [cloudDots(x, y, allRows, { ...markers(sets), opacity, line: { width: 0 } }), crosses], { xaxis, yaxis, meta: { key } });
    };
    const [x, y] = [across, up].map((select) => column(data.components, select.selectedIndex));
    const drawn = [map("pca-chart", x, y, axis(across.value), axis(up.value, { scaleanchor: "x" }))];
    if (data.discriminants) {
      const [second, title] = data.discriminants[0].length > 1 ? [column(data.discriminants, 1), "LD 2"] : [y, up.value];
      drawn.push(map("lda-chart", column(data.discriminants, 0), second, axis("LD 1"), axis(title)));
    }
    if (data.scored?.within) drawn.push(drawWithin({ ...markers(sets), opacity }, keyOf(sets)));
    return Promise.all(drawn);
  };
  follow([color], () => {
    [sets, singledOut] = [colorings[color.selectedIndex][1], null];
    key = [...keyOf(sets), ...(missedRows.length ? [MISSED] : [])];
    drawLegend(sets, key, (rows) => {
      singledOut = rows;
      draw();
    });
  });
  return follow([color, across, up], draw);
}

// Names without the words that all of them begin or end with.
function telling(names) {
  let words = names.map((name) => name.split(/([ _./-])/));
  const shared = (at) => words.every((each) => each.length > 2 && each.at(at) === words[0].at(at));
  while (shared(0)) words = words.map((each) => each.slice(2));
  while (shared(-1)) words = words.map((each) => each.slice(0, -2));
  return words.map((each) => each.join("").replace(/^.{2,}(.{21})$/u, "…$1"));
}

function drawClusters() {
  data.clusterMembers.forEach((members, code) => {
    const listed = members.flatMap((text, i) => [i ? ", " : "", !classified && rowOf.has(text) ? cloudButton(text) : text]);
    const row = element("tr", element("td", code + 1), element("td", summary.clusters.sizes[code]), element("td", ...listed));
    byId("cluster-table").append(row);
    followSelection(() => row.classList.toggle("chosen", data.clusters.codes[rowOf.get(selection.name)] === code));
  });
  if (!data.tree) return null;
  const { leaves, positions, heights } = data.tree;
  const sets = summary.task ? labelSets : data.clusters;
  const places = data.names.map((_, row) => leaves.indexOf(row));
  const tips = cloudDots(places, places.map(() => 0), allRows, { ...markers(sets), size: leaves.length > 130 ? 5 : 8, opacity: 1 });
  const named = namedAxis("", telling(leaves.map((row) => data.names[row])), { tickfont: { size: 11 } });
  const joins = column(heights, 1).sort((a, b) => b - a);
  const cut = (joins[Math.max(0, data.clusters.names.length - 2)] + (joins[data.clusters.names.length - 1] ?? 0)) / 2;
  return plotClouds("tree-chart", [strokes(positions, heights, "#6b7785"), tips], {
    meta: { key: keyOf(sets) },
    xaxis: { ...(15 * leaves.length <= byId("tree-chart").clientWidth - 80 ? named : { visible: false }), range: [-1, leaves.length] },
    yaxis: axis("Ward distance", { zeroline: false }),
    shapes: [guide(0, cut, 1, cut, { xref: "paper" })],
  });
}

function drawRanked(id, values, yaxis, isOdd = () => false) {
  const order = range(values.length).sort((a, b) => values[a] - values[b]);
  const color = order.map((row) => (isOdd(row) ? ALERT : ACCENT));
  const trace = cloudDots(range(order.length), order.map((row) => values[row]), order, { color, size: 6 });
  return plotClouds(id, [trace], { xaxis: axis("Clouds, in rising order", { showticklabels: false, showgrid: false, zeroline: false }), yaxis });
}

function drawDiagnostics() {
  const found = data.diagnostics;
  const pairNames = found.pairs.map((pair) => pair.map((row) => plain(data.names[row])).join("<br>"));
  const top = 1.05 * largest([...found.true, ...found.lot]);
  const hasOddSizes = Object.keys(summary.diagnostics.odd_sizes).length > 0;
  const drawn = [
    drawRanked("lost-chart", found.lost, axis("Share of variance lost", { tickformat: ".1~%", rangemode: "tozero" })),
    drawRanked("size-chart", found.sizes, axis("Size over the median", hasOddSizes ? { type: "log", dtick: 1 } : {}), (row) =>
      Object.hasOwn(summary.diagnostics.odd_sizes, data.names[row]),
    ),
    plot("distance-chart", [dots(found.true, found.lot, pairNames, { size: 6 })], {
      xaxis: axis("Exact distance", { range: [0, top] }),
      yaxis: axis("LOT distance", { range: [0, top] }),
      shapes: [guide(0, 0, top, top)],
    }),
  ];
  if (found.poseMargins) {
    const margins = found.poseMargins.map((margin) => Math.min(margin ?? Infinity, 1));
    const symbol = margins.map((margin) => (margin < 1 ? "circle" : "triangle-up"));
    const color = margins.map((margin) => (margin < found.doubtfulPose ? ALERT : ACCENT));
    drawn.push(
      plotClouds("pose-chart", [cloudDots(found.poseCosts, margins, allRows, { color, symbol, size: 6 })], {
        xaxis: axis("Cost of the pose; high if unusual"),
        yaxis: axis("Extra cost of next pose", { tickformat: ".0%", rangemode: "tozero" }),
        shapes: [guide(0, found.doubtfulPose, 1, found.doubtfulPose, { xref: "paper" })],
      }),
    );
  }
  return Promise.all(drawn);
}

function drawCharts() {
  const scores = summary.task ? [drawScores(), classified ? drawConfusion() : drawRegression()] : [];
  return Promise.all([...scores, drawMaps(), ...drawBatches(), drawClusters(), drawDiagnostics()]);
}
