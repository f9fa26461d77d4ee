// LOT's generated clouds in space, in the plane or as images.

const { shapes } = data;

// At each point, the root mean square distance of the sets' means from that of them all.
function spreadOfMeans({ means }) {
  const shares = data.sets.sizes.map((size) => size / total(data.sets.sizes));
  const middle = means.reduce((sum, mean, code) => shifted(sum, mean, shares[code]), new Float32Array(means[0].length));
  const gaps = means.map((mean) => moveLengths(shifted(mean, middle, -1)));
  return gaps[0].map((_, i) => Math.sqrt(total(gaps.map((gap, code) => shares[code] * gap[i] ** 2))));
}

function drawSeparation(stage) {
  const [from, to] = fillPair("separation", data.sets.names, shapes.pair);
  const all = byId("separation-all");
  stage.row("separation-shapes", [from, to, all], () => {
    const [first, second] = [from, to].map((select) => stage.model.means[select.selectedIndex]);
    from.disabled = to.disabled = Boolean(all?.checked);
    const [colorOf, scale] = stage.colors(all?.checked ? spreadOfMeans(stage.model) : moveLengths(shifted(second, first, -1)), "Distance");
    const subject = all?.checked ? "all at once" : `${from.value} and ${to.value}`;
    const mean = (more) => stage.shape(stage.model.mean, { colorOf, caption: "The mean cloud", ...more });
    if (stage.dim === 3) return { scale, subject, shapes: [mean(), mean({ caption: "From the other side", behind: true })] };
    const pair = all?.checked ? {} : { points: first, trails: second, caption: `${from.value}, with lines to ${to.value}` };
    return { scale, subject, shapes: [mean({ painter: paintDots, ...pair })] };
  });
}

async function drawShapes() {
  const isInk = data.view === "image";
  const look = isInk ? { painter: paintInk, weights: shapes.weights, pixel: shapes.pixel } : { painter: paintDots };
  const loose = { ...modelOf(shapes.points, look), isInk };
  const surface = shapes.surface && modelOf(shapes.surface);
  const stage = new Stage(surface ?? loose);
  drawSetMeans(stage, shapes.pair);
  drawModeShapes(stage, summary.mode_shares);
  drawSeparation(stage);
  drawSpecimen(stage, shapes.specimens, ({ name, mirrored, points: packed }) => {
    const points = unpacked(packed);
    const [colorOf, scale] = isInk ? [] : stage.colors(moveLengths(shifted(points, loose.mean, -1)), "Distance from the mean");
    return { scale, shapes: [{ ...look, points: loose.mean, caption: "The mean" }, { ...look, points, colorOf, caption: `${name}${mirrored ? ", mirrored" : ""}` }] };
  });
  byId("show-points")?.addEventListener("input", ({ target }) => {
    stage.model = target.checked ? loose : surface;
    stage.turnTo(stage.axes);
  });
}
