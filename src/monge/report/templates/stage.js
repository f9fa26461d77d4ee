// Rows of shapes that turn together: the sets' means, the modes, and the chosen specimen.

const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const unpacked = (packed) => packed && Float32Array.from(new (packed.width === 1 ? Int8Array : Int16Array)(bytesOf(packed.bytes).buffer), (value) => value * packed.step);
const shifted = (points, moves, amount) => points.map((value, i) => value + amount * moves[i]);
const moveLengths = (moves) => range(moves.length / 3).map((i) => Math.hypot(moves[3 * i], moves[3 * i + 1], moves[3 * i + 2]));
const deviationText = (at) => (at ? `${at < 0 ? "−" : "+"}${Math.abs(at).toFixed(1)} standard deviations` : "The mean");
const modeNames = (shares) => shares.map((share, i) => `${i + 1}: ${percent(share)} of the variation`);

// Round numbers from 0 to `top`, all different as printed.
function roundTicks(top) {
  const power = 10 ** Math.floor(Math.log10(top / 5));
  const step = power * [1, 2, 5, 10].find((factor) => top / (factor * power) <= 5);
  return range(Math.floor(top / step + 1e-9) + 1).map((i) => Number((i * step).toPrecision(3)));
}

function colorBar(id, { top, title, suffix = "" }) {
  const [left, length] = [30, 320];
  const gradient = vector("linearGradient", { id }, ...WARM.map(([offset, color]) => vector("stop", { offset, "stop-color": color })));
  const ticks = roundTicks(top || 1).flatMap((tick) => {
    const x = left + (length * tick) / (top || 1);
    return [vector("line", { x1: x, x2: x, y1: 34, y2: 38, stroke: INK }), centredText(`${tick}${suffix}`, x, 52)];
  });
  const band = vector("rect", { x: left, y: 22, width: length, height: 12, fill: `url(#${id})` });
  return vector("svg", { width: 380, height: 58, viewBox: "0 0 380 58" }, gradient, centredText(title, 190, 15), band, ...ticks);
}

// The `mean`, the sets' `means` and the `modes` of some forms, and in `look` what their painter needs.
function modelOf({ mean: packed, setMoves, modes, faces, ...rest }, look) {
  const mean = unpacked(packed);
  const means = setMoves.map((moves) => shifted(mean, unpacked(moves), 1));
  return { ...rest, mean, means, modes: modes.map(unpacked), look: { faces: faces && new Uint16Array(bytesOf(faces).buffer), ...look } };
}

// A model that `isInk` has no colours, and more steps along a slider.
class Stage {
  constructor(model) {
    Object.assign(this, { model, dim: summary.dimensions, axes: model.axes, painters: [] });
    // Unless the clouds were centred, the sets' means may lie far from that of them all.
    const [own, ...others] = [model.mean, ...model.means].map((mean) => largest(moveLengths(mean)));
    this.reach = Math.max(1.15 * own, 1.02 * largest(others)) * (model.isInk ? 1.25 : 1) || 1;
  }

  shape(points, more) {
    const { mean, look } = this.model;
    return { points, ghost: points === mean ? null : mean, ...look, ...more };
  }

  paint(canvas, shape, width) {
    [canvas.width, canvas.height] = [width, Math.round(width * (this.dim === 3 ? 0.85 : 1))];
    const axes = shape.behind ? orbited(this.axes, 0, Math.PI) : this.axes;
    (shape.painter ?? paintShape)(canvas.getContext("2d"), shape, axes, shape.reach ?? this.reach, canvas.width, canvas.height);
  }

  turnTo(axes) {
    this.axes = axes;
    for (const paint of this.painters) paint();
  }

  // Colours for some lengths, and their scale.
  colors(lengths, title) {
    const top = largest(lengths);
    return [(i) => warmth(lengths[i], top), { top, title: `${title}, ${this.model.units}` }];
  }

  // Where along a slider the pictures are taken. Of seven even steps, the nearest follows it.
  stops(slider, [low, high]) {
    const [at, min, max] = [slider.value, slider.min, slider.max].map(Number);
    if (!this.model.isInk) return [low, at, high];
    const step = (max - min) / 6;
    return range(7).map((i) => (i === Math.round((at - min) / step) ? at : min + i * step));
  }

  // A row of pictures over a colour bar. `describe` gives the captioned `shapes`, any `scale`, and
  // any `subject` to add to the title of a saved copy. Returns the function that paints it anew.
  row(id, controls, describe) {
    const holder = byId(id);
    const [pictures, bar] = [".pictures", ".color-bar"].map((part) => holder.querySelector(part));
    let frame = 0;
    const turn = (across, down) => {
      this.axes = orbited(this.axes, across, down);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(paint);
    };
    const addFigure = () => {
      const canvas = Object.assign(element("canvas"), { role: "img" });
      if (this.dim === 3) makeTurnable(canvas, turn, () => this.turnTo(this.axes));
      return pictures.appendChild(element("figure", canvas, element("figcaption")));
    };
    const paint = () => {
      const { shapes, scale } = describe();
      pictures.classList.toggle("small", shapes.length > 3);
      while (pictures.children.length > shapes.length) pictures.lastChild.remove();
      shapes.forEach((shape, i) => {
        const [canvas, caption] = (pictures.children[i] ?? addFigure()).children;
        this.paint(canvas, shape, 680);
        canvas.ariaLabel = caption.textContent = shape.caption;
      });
      bar.replaceChildren(scale ? colorBar(`${id}-colors`, scale) : "");
    };
    const title = () => [holder.dataset.title, describe().subject].filter(Boolean).join(", ");
    const buttons = saveButtons((format) => saveShapes(title(), [...pictures.children], bar.firstElementChild, id, format));
    if (this.dim === 3) buttons.prepend(button("Reset the view", () => this.turnTo(this.model.axes)));
    holder.append(buttons);
    this.painters.push(paint);
    follow(controls, paint);
    return paint;
  }
}

// `pair` are the codes of the two sets that are compared at first.
function drawSetMeans(stage, pair) {
  const { sets } = stage.model;
  const names = sets.map((code) => data.sets.names[code]);
  const [from, to] = fillPair("between", names, pair.map((code) => sets.indexOf(code)));
  const slider = byId("between-slider");
  const tiles = names.map((name, i) => {
    const tile = button(element("canvas"), () => {
      from.selectedIndex = i;
      from.dispatchEvent(new Event("input"));
    });
    tile.append(name, element("small", ` (${data.sets.sizes[sets[i]]})`));
    return tile;
  });
  const gallery = byId("gallery");
  gallery.style.setProperty("--tile", stage.model.isInk ? "min(100px, 22%)" : names.length > 5 ? "min(128px, 30%)" : "min(210px, 45%)");
  gallery.append(...tiles);
  const paintTiles = () => tiles.forEach((tile, i) => stage.paint(tile.firstChild, stage.shape(stage.model.means[i]), names.length > 5 ? 260 : 440));
  stage.painters.push(paintTiles);
  paintTiles();
  // A chosen specimen's own set is marked among the others.
  followSelection(() => tiles.forEach((tile, i) => tile.classList.toggle("holds-chosen", sets[i] === data.sets.codes[rowOf.get(selection.name)])));
  stage.row("between-shapes", [from, to, slider], () => {
    tiles.forEach((tile, i) => tile.classList.toggle("chosen", i === from.selectedIndex));
    const [start, end] = [from, to].map((select) => stage.model.means[select.selectedIndex]);
    const moves = shifted(end, start, -1);
    const [colorOf, scale] = stage.model.isInk ? [] : stage.colors(moveLengths(moves), "Distance between the two");
    const stops = stage.stops(slider, [0, 1]);
    const shapes = stops.map((at, i) =>
      stage.shape(shifted(start, moves, at), { colorOf: i === 1 ? colorOf : null, caption: { 0: from.value, 1: to.value }[at] ?? `${percent(at)} of the way` }),
    );
    return { scale, shapes };
  });
}

function drawModeShapes(stage, shares) {
  const [select, slider] = [fillSelect("mode-number", modeNames(shares)), byId("mode-slider")];
  stage.row("mode-shapes", [select, slider], () => {
    const { mean, modes, isInk } = stage.model;
    const moves = modes[select.selectedIndex];
    const [colorOf, scale] = isInk ? [] : stage.colors(moveLengths(moves), "Move per standard deviation");
    const shapes = stage.stops(slider, [-2, 2]).map((at) => stage.shape(shifted(mean, moves, at), { colorOf, caption: deviationText(at) }));
    return { scale, shapes, subject: `mode ${select.value}` };
  });
}

// `pictures` gives the `shapes` of the mean and of a specimen, to which any second pose is added.
function drawSpecimen(stage, specimens, pictures) {
  const usual = specimens.find((one) => one.missingShare || summary.diagnostics.doubtful_poses.includes(one.name)) ?? specimens[0];
  const paint = stage.row("specimen", [], () => {
    const specimen = selection.name === null ? usual : specimens.find(({ name }) => name === selection.name);
    if (!specimen) return { shapes: [stage.shape(stage.model.mean, { caption: `The mean; ${selection.name} is not among the specimens that can be drawn` })] };
    const { shapes, scale } = pictures(specimen);
    if (specimen.second) {
      const [{ turn, excess }, own] = [specimen.second, shapes[1]];
      const turned = { points: transformed(own.points, turn), normals: own.normals && transformed(own.normals, turn) };
      shapes.push({ ...own, ...turned, colorOf: null, landmarks: null, caption: `Its second pose, which fits ${percent(excess)} worse` });
    }
    // An odd specimen may reach far beyond the mean.
    const reach = Math.max(stage.reach, (stage.model.isInk ? 1.3 : 1.1) * largest(moveLengths(shapes[1].points)));
    return { scale, shapes: shapes.map((shape) => ({ ...shape, reach })) };
  });
  selection.followers.push(paint);
}
