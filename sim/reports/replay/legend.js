// What explains the map: a legend whose entries can be switched off, and a bar that gives the scale.

const KEY_WIDTH = 30;
const KEY_HEIGHT = 18;

/** Lists all that any frame draws. Switching an entry changes `hidden`, and then calls `onChange`. */
function buildLegend(replay, hidden, onChange) {
  const keys = new Map();
  replay.states.forEach((state, code) => {
    if (replay.frames.some(frame => frame.messages.state.includes(code))) keys.set(state.name, messageKey(state));
  });
  for (const overlay of replay.frames.flatMap(frame => frame.overlays)) {
    if (!keys.has(overlay.label)) keys.set(overlay.label, overlayKey(overlay));
  }
  keys.set(LABELS, "");
  const entries = [...keys].map(([name, key]) => {
    const box = element("input", { type: "checkbox", checked: !hidden.has(name), autocomplete: "off" });
    box.addEventListener("change", () => {
      if (box.checked) hidden.delete(name);
      else hidden.add(name);
      onChange();
    });
    return element("label", {}, box, key, name);
  });
  byId("legend").replaceChildren(...entries);
}

/** Gives a small canvas, on which `draw` has been given a pen whose origin is the middle. */
function keyCanvas(draw) {
  const key = element("canvas", { width: 2 * KEY_WIDTH, height: 2 * KEY_HEIGHT });
  key.style.width = `${KEY_WIDTH}px`;
  const pen = key.getContext("2d");
  pen.setTransform(2, 0, 0, 2, KEY_WIDTH, KEY_HEIGHT);
  draw(pen);
  return key;
}

function messageKey({ colour, dashes }) {
  return keyCanvas(pen => {
    pen.strokeStyle = inScheme(colour);
    pen.setLineDash(dashes.map(length => 2 * length));
    strokeLines(pen, [[[-13, 0], [13, 0]]], 2);
  });
}

function overlayKey(overlay) {
  let points = overlay.corners === 1 ? [0, 0] : [-13, 0, 13, 0];
  if (overlay.kind === "polygons") points = [-7, -7, 7, -7, 7, 7, -7, 7];
  const sample = { ...overlay, points, corners: points.length / 2, radii: [8] };
  return keyCanvas(pen => drawOverlay(pen, sample, { toPixels: point => point, scale: 1 }, 9));
}

/** Gives the scale bar a round length, of at most a quarter of the map. A mere layout has no scale. */
function updateScaleBar(replay, viewport) {
  const bar = byId("ruler");
  bar.hidden = replay.gridLength === null;
  if (bar.hidden) return;
  const pixelLength = replay.gridLength / viewport.scale;
  const most = (pixelLength * viewport.side) / 4;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = [5, 2, 1].find(digit => digit * power <= most) * power;
  bar.style.width = `${length / pixelLength}px`;
  bar.textContent = `${Number(length.toPrecision(1))} ${replay.lengthUnit}`;
}
