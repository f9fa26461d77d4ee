// The warp's section: the sets' mean shapes, the modes, where they differ, and single specimens.

const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const unpacked = (packed) => packed && Float32Array.from(new (packed.width === 1 ? Int8Array : Int16Array)(bytesOf(packed.bytes).buffer), (value) => value * packed.step);
const shifted = (points, moves, amount) => points.map((value, i) => value + amount * moves[i]);
const moveLengths = (moves) => range(moves.length / 3).map((i) => Math.hypot(moves[3 * i], moves[3 * i + 1], moves[3 * i + 2]));

// All pictures of the section, which turn together.
class WarpStage {
  constructor(warp) {
    this.warp = warp;
    this.axes = warp.axes;
    this.mean = unpacked(warp.mean);
    this.faces = warp.faces && new Uint16Array(bytesOf(warp.faces).buffer);
    this.normals = unpacked(warp.normals);
    this.reach = 1.15 * largest(moveLengths(this.mean));
    this.painters = [];
  }

  shape(points, more) {
    return { points, faces: this.faces, normals: this.normals, ghost: points === this.mean ? null : this.mean, ...more };
  }

  paint(canvas, shape, width) {
    [canvas.width, canvas.height] = [width, Math.round(width * (this.warp.dim === 3 ? 0.85 : 1))];
    const axes = shape.behind ? orbited(this.axes, 0, Math.PI) : this.axes;
    paintShape(canvas.getContext("2d"), shape, axes, this.reach, canvas.width, canvas.height);
  }

  turnTo(axes) {
    this.axes = axes;
    for (const paint of this.painters) paint();
  }

  // A row of pictures over a colour bar. `describe` gives the `scale` and the captioned `shapes`.
  row(id, controls, describe) {
    const holder = byId(id);
    const figures = [...holder.querySelectorAll(".pictures figure")];
    const bar = holder.querySelector(".color-bar");
    const paint = () => {
      const { shapes, scale } = describe();
      figures.forEach((figure, i) => {
        figure.hidden = !shapes[i];
        if (!shapes[i]) return;
        const canvas = figure.querySelector("canvas");
        this.paint(canvas, shapes[i], 680);
        canvas.setAttribute("aria-label", shapes[i].caption);
        figure.querySelector("figcaption").textContent = shapes[i].caption;
      });
      paintColorBar(bar, scale);
    };
    let frame = 0;
    const turn = (across, down) => {
      this.axes = orbited(this.axes, across, down);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(paint);
    };
    if (this.warp.dim === 3) for (const figure of figures) makeTurnable(figure.querySelector("canvas"), turn, () => this.turnTo(this.axes));
    holder.querySelector(".reset")?.addEventListener("click", () => this.turnTo(this.warp.axes));
    holder.querySelector(".save").addEventListener("click", () => savePictures(holder.dataset.title, figures.filter((figure) => !figure.hidden), bar, id));
    this.painters.push(paint);
    follow(controls, paint);
  }
}

// Colours for the lengths of some moves, and their scale.
function byLength(moves, title) {
  const lengths = moveLengths(moves);
  const top = largest(lengths);
  return [(i) => warmth(lengths[i], top), { top, title: `${title}, in the files' units` }];
}

function drawSetMeans(stage) {
  const { sets, setMoves, pair } = stage.warp;
  const names = sets.map((code) => data.sets.names[code]);
  const means = setMoves.map((moves) => shifted(stage.mean, unpacked(moves), 1));
  const [from, to] = ["from", "to"].map((end, i) => fillSelect(`warp-${end}`, names, pair[i]));
  const slider = byId("warp-between-slider");
  const tiles = names.map((name, i) => {
    const button = element("button", element("canvas"), name, element("small", ` (${data.sets.sizes[sets[i]]})`));
    button.addEventListener("click", () => {
      from.selectedIndex = i;
      from.dispatchEvent(new Event("input"));
    });
    return button;
  });
  const gallery = byId("warp-gallery");
  gallery.style.setProperty("--tile", names.length > 5 ? "128px" : "210px");
  gallery.append(...tiles);
  const paintTiles = () => tiles.forEach((tile, i) => stage.paint(tile.firstChild, stage.shape(means[i]), names.length > 5 ? 260 : 440));
  stage.painters.push(paintTiles);
  paintTiles();
  let before = column([from, to], "selectedIndex");
  stage.row("warp-between", [from, to, slider], () => {
    // Choosing the same set at both ends swaps them, since there would be nothing to show.
    if (from.selectedIndex === to.selectedIndex) [to.selectedIndex, from.selectedIndex] = before;
    before = column([from, to], "selectedIndex");
    tiles.forEach((tile, i) => tile.classList.toggle("chosen", i === from.selectedIndex));
    const [start, end] = before.map((i) => means[i]);
    const moves = shifted(end, start, -1);
    const [colorOf, scale] = byLength(moves, "Distance between the two");
    const between = stage.shape(shifted(start, moves, Number(slider.value)), { colorOf, caption: `${percent(slider.value)} of the way` });
    return { scale, shapes: [stage.shape(start, { caption: from.value }), between, stage.shape(end, { caption: to.value })] };
  });
}

function drawWarpModes(stage) {
  const select = fillSelect("warp-mode", summary.warp.mode_shares.map((share, i) => `${i + 1}: ${percent(share)} of the variation`));
  const slider = byId("warp-mode-slider");
  const modes = stage.warp.modes.map(unpacked);
  const caption = (at) => (at ? `${at < 0 ? "−" : "+"}${Math.abs(at).toFixed(1)} standard deviations` : "The mean");
  stage.row("warp-modes", [select, slider], () => {
    const moves = modes[select.selectedIndex];
    const [colorOf, scale] = byLength(moves, "Move per standard deviation");
    return { scale, shapes: [-2, Number(slider.value), 2].map((at) => stage.shape(shifted(stage.mean, moves, at), { colorOf, caption: caption(at) })) };
  });
}

function drawDifferences(stage) {
  const explained = unpacked(stage.warp.differences.explained);
  const differs = bytesOf(stage.warp.differences.differs);
  const everywhere = byId("warp-everywhere");
  const top = largest(explained);
  const colorOf = (i) => warmth(differs[i] || everywhere.checked ? explained[i] : 0, top);
  const views = stage.warp.dim === 3 ? [{ caption: "The mean shape" }, { caption: "From the other side", behind: true }] : [{ caption: "The mean shape" }];
  const shapes = views.map((view) => stage.shape(stage.mean, { colorOf, ...view }));
  stage.row("warp-differences", [everywhere], () => ({ shapes, scale: { top: 100 * top, title: "Share of the variation that is explained", suffix: "%" } }));
}

function specimenPictures(stage, specimen) {
  const [points, normals, distances, landmarks] = ["points", "normals", "distances", "landmarks"].map((key) => unpacked(specimen[key]));
  const top = 3 * stage.warp.usualDistance;
  const near = new Uint16Array(bytesOf(stage.warp.near).buffer);
  const missing = new Set(specimen.missing);
  const lack = specimen.missingShare ? `; the ${percent(specimen.missingShare)} that is missing is blue` : "";
  const mean = stage.shape(stage.mean, { colorOf: (i) => (missing.has(near[i]) ? [120, 170, 230] : BONE), landmarks: unpacked(stage.warp.landmarks), caption: `The mean${lack}` });
  const chosen = { points, normals, landmarks, ghost: stage.mean, colorOf: (i) => warmth(distances[i], top), caption: `${specimen.name}${specimen.mirrored ? ", mirrored" : ""}` };
  const shapes = [mean, chosen];
  if (specimen.second) {
    const { turn, excess } = specimen.second;
    shapes.push({ points: transformed(points, turn), normals: normals && transformed(normals, turn), ghost: stage.mean, caption: `Its second pose, which fits ${percent(excess)} worse` });
  }
  return { shapes, scale: { top, title: "Distance from the mean, in the files' units" } };
}

function drawSpecimen(stage) {
  const { specimens } = stage.warp;
  const search = byId("warp-search");
  const remark = (one) => [one.label, one.missingShare && "broken", one.doubtful && "doubtful pose"].filter(Boolean).join(", ");
  byId("warp-names").append(...specimens.map((one) => Object.assign(element("option"), { value: one.name, label: remark(one) })));
  let shown = specimens.find((one) => one.missingShare || one.doubtful) ?? specimens[0];
  const find = (text) => specimens.find((one) => one.name === text) ?? specimens.find((one) => one.name.toLowerCase().includes(text.trim().toLowerCase()));
  stage.row("warp-specimen", [search], () => {
    const found = search.value ? find(search.value) : shown;
    shown = found ?? shown;
    byId("warp-found").textContent = found ? remark(found) : "No specimen that is drawn has this name.";
    return specimenPictures(stage, shown);
  });
  document.addEventListener("specimen-chosen", ({ detail: name }) => {
    search.value = name;
    search.dispatchEvent(new Event("input"));
  });
  for (const button of byId("warp").querySelectorAll("button.specimen")) {
    button.addEventListener("click", () => {
      document.dispatchEvent(new CustomEvent("specimen-chosen", { detail: button.textContent }));
      byId("warp-specimen").scrollIntoView({ block: "nearest" });
    });
  }
}

async function drawWarp() {
  const stage = new WarpStage(data.sections.warp);
  drawSetMeans(stage);
  drawWarpModes(stage);
  if (stage.warp.differences) drawDifferences(stage);
  drawSpecimen(stage);
}
