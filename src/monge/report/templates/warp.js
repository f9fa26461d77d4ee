// The warp's section: the sets' mean shapes, the modes, where they differ, and single specimens.

const { warp } = data.sections;

function drawDifferences(stage) {
  const explained = unpacked(warp.differences.explained);
  const differs = bytesOf(warp.differences.differs);
  const everywhere = byId("warp-everywhere");
  const top = largest(explained);
  const colorOf = (i) => warmth(differs[i] || everywhere.checked ? explained[i] : 0, top);
  const views = stage.dim === 3 ? [{ caption: "The mean shape" }, { caption: "From the other side", behind: true }] : [{ caption: "The mean shape" }];
  const shapes = views.map((view) => stage.shape(stage.model.mean, { colorOf, ...view }));
  stage.row("warp-differences", [everywhere], () => ({ shapes, scale: { top: 100 * top, title: "Share of the variation that is explained", suffix: "%" } }));
}

function specimenPictures(stage, specimen) {
  const [points, normals, distances, landmarks] = ["points", "normals", "distances", "landmarks"].map((key) => unpacked(specimen[key]));
  const top = 3 * warp.usualDistance;
  const near = new Uint16Array(bytesOf(warp.near).buffer);
  const missing = new Set(specimen.missing);
  const lack = specimen.missingShare ? `; the ${percent(specimen.missingShare)} that is missing is blue` : "";
  const mean = stage.shape(stage.model.mean, { colorOf: (i) => (missing.has(near[i]) ? [120, 170, 230] : BONE), landmarks: unpacked(warp.landmarks), caption: `The mean${lack}` });
  const chosen = { points, normals, landmarks, ghost: stage.model.mean, colorOf: (i) => warmth(distances[i], top), caption: `${specimen.name}${specimen.mirrored ? ", mirrored" : ""}` };
  return { shapes: [mean, chosen], scale: { top, title: `Distance from the mean, ${stage.model.units}` } };
}

async function drawWarp() {
  const stage = new Stage(modelOf(warp.forms, { normals: unpacked(warp.normals) }));
  drawSetMeans(stage, warp.pair);
  drawModeShapes(stage, summary.warp.mode_shares);
  if (warp.differences) drawDifferences(stage);
  drawSpecimen(stage, warp.specimens, (specimen) => specimenPictures(stage, specimen));
}
