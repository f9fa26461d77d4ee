// Figures as files, each with its title, its key and its colour scale.

// A button for each format. `save` gets "svg" or "png".
function saveButtons(save) {
  const buttons = ["svg", "png"].map((format) => button(`Save as ${format.toUpperCase()}`, () => save(format)));
  return Object.assign(element("div", ...buttons), { className: "saving" });
}

// The bold opening of a plot's caption, or else the heading that it stands under.
function titleOf(graph) {
  const opening = graph.closest("figure")?.querySelector("figcaption b");
  const heading = graph.closest("section")?.querySelector("h2") ?? document.querySelector("h1");
  return graph.dataset.title ?? (opening ?? heading).textContent.replace(/[.,:]$/, "");
}

// `layout.meta.key` lists the marks that the page explains outside the plot.
function savePlot(graph, format) {
  const key = keyTraces(graph.layout.meta?.key ?? []);
  const traces = key.length ? [...graph.data.map((trace) => ({ ...trace, showlegend: false })), ...key] : graph.data;
  const layout = { ...structuredClone(graph.layout), title: { text: plain(titleOf(graph)), font: { size: 15 } }, margin: { l: 20, r: 20, t: 64, b: 20 } };
  if (graph.layout.title?.text) layout.title.subtitle = { text: graph.layout.title.text };
  const hasScale = graph.data.some((trace) => trace.marker?.colorbar);
  if (key.length) Object.assign(layout, { showlegend: true, legend: hasScale ? { orientation: "h", y: -0.2 } : {} });
  const [width, height] = [Math.max(graph.clientWidth, 800), Math.max(graph.clientHeight, 21 * key.length) + 100];
  return Plotly.downloadImage({ data: traces, layout }, { format, width, height, scale: format === "png" ? 3 : 1, filename: graph.id });
}

function vector(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const centredText = (text, x, y, size = 13) => vector("text", { x, y, "font-size": size, "font-family": "sans-serif", "text-anchor": "middle", fill: INK }, text);

// Captioned canvases in a row, under a title and over a colour bar if there is one.
async function saveShapes(title, figures, bar, filename, format) {
  const side = 340;
  const [width, height] = [Math.max(side * figures.length, 500), side + (bar ? 145 : 75)];
  const left = (width - side * figures.length) / 2;
  const pictures = figures.flatMap(({ firstChild: canvas, lastChild: caption }, i) => [
    vector("image", { href: canvas.toDataURL(), x: left + i * side, y: 40, width: side, height: side }),
    centredText(caption.textContent, left + (i + 0.5) * side, side + 58),
  ]);
  const sheet = vector("svg", { width, height }, vector("rect", { width, height, fill: "white" }), centredText(title, width / 2, 26, 16), ...pictures);
  if (bar) sheet.append(vector("g", { transform: `translate(${(width - bar.getAttribute("width")) / 2} ${side + 76})` }, bar.cloneNode(true)));
  let href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(sheet))}`;
  if (format === "png") {
    const image = Object.assign(new Image(), { src: href });
    await image.decode();
    const canvas = Object.assign(element("canvas"), { width: 2 * width, height: 2 * height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    href = canvas.toDataURL();
  }
  Object.assign(element("a"), { href, download: `${filename}.${format}` }).click();
}
