// Surfaces and outlines on plain canvases, which print, and of which a page may hold any number.
// Coordinates come as flat arrays, three numbers to a point.

const unit = (a) => a.map((value) => value / (Math.hypot(...a) || 1));
const BONE = [226, 215, 191];
const rgbOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

// The colour of a value on the warm scale from 0 to `top`.
function warmth(value, top) {
  const at = Math.min(Math.max(value / top || 0, 0), 1) * 255;
  warmth.table ??= range(256).map((step) => {
    const stop = Math.max(WARM.findIndex(([end]) => step / 255 <= end), 1);
    const [[start, from], [end, to]] = WARM.slice(stop - 1, stop + 1);
    return rgbOf(from).map((shade, i) => shade + ((rgbOf(to)[i] - shade) * (step / 255 - start)) / (end - start));
  });
  return warmth.table[Math.round(at)];
}

// Each point times a matrix, given by its rows.
function transformed(flat, [[a, b, c], [d, e, f], [g, h, k]]) {
  const result = new Float32Array(flat.length);
  for (let i = 0; i < flat.length; i += 3) {
    const [x, y, z] = [flat[i], flat[i + 1], flat[i + 2]];
    result[i] = a * x + b * y + c * z;
    result[i + 1] = d * x + e * y + f * z;
    result[i + 2] = g * x + h * y + k * z;
  }
  return result;
}

// The viewing axes (right, up, towards the eye) after a drag, in radians.
function orbited([right, up, toward], across, down) {
  const turn = (a, b, angle) => [1, -1].map((sign, i) => [a, b][i].map((value, j) => value * Math.cos(angle) + sign * [b, a][i][j] * Math.sin(angle)));
  [right, toward] = turn(right, toward, across);
  [up, toward] = turn(up, toward, -down);
  return [right, up, toward];
}

function meshNormals(points, faces) {
  const normals = new Float32Array(points.length);
  for (let f = 0; f < faces.length; f += 3) {
    const [a, b, c] = [3 * faces[f], 3 * faces[f + 1], 3 * faces[f + 2]];
    for (let i = 0; i < 3; i++) {
      const [j, k] = [(i + 1) % 3, (i + 2) % 3];
      const part = (points[b + j] - points[a + j]) * (points[c + k] - points[a + k]) - (points[b + k] - points[a + k]) * (points[c + j] - points[a + j]);
      normals[a + i] += part;
      normals[b + i] += part;
      normals[c + i] += part;
    }
  }
  return normals;
}

// Pixels that each keep the nearest thing drawn on them.
class DepthImage {
  constructor(width, height) {
    this.image = new ImageData(width, height);
    this.depths = new Float32Array(width * height).fill(-Infinity);
  }

  put(x, y, depth, red, green, blue) {
    const at = y * this.image.width + x;
    if (depth <= this.depths[at]) return;
    this.depths[at] = depth;
    const pixels = this.image.data;
    pixels[4 * at] = red;
    pixels[4 * at + 1] = green;
    pixels[4 * at + 2] = blue;
    pixels[4 * at + 3] = 255;
  }

  // The first and last pixel between two places, along a side of this length.
  static span = (low, high, side) => [Math.max(Math.ceil(low), 0), Math.min(Math.floor(high), side - 1)];

  triangle(seen, colors, a, b, c) {
    const [ax, ay, bx, by, cx, cy] = [seen[a], seen[a + 1], seen[b], seen[b + 1], seen[c], seen[c + 1]];
    const area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay);
    const [left, right] = DepthImage.span(Math.min(ax, bx, cx), Math.max(ax, bx, cx), this.image.width);
    const [top, bottom] = DepthImage.span(Math.min(ay, by, cy), Math.max(ay, by, cy), this.image.height);
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const u = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area;
        const v = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area;
        const w = 1 - u - v;
        if (!(u >= -1e-4 && v >= -1e-4 && w >= -1e-4)) continue;
        const mix = (values, i) => w * values[a + i] + u * values[b + i] + v * values[c + i];
        this.put(x, y, mix(seen, 2), mix(colors, 0), mix(colors, 1), mix(colors, 2));
      }
    }
  }

  // Calls `cover` with each pixel of a disc that lies in the surface, its depth, and a weight that fades to the rim.
  disc(seen, normals, at, radius, cover) {
    const [nx, ny, nz] = unit([normals[at], -normals[at + 1], normals[at + 2]]);
    const steepest = Math.max(Math.abs(nz), 0.4) * (nz < 0 ? -1 : 1);
    const [left, right] = DepthImage.span(seen[at] - radius, seen[at] + radius, this.image.width);
    const [top, bottom] = DepthImage.span(seen[at + 1] - radius, seen[at + 1] + radius, this.image.height);
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const dx = x - seen[at];
        const dy = y - seen[at + 1];
        const rise = -(nx * dx + ny * dy) / steepest;
        const inside = 1 - (dx * dx + dy * dy + rise * rise) / (radius * radius);
        if (inside > 0) cover(y * this.image.width + x, seen[at + 2] + rise, inside * inside);
      }
    }
  }

  // Points as one surface: each pixel blends the discs that lie at its front.
  splats(seen, normals, colors, radius) {
    const { depths, image } = this;
    for (let at = 0; at < seen.length; at += 3) {
      this.disc(seen, normals, at, 0.8 * radius, (pixel, depth) => (depths[pixel] = Math.max(depths[pixel], depth)));
    }
    const sums = new Float32Array(image.data.length);
    for (let at = 0; at < seen.length; at += 3) {
      this.disc(seen, normals, at, radius, (pixel, depth, weight) => {
        const share = weight * (1 - (depths[pixel] - depth) / (1.5 * radius));
        if (!(share > 0 && share < Infinity)) return;
        for (let i = 0; i < 3; i++) sums[4 * pixel + i] += share * colors[at + i];
        sums[4 * pixel + 3] += share;
      });
    }
    for (let at = 0; at < sums.length; at += 4) {
      if (!sums[at + 3]) continue;
      for (let i = 0; i < 3; i++) image.data[at + i] = sums[at + i] / sums[at + 3];
      image.data[at + 3] = 255;
    }
  }
}

// Lit from over the viewer's left shoulder, on whichever side faces them.
function litColors(normals, colorOf) {
  const colors = new Float32Array(normals.length);
  for (let i = 0; i < normals.length; i += 3) {
    const [x, y, z] = [normals[i], normals[i + 1], normals[i + 2]];
    const light = 0.42 + 0.62 * Math.abs((-0.35 * x + 0.45 * y + 0.82 * z) / (Math.hypot(x, y, z) || 1));
    const color = colorOf(i / 3);
    for (let j = 0; j < 3; j++) colors[i + j] = light * color[j];
  }
  return colors;
}

// A shape has `points`, and `faces` or `normals` unless it is an outline. It may have `colorOf` for
// each point, `landmarks`, and a `ghost` outline to draw behind it. `reach` fills half the width.
function paintShape(context, shape, axes, reach, width, height) {
  const scale = width / (2 * reach);
  const onScreen = (flat) => transformed(flat, axes).map((value, i) => [width / 2, height / 2, 0][i % 3] + (i % 3 === 1 ? -scale : scale) * value);
  const seen = onScreen(shape.points);
  const colorOf = shape.colorOf ?? (() => BONE);
  let isVisible = () => true;
  if (shape.faces || shape.normals) {
    const picture = new DepthImage(width, height);
    const normals = transformed(shape.normals ?? meshNormals(shape.points, shape.faces), axes);
    const colors = litColors(normals, colorOf);
    const { faces } = shape;
    if (faces) for (let f = 0; f < faces.length; f += 3) picture.triangle(seen, colors, 3 * faces[f], 3 * faces[f + 1], 3 * faces[f + 2]);
    else picture.splats(seen, normals, colors, (2.6 * width) / Math.sqrt(seen.length));
    context.putImageData(picture.image, 0, 0);
    isVisible = (x, y, depth) => !(picture.depths[Math.round(y) * width + Math.round(x)] > depth + width / 30);
  } else {
    if (shape.ghost) strokeOutline(context, onScreen(shape.ghost), () => rgbOf(GREY), width / 300);
    strokeOutline(context, seen, () => [56, 66, 77], width / 55);
    strokeOutline(context, seen, colorOf, width / 75);
  }
  const landmarks = onScreen(shape.landmarks ?? []);
  Object.assign(context, { fillStyle: ACCENT, strokeStyle: "white", lineWidth: width / 400 });
  for (let at = 0; at < landmarks.length; at += 3) {
    if (!isVisible(...landmarks.subarray(at, at + 3))) continue;
    context.beginPath();
    context.arc(landmarks[at], landmarks[at + 1], width / 100, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}

function strokeOutline(context, seen, colorOf, lineWidth) {
  Object.assign(context, { lineWidth, lineCap: "round" });
  for (let at = 0; at < seen.length; at += 3) {
    const next = (at + 3) % seen.length;
    context.strokeStyle = `rgb(${colorOf(at / 3)})`;
    context.beginPath();
    context.moveTo(seen[at], seen[at + 1]);
    context.lineTo(seen[next], seen[next + 1]);
    context.stroke();
  }
}

// Calls `turn` with radians across and down while the pointer drags or an arrow key is pressed, and
// `rest` afterwards. The wheel and an upward swipe still scroll the page.
function makeTurnable(canvas, turn, rest) {
  canvas.tabIndex = 0;
  canvas.classList.add("turnable");
  let last = null;
  canvas.addEventListener("pointerdown", (event) => {
    last = event;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!last) return;
    turn((event.clientX - last.clientX) / 100, (event.clientY - last.clientY) / 100);
    last = event;
  });
  canvas.addEventListener("lostpointercapture", () => {
    last = null;
    rest();
  });
  const arrows = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] };
  canvas.addEventListener("keydown", (event) => {
    if (!arrows[event.key]) return;
    event.preventDefault();
    turn(...arrows[event.key]);
  });
  canvas.addEventListener("keyup", (event) => arrows[event.key] && rest());
}
