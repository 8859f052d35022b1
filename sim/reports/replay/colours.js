// The scale that colours the nodes. It always holds every value that it is used for, so nothing is clipped.

class ColourScale {
  constructor(replay) {
    this.replay = replay;
    this.limits = replay.scale.limits;
    byId("scale-name").textContent = replay.scale.label;
    byId("shades").style.background = `linear-gradient(90deg, ${replay.shades.join(", ")})`;
  }

  /** Spans the values of the whole episode, or if `isFitted` those of this frame alone. */
  update(frame, isFitted) {
    this.limits = isFitted ? this.limitsOf(frame.values[0]) : this.replay.scale.limits;
    const [low, high] = this.limits;
    const digits = 3 + Math.max(0, Math.floor(Math.log10(Math.max(-low, high) / (high - low))));
    byId("lowest").textContent = Number(low.toPrecision(digits));
    byId("highest").textContent = Number(high.toPrecision(digits));
  }

  limitsOf(values) {
    const known = values.filter(value => value !== null);
    const low = known.reduce((least, value) => Math.min(least, value), Infinity);
    const high = known.reduce((most, value) => Math.max(most, value), -Infinity);
    if (!(high > low)) return this.replay.scale.limits;
    const reach = Math.max(-low, high);
    return this.replay.scale.isSigned ? [-reach, reach] : [low, high];
  }

  /** Gives a value's colour. Rounding may have put it a hair beyond the limits. */
  shade(value) {
    if (value === null) return "transparent";
    const [low, high] = this.limits;
    const share = Math.max(0, Math.min(1, (value - low) / (high - low)));
    return this.replay.shades[Math.round(share * (this.replay.shades.length - 1))];
  }
}
