// Draws a world's shapes and the marks of its faults, as overlays.py does for the figures.

/** The width of each kind of line, as a share of a node's diameter. */
const LINE_WIDTHS = { lines: 0.25, links: 0.1, bars: 0.45 };

/** The kinds that lie over the nodes. All others lie under the messages. */
const OVER_NODES = new Set(["rings", "squares", "blanks", "crosses", "breaks"]);

/** Draws an overlay. `view` gives `toPixels` and `scale`, and a node is `size` pixels wide. */
function drawOverlay(pen, overlay, view, size) {
  const things = [];
  for (let first = 0; 2 * first < overlay.points.length; first += overlay.corners) {
    things.push(Array.from({ length: overlay.corners }, (_, k) => view.toPixels(pointAt(overlay.points, first + k))));
  }
  pen.save();
  pen.strokeStyle = inScheme(overlay.colour);
  pen.fillStyle = pen.strokeStyle;
  pen.lineWidth = Math.max(0.6, size / 7);
  if (overlay.kind === "discs" || overlay.kind === "polygons") {
    fillAreas(pen, overlay, things, view.scale);
  } else if (overlay.kind === "breaks") {
    strokeLines(pen, things, 3.5);
    strokeCrosses(pen, things.map(([start, end]) => between(start, end, 0.5)), 7);
  } else if (overlay.kind in LINE_WIDTHS) {
    strokeLines(pen, things, Math.max(0.5, LINE_WIDTHS[overlay.kind] * size));
  } else {
    const least = overlay.isFault ? Math.min(4, 50 / Math.sqrt(things.length)) : 0; // a few must show in any crowd
    drawMarkers(pen, overlay.kind, things.flat(), Math.max(least, size / 2));
  }
  pen.restore();
}

function fillAreas(pen, overlay, things, scale) {
  pen.globalAlpha = overlay.opacity * (darkScheme.matches ? 1.5 : 1);
  things.forEach((corners, number) => {
    pen.beginPath();
    if (overlay.kind === "discs") {
      addCircle(pen, corners[0], Math.abs(overlay.radii[number]) * scale);
    } else {
      addLine(pen, corners);
    }
    pen.fill();
  });
}

function drawMarkers(pen, kind, pixels, radius) {
  if (kind === "crosses") {
    strokeCrosses(pen, pixels, radius);
    return;
  }
  const arm = 1.5 * radius;
  pen.beginPath();
  for (const [x, y] of pixels) {
    if (kind === "marks") {
      addLine(pen, [[x - arm, y], [x + arm, y]]);
      addLine(pen, [[x, y - arm], [x, y + arm]]);
    } else if (kind === "squares") {
      pen.rect(x - arm, y - arm, 2 * arm, 2 * arm);
    } else {
      addCircle(pen, [x, y], kind === "rings" ? 1.7 * radius : radius);
    }
  }
  if (kind === "blanks") {
    pen.fillStyle = pageColour("--background");
    pen.fill();
  }
  pen.stroke();
}

/** Draws each cross on a wider one in the background's colour, so that it stands out from whatever is under it. */
function strokeCrosses(pen, pixels, arm) {
  const strokes = pixels.flatMap(([x, y]) => [-arm, arm].map(rise => [[x - arm, y - rise], [x + arm, y + rise]]));
  const colour = pen.strokeStyle;
  pen.lineCap = "round";
  pen.strokeStyle = pageColour("--background");
  strokeLines(pen, strokes, 0.9 * arm);
  pen.strokeStyle = colour;
  strokeLines(pen, strokes, 0.55 * arm);
}

/** Draws lines through pixels. A browser strokes many short paths far faster than one that holds them all. */
function strokeLines(pen, lines, width) {
  const batch = 200;
  pen.lineWidth = width;
  for (let first = 0; first < lines.length; first += batch) {
    pen.beginPath();
    for (const line of lines.slice(first, first + batch)) addLine(pen, line);
    pen.stroke();
  }
}

function addLine(pen, [start, ...others]) {
  pen.moveTo(...start);
  for (const pixel of others) pen.lineTo(...pixel);
}

function addCircle(pen, [x, y], radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** Gives the pixel that lies at a share of the way from one to another. */
function between([x, y], [toX, toY], share) {
  return [x + share * (toX - x), y + share * (toY - y)];
}
