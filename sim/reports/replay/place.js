// Remembers the reader's place in the replay for as long as the tab is open, so that Back and Reload return to it.

/** Keeps the place under a key of this page and its data. Where a browser refuses storage, nothing is kept. */
class SavedPlace {
  constructor(packed) {
    this.key = `gnn-sim replay ${location.pathname} ${packed.slice(-16)}`; // gzip ends in a checksum
  }

  load() {
    try {
      return JSON.parse(sessionStorage.getItem(this.key));
    } catch {
      return null;
    }
  }

  save(place) {
    try {
      sessionStorage.setItem(this.key, JSON.stringify(place));
    } catch {
      // The replay works without it.
    }
  }
}
