// Generated clouds: the barycentres, the sliders, and what separates the sets.

const { shapes, view } = data;
const setNames = data.sets.names;
const showPoints = byId("show-points");
// The warped mesh if there is one and it is wanted; both hold a mean, barycentres and modes.
const geometry = () => (shapes.surface && !showPoints.checked ? shapes.surface : shapes.points);
const moved = (points, moves, amount) => points.map((point, i) => point.map((value, j) => value + amount * moves[i][j]));
const difference = (to, from) => to.map((point, i) => minus(point, from[i]));
const lengths = (moves) => moves.map((move) => Math.hypot(...move));
const onVertices = (values) => shapes.surface.near.map((near, i) => dot(near.map((point) => values[point]), shapes.surface.nearWeights[i]));
const channelMeans = (points) => points[0].map((_, j) => dot(column(points, j), shapes.weights));
const channelOrder = range(data.channels.length).sort((a, b) => shapes.channelShares[b] - shapes.channelShares[a]);
const frame = view === "channels" ? null : frameOf((shapes.surface ?? shapes.points).barycenters);
if (view === "image") frame.half += shapes.pixel / 2;

// An open surface is seen from its front, a little tilted; all else with z up.
function firstCamera() {
  const named = ([x, y, z]) => ({ x, y, z });
  const facing = shapes.surface?.facing;
  if (!facing || Math.hypot(...facing) < 0.1) return { eye: named([1.05, 0.9, 0.55]), up: named([0, 0, 1]) };
  const up = unit(facing);
  const offsets = shapes.points.mean.map((point) => cross(up, minus(point, frame.center)));
  const side = unit(offsets.reduce((a, b) => (Math.hypot(...a) > Math.hypot(...b) ? a : b)));
  return { eye: named(up.map((value, i) => 1.05 * value + 0.75 * side[i])), up: named(up) };
}
const cameras = {};

// One cloud in space or in the plane, coloured by `heat` at the reference points if given.
function drawCloud(id, points, heat, { colorbar, trails } = {}) {
  const isSurface = geometry() === shapes.surface;
  const scale = heat && { colorscale: WARM, cmin: smallest(heat), cmax: largest(heat) || 1, showscale: Boolean(colorbar), colorbar };
  const [x, y, z] = range(3).map((i) => column(points, i));
  const marker = { color: heat ?? ACCENT, ...scale, line: { color: "#6b7785", width: 0.5 }, opacity: 1 };
  const span = (i, margin) => [frame.center[i] - margin * frame.half, frame.center[i] + margin * frame.half];
  if (view !== "space") {
    const traces = [...(trails ? [trails] : []), { ...dots(x, y, [], { ...marker, size: 12 }), hoverinfo: "skip" }];
    return plot(id, traces, { xaxis: { visible: false, range: span(0, 1.3) }, yaxis: { visible: false, range: span(1, 1.3), scaleanchor: "x" } });
  }
  const isNew = !cameras[id];
  cameras[id] ??= firstCamera();
  // Plain points are shaded by their depth in the first view, which shows their form.
  const depth = heat ? {} : { color: column(project(points, frame, firstCamera()), 2), colorscale: [[0, "#cfe0f2"], [1, "#0f3a69"]] };
  let trace = { type: "scatter3d", mode: "markers", marker: { ...marker, ...depth, size: 7 } };
  if (isSurface) {
    const [i, j, k] = range(3).map((corner) => column(shapes.surface.faces, corner));
    const lighting = { ambient: heat ? 0.75 : 0.6, diffuse: heat ? 0.35 : 0.55, specular: 0.1, roughness: 0.7, vertexnormalsepsilon: 0, facenormalsepsilon: 0 };
    const paint = heat ? { ...scale, intensity: onVertices(heat) } : { color: "#e2d7bf" };
    trace = { type: "mesh3d", i, j, k, lighting, lightposition: { x: -60, y: 120, z: 0 }, ...paint };
  }
  const [xaxis, yaxis, zaxis] = range(3).map((i) => ({ visible: false, showspikes: false, range: span(i, 1.5) }));
  const scene = { xaxis, yaxis, zaxis, aspectmode: "manual", aspectratio: { x: 1.3, y: 1.3, z: 1.3 }, dragmode: "orbit", camera: cameras[id] };
  return plot(id, [{ ...trace, x, y, z, hoverinfo: "skip" }], { scene, margin: { l: 0, r: 0, t: 0, b: 0 } }).then((graph) => {
    if (!isNew) return;
    graph.on("plotly_relayout", (change) => {
      if (!change["scene.camera"]) return;
      cameras[id] = change["scene.camera"];
      byId(id).dispatchEvent(new Event("turned"));
    });
  });
}

// A still picture, turned as the given scene is.
function paintPicture(canvas, points, scene = "between-scene") {
  const camera = view === "space" ? (cameras[scene] ?? firstCamera()) : null;
  if (view === "image") paintInk(canvas, points, shapes.weights, frame, shapes.pixel);
  else if (geometry() === shapes.surface) paintSurface(canvas, points, shapes.surface.faces, frame, camera);
  else paintPoints(canvas, points, frame, camera);
}

function paintGallery() {
  byId("gallery").querySelectorAll("canvas").forEach((canvas, code) => paintPicture(canvas, geometry().barycenters[code]));
}

function drawGallery(select) {
  const gallery = byId("gallery");
  gallery.style.setProperty("--tile", view === "image" ? "100px" : setNames.length > 5 ? "128px" : "210px");
  setNames.forEach((name, code) => {
    const count = element("small", ` (${data.sets.sizes[code]})`);
    const button = element("button", element("canvas"), name, count);
    button.addEventListener("click", () => {
      select.selectedIndex = code;
      if (view !== "image") byId("between-slider").value = 0;
      select.dispatchEvent(new Event("input"));
    });
    gallery.append(button);
  });
  follow([select], () => [...gallery.children].forEach((button, code) => button.classList.toggle("chosen", code === select.selectedIndex)));
  byId("between-scene").addEventListener("turned", paintGallery);
  follow([showPoints], paintGallery);
}

function signedHeatmap(z, more) {
  const reach = largest(z.flat().map(Math.abs)) || 1;
  return { type: "heatmap", z, zmin: -reach, zmax: reach, colorscale: DIVERGING, colorbar: { ...BAR }, ...more };
}

function drawChannelMeans() {
  const overall = channelMeans(shapes.points.mean);
  const means = shapes.points.barycenters.map(channelMeans);
  const text = means.map((row, code) => row.map((value, j) => `${plain(setNames[code])}<br>${plain(data.channels[j])}: ${value.toPrecision(3)}`));
  const colorbar = { nticks: 5, ...BAR };
  byId("gallery").style.height = `${170 + 28 * setNames.length}px`;
  return plot("gallery", [signedHeatmap(means.map((row) => minus(row, overall)), { text, hoverinfo: "text", xgap: 1, ygap: 1, colorbar })], {
    xaxis: namedAxis("Each channel's mean, less the mean of all clouds", data.channels),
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
    plot(`${name}-bars`, [bars], { xaxis: namedAxis("", data.channels), yaxis: axis("Mean move", { range: [-reach, reach] }) }),
  ]);
}

// Pictures on either side of a slider's scene, so that its two extremes are seen at once.
function drawEnds(name, controls, path, describe, amounts) {
  const paint = () =>
    byId(`${name}-ends`).querySelectorAll("figure").forEach(({ firstChild, lastChild }, end) => {
      paintPicture(firstChild, moved(...path(geometry()), amounts[end]), `${name}-scene`);
      lastChild.textContent = describe(amounts[end]);
    });
  byId(`${name}-scene`).addEventListener("turned", paint);
  follow([showPoints, ...controls], paint);
}

// A cloud that a slider moves along a line. `path` gives the start and the moves in a geometry.
function drawSlider(name, controls, path, describe, ends) {
  if (view === "space" || view === "plane") drawEnds(name, controls, path, describe, ends);
  const slider = byId(`${name}-slider`);
  const limits = [Number(slider.min), Number(slider.max)];
  const axes = view === "channels" ? ["x", "y"].map((side, i) => fillSelect(`${name}-${side}`, data.channels, channelOrder[i] ?? 0)) : [];
  return follow([slider, showPoints, ...controls, ...axes], () => {
    const amount = Number(slider.value);
    const [start, moves] = path(geometry());
    byId(`${name}-value`).textContent = describe(amount);
    if (view === "channels") return drawChannels(name, start, moves, amount, limits, column(axes, "selectedIndex"));
    if (view !== "image") return drawCloud(`${name}-scene`, moved(start, moves, amount), name === "mode" ? lengths(path(shapes.points)[1]) : null);
    // Seven even steps, of which the nearest follows the slider.
    const step = (limits[1] - limits[0]) / 6;
    const nearest = Math.round((amount - limits[0]) / step);
    const panels = range(7).map((index) => {
      const at = index === nearest ? amount : limits[0] + index * step;
      const canvas = element("canvas");
      paintPicture(canvas, moved(start, moves, at));
      return element("div", canvas, describe(at).replace("standard deviations", "SD"));
    });
    panels[nearest].className = "chosen";
    return byId(`${name}-scene`).replaceChildren(...panels);
  });
}

function drawBetween() {
  const [from, to] = ["from", "to"].map((end, i) => fillSelect(`between-${end}`, setNames, shapes.pair[i]));
  const path = ({ barycenters }) => [barycenters[from.selectedIndex], difference(barycenters[to.selectedIndex], barycenters[from.selectedIndex])];
  const describe = (at) => ({ 0: from.value, 1: to.value })[at] ?? `${percent(at)} of the way`;
  return Promise.all([view === "channels" ? drawChannelMeans() : drawGallery(from), drawSlider("between", [from, to], path, describe, [0, 1])]);
}

function drawModes() {
  const select = fillSelect("mode-number", summary.mode_shares.map((share, i) => `${i + 1}: ${percent(share)} of the variation`));
  const describe = (at) => (at ? `${at < 0 ? "−" : "+"}${Math.abs(at).toFixed(1)} standard deviations` : "the mean");
  return drawSlider("mode", [select], ({ mean, modes }) => [mean, modes[select.selectedIndex]], describe, [-2, 2]);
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
  const offersAll = view !== "channels" && setNames.length > 2;
  const from = offersAll ? fillSelect("separation-from", ["all at once", ...setNames]) : fillSelect("separation-from", setNames, shapes.pair[0]);
  const to = fillSelect("separation-to", setNames, shapes.pair[1]);
  const colorbar = { title: { text: "Distance" }, ...BAR, len: 0.7, x: 0.9, tickformat: summary.choices.scale ? ".2~p" : "" };
  return follow([from, to, showPoints], () => {
    const [first, second] = [from.selectedIndex - offersAll, to.selectedIndex].map((code) => shapes.points.barycenters[code]);
    byId("separation-other").hidden = !first;
    if (!first) return drawCloud("separation-scene", geometry().mean, shapes.separation, { colorbar });
    if (view === "channels") {
      byId("separation-higher").textContent = to.value;
      return drawChannelSeparation(difference(second, first));
    }
    const trail = (j) => first.map((point, i) => [point[j], second[i][j]]);
    return drawCloud("separation-scene", geometry().mean, lengths(difference(second, first)), { colorbar, trails: strokes(trail(0), trail(1)) });
  });
}

function drawShapes() {
  return Promise.all([drawBetween(), drawModes(), drawSeparation()]);
}
