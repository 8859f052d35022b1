// Draws one frame on the canvas. A message is the half of its link that ends at the receiver.

const LABEL_ROOM = 1800; // square pixels for each node; with less, only the chosen one and its senders are labelled
const MOST_LABELS = 300;
const LABEL_LENGTH = 20;
const FONT_PIXELS = 12;
const LABELS = "labels"; // the name under which the legend hides them

class MapPainter {
  constructor(canvas, replay, viewport, colours) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.replay = replay;
    this.viewport = viewport;
    this.colours = colours;
  }

  /** Draws the frame with this number. `hidden` names the entries of the legend that are switched off. */
  draw(number, chosen, hidden) {
    this.prepare(this.replay.frames[number]);
    const overlays = this.frame.overlays.filter(overlay => !hidden.has(overlay.label));
    const toChosen = messagesTo(this.frame, chosen);
    this.drawOverlays(overlays.filter(overlay => !OVER_NODES.has(overlay.kind)));
    this.pen.globalAlpha = chosen === null ? 1 : 0.35;
    this.drawMessages(this.messagesInView(hidden), 0.5, Math.max(0.5, this.size / 7));
    this.pen.globalAlpha = 1;
    if (chosen !== null) this.drawJourney(number, chosen);
    this.drawMessages(toChosen, 0, 2.5);
    this.drawNodes();
    this.drawOverlays(overlays.filter(overlay => OVER_NODES.has(overlay.kind)));
    if (chosen !== null) this.drawRing(chosen);
    const involved = chosen === null ? [] : [chosen, ...toChosen.map(message => this.frame.messages.sender[message])];
    const hasRoom = this.inView.length * LABEL_ROOM <= this.viewport.side ** 2;
    const others = hasRoom && !hidden.has(LABELS) ? this.inView : [];
    this.drawLabels(new Set([...involved, ...others]));
  }

  /** Clears the canvas, and works out where the frame's nodes are on it and how large. */
  prepare(frame) {
    const { canvas, viewport, replay } = this;
    viewport.follow(frame);
    canvas.width = Math.round(viewport.side * devicePixelRatio);
    canvas.height = canvas.width;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.frame = frame;
    this.pixels = replay.labels.map((_, node) => viewport.toPixels(pointAt(frame.places, node)));
    this.inView = [...this.pixels.keys()].filter(node => viewport.shows(this.pixels[node], -10));
    const spacing = (viewport.side * viewport.zoom) / Math.sqrt(replay.labels.length);
    this.size = Math.max(2, Math.min(16, spacing / 2, 1.5 * Math.sqrt(spacing)));
    this.radius = replay.nodeRadius ? Math.max(1.2, replay.nodeRadius * viewport.scale) : this.size / 2;
  }

  /** Gives the messages to draw. In a crowd those that get through would hide all else, and are left out. */
  messagesInView(hidden) {
    const isCrowd = this.inView.length > this.replay.crowd;
    const isShown = this.replay.states.map(state => !hidden.has(state.name) && (state.has_failed || !isCrowd));
    const { sender, receiver, state } = this.frame.messages;
    const isInView = node => this.viewport.shows(this.pixels[node]);
    return [...state.keys()].filter(k => isShown[state[k]] && (isInView(receiver[k]) || isInView(sender[k])));
  }

  /** Draws each of the messages from a share of the way along its link to its receiver. */
  drawMessages(numbers, share, width) {
    const { sender, receiver, state } = this.frame.messages;
    const line = k => [between(this.pixels[sender[k]], this.pixels[receiver[k]], share), this.pixels[receiver[k]]];
    this.replay.states.forEach(({ colour, dashes }, code) => {
      this.pen.strokeStyle = inScheme(colour);
      this.pen.setLineDash(width > 0.8 ? dashes.map(length => length * width) : []);
      strokeLines(this.pen, numbers.filter(k => state[k] === code).map(line), width);
    });
    this.pen.setLineDash([]);
  }

  drawOverlays(overlays) {
    for (const overlay of overlays) drawOverlay(this.pen, overlay, this.viewport, this.size);
  }

  drawNodes() {
    const pen = this.pen;
    pen.strokeStyle = pageColour("--text");
    pen.lineWidth = 0.7;
    for (const node of this.inView) {
      pen.beginPath();
      addCircle(pen, this.pixels[node], this.radius);
      pen.fillStyle = this.colours.shade(this.frame.values[0][node]);
      pen.fill();
      if (this.radius > 2) pen.stroke();
    }
  }

  /** Draws the way that a node has come, and a dashed line to its goal if it has one. */
  drawJourney(number, node) {
    const { pen, replay, viewport } = this;
    pen.strokeStyle = pageColour("--muted");
    const path = replay.frames.slice(0, number + 1).map(frame => viewport.toPixels(pointAt(frame.places, node)));
    strokeLines(pen, [path], 1.5);
    if (replay.goals) {
      pen.setLineDash([2, 5]);
      strokeLines(pen, [[this.pixels[node], viewport.toPixels(pointAt(replay.goals, node))]], 1.5);
      pen.setLineDash([]);
    }
  }

  drawRing(node) {
    const pen = this.pen;
    pen.strokeStyle = pageColour("--text");
    pen.lineWidth = 2.5;
    pen.beginPath();
    addCircle(pen, this.pixels[node], this.radius + 5);
    pen.stroke();
  }

  /** Labels the nodes in turn, and leaves out a label that would cover an earlier one. */
  drawLabels(nodes) {
    const pen = this.pen;
    pen.font = `${FONT_PIXELS}px system-ui, sans-serif`;
    pen.fillStyle = pageColour("--text");
    pen.strokeStyle = pageColour("--background");
    pen.lineWidth = 3;
    pen.lineJoin = "round";
    const lift = this.frame.overlays.some(overlay => overlay.kind === "bars") ? 0.6 * this.size : 0;
    const taken = [];
    for (const node of [...nodes].slice(0, MOST_LABELS)) {
      const label = this.replay.labels[node];
      const text = label.length > LABEL_LENGTH ? `${label.slice(0, LABEL_LENGTH - 1)}…` : label;
      const width = pen.measureText(text).width;
      const [x, y] = this.pixels[node];
      const gap = this.radius + 2;
      const left = x + gap + width > this.viewport.side ? x - gap - width : x + gap;
      const box = { left, right: left + width, bottom: Math.max(FONT_PIXELS, y - gap - lift) };
      if (taken.some(other => overlaps(box, other))) continue;
      taken.push(box);
      pen.strokeText(text, box.left, box.bottom);
      pen.fillText(text, box.left, box.bottom);
    }
  }
}

function overlaps(box, other) {
  return box.left < other.right && other.left < box.right && Math.abs(box.bottom - other.bottom) < FONT_PIXELS;
}
