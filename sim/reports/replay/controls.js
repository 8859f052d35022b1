// Joins the page's buttons, keys and search box to the player, and starts it.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 2;
const TAP_REACH = 16; // the pixels beyond a node's edge within which a tap chooses it

function watchButtons(player) {
  byId("play").addEventListener("click", () => player.togglePlay());
  byId("scrub").addEventListener("input", event => player.goTo(event.target.valueAsNumber));
  byId("zoom-in").addEventListener("click", () => player.magnify(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => player.magnify(1 / ZOOM_STEP));
  byId("show-all").addEventListener("click", () => player.showAll());
  byId("fit").checked = player.isFitted;
  byId("fit").addEventListener("change", event => {
    player.isFitted = event.target.checked;
    player.showMap();
  });
}

function watchKeys(player) {
  const actions = {
    " ": () => player.togglePlay(),
    ",": () => player.goTo(player.number - 1),
    ".": () => player.goTo(player.number + 1),
    Home: () => player.goTo(0),
    End: () => player.goTo(Infinity),
    "+": () => player.magnify(ZOOM_STEP),
    "=": () => player.magnify(ZOOM_STEP),
    "-": () => player.magnify(1 / ZOOM_STEP),
    0: () => player.showAll(),
    "/": () => byId("search").select(),
    Escape: () => player.choose(null),
  };
  byId("view").addEventListener("keydown", event => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = DIRECTIONS[event.key];
    if (direction && event.shiftKey) player.pan(direction);
    else if (direction) player.chooseToward(direction);
    else if (event.key in actions) actions[event.key]();
    else return;
    event.preventDefault();
  });
}

/** Makes typing choose the best match, and Enter the next. */
function watchSearch(player) {
  const search = byId("search");
  const chooseMatch = isNext => {
    const matches = nodesMatching(player.replay.labels, search.value);
    if (!matches.length) {
      byId("found").textContent = search.value.trim() ? "no match" : "";
      return;
    }
    const place = isNext ? (matches.indexOf(player.chosen) + 1) % matches.length : 0;
    byId("found").textContent = `${place + 1} of ${matches.length}`;
    player.find(matches[place]);
  };
  search.addEventListener("input", () => chooseMatch(false));
  search.addEventListener("keydown", event => {
    if (event.key === "Enter") chooseMatch(true);
  });
}

async function start() {
  const packed = byId("replay").textContent;
  const replay = await unpack(packed);
  const player = new Player(replay, new SavedPlace(packed));
  const showInScheme = () => {
    buildLegend(replay, player.hidden, () => player.showMap());
    buildTimeline(replay, number => player.goTo(number));
    player.show();
  };
  showInScheme();
  darkScheme.addEventListener("change", showInScheme);
  addEventListener("resize", () => player.showMap());
  watchButtons(player);
  watchKeys(player);
  watchSearch(player);
  watchGestures(byId("view"), player.viewport, {
    onMove: () => player.showMap(),
    onTap: pixel => player.choose(nodeNear(player.painter.pixels, pixel, player.painter.radius + TAP_REACH)),
  });
  byId("player").removeAttribute("aria-busy");
}

await start();
