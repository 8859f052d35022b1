// The report's replay. A message is drawn as the half of its link at the receiver.
const replay = JSON.parse(document.getElementById("replay").textContent);
const [view, play, scrub, when, heard] = ["view", "play", "scrub", "when", "heard"].map(id => document.getElementById(id));
const pen = view.getContext("2d");
const DASHES = [[], [2, 4], [8, 3, 2, 3], [8, 5]];
const OUTAGES = ["", ", asleep", ", crashed"];
const radius = Math.max(1.2, Math.min(11, 80 / Math.sqrt(replay.labels.length)));
let chosen = null;
let timer = null;

const frame = () => replay.frames[scrub.valueAsNumber];

function place(node) {
  const places = frame().places ?? replay.frames[0].places;
  return [places[2 * node] / replay.grid * view.width, (1 - places[2 * node + 1] / replay.grid) * view.height];
}

function* messages() {
  const flat = frame().messages;
  for (let k = 0; k < flat.length; k += 4) yield { sender: flat[k], receiver: flat[k + 1], state: flat[k + 2], delay: flat[k + 3] };
}

function drawMessages(wanted, from, width) {
  replay.states.forEach(([, colour], state) => {
    pen.beginPath();
    for (const message of messages()) {
      if (message.state !== state || !wanted(message)) continue;
      const [x, y] = place(message.sender), [toX, toY] = place(message.receiver);
      pen.moveTo(x + (toX - x) * from, y + (toY - y) * from);
      pen.lineTo(toX, toY);
    }
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.setLineDash(DASHES[state]);
    pen.stroke();
  });
  pen.setLineDash([]);
}

function drawNode(node) {
  const [x, y] = place(node), [low, high] = replay.limits, outage = frame().outages[node];
  const shade = Math.round(Math.max(0, Math.min(1, (frame().values[node] - low) / (high - low))) * (replay.shades.length - 1));
  pen.beginPath();
  if (outage === 2) {
    const arm = radius + 2;
    for (const side of [-1, 1]) { pen.moveTo(x - arm, y - side * arm); pen.lineTo(x + arm, y + side * arm); }
    Object.assign(pen, { strokeStyle: replay.states[1][1], lineWidth: 4 });
    pen.stroke();
    return;
  }
  pen.arc(x, y, node === chosen ? radius + 4 : radius, 0, 2 * Math.PI);
  pen.fillStyle = outage ? "#999" : replay.shades[shade];
  pen.fill();
}

function drawShape({ kind, colour, points, radii }) {
  const zoom = view.width / replay.grid;
  const onView = ([x, y]) => [x * zoom, view.height - y * zoom];
  Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}66`, lineWidth: 2 });
  points.forEach((point, k) => {
    pen.beginPath();
    if (kind === "discs") {
      pen.arc(...onView(point), radii[k] * zoom, 0, 2 * Math.PI);
      pen.fill();
      return;
    }
    if (kind === "lines" || kind === "polygons") {
      for (const corner of point) pen.lineTo(...onView(corner));
      if (kind === "polygons") return pen.fill();
    } else {
      const [x, y] = onView(point), arm = radius + 3;
      pen.moveTo(x - arm, y); pen.lineTo(x + arm, y);
      pen.moveTo(x, y - arm); pen.lineTo(x, y + arm);
    }
    pen.stroke();
  });
}

function describe() {
  const line = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  if (chosen === null) return [line("p", "Click a node to see whom it heard.")];
  const list = document.createElement("ul");
  for (const { sender, receiver, state, delay } of messages()) {
    if (receiver !== chosen) continue;
    const fate = state === 0 && delay ? `delivered, ${delay} round${delay > 1 ? "s" : ""} later` : replay.states[state][0];
    list.append(line("li", `${replay.labels[sender]}: ${fate}`));
  }
  const title = line("b", `Node ${replay.labels[chosen]}${OUTAGES[frame().outages[chosen] ?? 0]}`);
  const sent = line("p", list.children.length ? "Sent to it in this round, by:" : "Nothing was sent to it in this round.");
  return [title, line("p", `${replay.shown}: ${frame().values[chosen]}`), sent, list];
}

function draw() {
  pen.clearRect(0, 0, view.width, view.height);
  frame().shapes.forEach(drawShape);
  pen.globalAlpha = chosen === null ? 0.9 : 0.25;
  drawMessages(() => true, 0.5, Math.max(0.4, radius / 7));
  pen.globalAlpha = 1;
  drawMessages(message => message.receiver === chosen, 0, 3);
  replay.labels.forEach((_, node) => drawNode(node));
  const { step, round } = frame();
  when.textContent = `step ${step}${round < 0 ? "" : `, round ${round}`}, t = ${+(step * replay.dt).toPrecision(6)} s`;
  heard.replaceChildren(...describe());
}

function stop() {
  timer = clearInterval(timer);
  play.textContent = "Play";
}

play.onclick = () => {
  if (timer) return stop();
  if (scrub.value === scrub.max) scrub.value = 0;
  play.textContent = "Pause";
  timer = setInterval(() => {
    scrub.stepUp();
    draw();
    if (scrub.value === scrub.max) stop();
  }, Math.max(40, Math.min(700, 8000 / replay.frames.length)));
};
scrub.oninput = () => { stop(); draw(); };
view.onclick = event => {
  const zoom = view.width / view.clientWidth;
  const distances = replay.labels.map((_, node) => Math.hypot(place(node)[0] - event.offsetX * zoom, place(node)[1] - event.offsetY * zoom));
  const nearest = distances.reduce((best, distance, node) => distance < distances[best] ? node : best, 0);
  chosen = distances[nearest] < radius + 20 ? nearest : null;
  draw();
};
draw();
