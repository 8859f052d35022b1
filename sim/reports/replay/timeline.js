// The timeline of faults: a row for each kind, with a bar for each time that it struck.

/** Builds the rows. Each bar is a button, which calls `goTo` with the number of the first frame from its start on. */
function buildTimeline(replay, goTo) {
  const percent = steps => `${(100 * steps) / replay.steps}%`;
  const rows = replay.timeline.flatMap(({ label, colour, spans }) => {
    const bars = spans.map(({ start, end, words }) => {
      const bar = element("button", { type: "button", title: `${label} ${words}` });
      bar.setAttribute("aria-label", bar.title);
      bar.style.left = percent(start);
      bar.style.width = percent(end - start);
      bar.style.background = inScheme(colour);
      bar.addEventListener("click", () => goTo(firstFrameFrom(replay, start)));
      return bar;
    });
    return [element("span", { title: label }, label), element("div", { className: "track" }, ...bars)];
  });
  byId("timeline").replaceChildren(...rows);
}

function firstFrameFrom(replay, step) {
  const number = replay.frames.findIndex(frame => frame.step >= step);
  return number < 0 ? replay.frames.length - 1 : number;
}

/** Moves the line that marks the present in each row. */
function updateTimeline(replay, frame) {
  byId("timeline").style.setProperty("--now", `${(100 * frame.step) / replay.steps}%`);
}
