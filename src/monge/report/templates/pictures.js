// Clouds without a surface, on plain canvases. The painters take what `paintShape` takes.

// Each point as pixels across, pixels down and nearness to the eye.
function onCanvas(flat, axes, reach, width, height) {
  const [turned, scale] = [transformed(flat, axes), width / (2 * reach)];
  return range(flat.length / 3).map((i) => [width / 2 + scale * turned[3 * i], height / 2 - scale * turned[3 * i + 1], scale * turned[3 * i + 2]]);
}

// Plain dots are shaded by their depth, which shows their form. `trails` are where lines from them end.
function paintDots(context, { points, colorOf, trails }, axes, reach, width, height) {
  const seen = onCanvas(points, axes, reach, width, height);
  Object.assign(context, { strokeStyle: "#6b7785", lineWidth: width / 680 });
  onCanvas(trails ?? [], axes, reach, width, height).forEach(([x, y], i) => {
    context.moveTo(seen[i][0], seen[i][1]);
    context.lineTo(x, y);
  });
  context.stroke();
  for (const i of range(seen.length).sort((a, b) => seen[a][2] - seen[b][2])) {
    const [x, y, near] = seen[i];
    context.fillStyle = colorOf ? `rgb(${colorOf(i)})` : `hsl(210 65% ${48 - (75 * near) / width}%)`;
    context.beginPath();
    context.arc(x, y, width / 70, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}

// Each point as a soft spot of ink, about as wide as a `pixel` of the images.
function paintInk(context, { points, weights, pixel }, axes, reach) {
  const side = (context.canvas.width = context.canvas.height = 112);
  const width = Math.max((0.52 * pixel * side) / (2 * reach), 3);
  const ink = new Float32Array(side * side);
  onCanvas(points, axes, reach, side, side).forEach(([x, y], index) => {
    const [across, down] = [x, y].map((at) => range(side).map((i) => Math.exp(-0.5 * ((i + 0.5 - at) / width) ** 2)));
    down.forEach((height, row) => {
      if (height > 1e-3) for (let i = 0; i < side; i++) ink[row * side + i] += weights[index] * height * across[i];
    });
  });
  const image = context.createImageData(side, side);
  const darkest = largest(ink);
  ink.forEach((amount, i) => image.data.set([18, 56, 100, 350 * (amount / darkest) ** 2], 4 * i));
  context.putImageData(image, 0, 0);
}
