// The replay's state, which is a frame, a chosen node and a view, and all that changes it.

const PLAY_SECONDS = 10;
const READABLE_NODES = 30; // a search zooms in until about so many are in view

class Player {
  constructor(replay, savedPlace) {
    const canvas = byId("view");
    this.replay = replay;
    this.savedPlace = savedPlace;
    this.viewport = new Viewport(canvas, replay.grid);
    this.colours = new ColourScale(replay);
    this.painter = new MapPainter(canvas, replay, this.viewport, this.colours);
    this.timer = null;
    const place = savedPlace.load() ?? {};
    this.number = place.number ?? 0;
    this.chosen = place.chosen ?? null;
    this.hidden = new Set(place.hidden);
    this.isFitted = place.isFitted ?? false;
    Object.assign(this.viewport, place.view);
  }

  get frame() {
    return this.replay.frames[this.number];
  }

  /** Stops at the frame with this number, or at the nearest that there is. */
  goTo(number) {
    this.pause();
    this.showFrame(Math.max(0, Math.min(this.replay.frames.length - 1, number)));
  }

  togglePlay() {
    if (this.timer !== null) {
      this.pause();
      return;
    }
    const count = this.replay.frames.length;
    if (this.number === count - 1) this.showFrame(0);
    const advance = () => (this.number + 2 < count ? this.showFrame(this.number + 1) : this.goTo(count - 1));
    this.timer = setInterval(advance, Math.max(30, Math.min(700, (1000 * PLAY_SECONDS) / count)));
    byId("play").textContent = "Pause";
    byId("heard").setAttribute("aria-live", "off");
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    byId("play").textContent = "Play";
    byId("heard").setAttribute("aria-live", "polite");
  }

  /** Chooses a node, or with null none. */
  choose(node) {
    this.chosen = node;
    this.keepChosenInView();
    this.show();
  }

  /** Chooses the next node in a direction on the screen, or at first the one in the middle of the view. */
  chooseToward(direction) {
    const pixels = this.painter.pixels;
    const middle = this.viewport.side / 2;
    if (this.chosen === null) {
      this.choose(nodeNear(pixels, [middle, middle]));
    } else {
      this.choose(nodeToward(pixels, pixels[this.chosen], direction) ?? this.chosen);
    }
  }

  /** Chooses a node that the reader has not seen yet, and comes close enough for it to be told from the others. */
  find(node) {
    const zoom = Math.sqrt(this.replay.labels.length / READABLE_NODES);
    if (zoom > 2) this.viewport.magnify(Math.max(1, zoom / this.viewport.zoom));
    this.viewport.centreOn(pointAt(this.frame.places, node));
    this.choose(node);
  }

  magnify(factor) {
    this.viewport.magnify(factor);
    if (this.chosen !== null) this.viewport.centreOn(pointAt(this.frame.places, this.chosen));
    this.showMap();
  }

  /** Moves the view by a fifth of its width in a direction on the screen. */
  pan([right, down]) {
    const stride = this.viewport.side / 5;
    this.viewport.pan(-right * stride, -down * stride);
    this.showMap();
  }

  showAll() {
    this.viewport.reset();
    this.showMap();
  }

  showFrame(number) {
    this.number = number;
    this.keepChosenInView();
    this.show();
  }

  keepChosenInView() {
    if (this.chosen === null) return;
    const place = pointAt(this.frame.places, this.chosen);
    this.viewport.follow(this.frame);
    if (!this.viewport.shows(this.viewport.toPixels(place), 20)) this.viewport.centreOn(place);
  }

  /** Brings the whole replay up to date. */
  show() {
    const { replay, frame } = this;
    const when = [replay.steps > 1 ? `step ${frame.step}` : "", frame.title].filter(Boolean).join(", ");
    byId("when").textContent = when;
    byId("scrub").value = this.number;
    byId("scrub").setAttribute("aria-valuetext", when);
    const chooseSender = node => {
      byId("view").focus({ preventScroll: true }); // the button that had the focus is about to go
      this.choose(node);
    };
    byId("heard").replaceChildren(...describeNode(replay, frame, this.chosen, chooseSender));
    updateTimeline(replay, frame);
    this.showMap();
  }

  /** Brings the map and its scales up to date. */
  showMap() {
    const { number, chosen, hidden, isFitted, viewport } = this;
    this.colours.update(this.frame, isFitted);
    this.painter.draw(number, chosen, hidden);
    updateScaleBar(this.replay, viewport);
    byId("crowd").hidden = this.painter.inView.length <= this.replay.crowd;
    byId("view").classList.toggle("zoomed", viewport.zoom > 1);
    const view = { zoom: viewport.zoom, offset: viewport.offset };
    this.savedPlace.save({ number, chosen, hidden: [...hidden], isFitted, view });
  }
}
