// The part of the map that the canvas shows.

const MOST_ZOOM = 256;

/** Turns places on the replay's grid into pixels. `offset` is the view's middle, from that of the frame. */
class Viewport {
  constructor(canvas, grid) {
    this.canvas = canvas;
    this.grid = grid;
    this.side = 1;
    this.centre = [0, 0];
    this.reset();
  }

  reset() {
    this.zoom = 1;
    this.offset = [0, 0];
  }

  /** Takes in the frame's middle, and the width that the canvas now has. */
  follow(frame) {
    this.centre = frame.centre;
    this.side = this.canvas.clientWidth;
  }

  /** The pixels in one unit of the grid. */
  get scale() {
    return (this.zoom * this.side) / (2 * this.grid);
  }

  toPixels([x, y]) {
    const across = x - this.centre[0] - this.offset[0];
    const up = y - this.centre[1] - this.offset[1];
    return [this.side / 2 + across * this.scale, this.side / 2 - up * this.scale];
  }

  /** Says whether a pixel is on the canvas, and at least `margin` pixels from its edge. */
  shows([x, y], margin = 0) {
    return Math.min(x, y) >= margin && Math.max(x, y) <= this.side - margin;
  }

  /** Moves the map by so many pixels, but never so far that the view leaves it. */
  pan(right, down) {
    const reach = this.grid * (1 - 1 / this.zoom);
    const limited = length => Math.max(-reach, Math.min(reach, length));
    this.offset = [limited(this.offset[0] - right / this.scale), limited(this.offset[1] + down / this.scale)];
  }

  /** Magnifies by a factor, and keeps what is at the given pixel in its place. */
  magnify(factor, [x, y] = [this.side / 2, this.side / 2]) {
    const before = this.zoom;
    this.zoom = Math.max(1, Math.min(MOST_ZOOM, before * factor));
    const growth = this.zoom / before - 1;
    this.pan((this.side / 2 - x) * growth, (this.side / 2 - y) * growth);
  }

  /** Brings a place on the grid to the middle, or as near to it as the map's edge allows. */
  centreOn(place) {
    const [x, y] = this.toPixels(place);
    this.pan(this.side / 2 - x, this.side / 2 - y);
  }
}
