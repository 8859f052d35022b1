// The ways to choose a node: by its label, by a pixel near it, or by a direction from another.

/** Gives the nodes whose labels hold the text: an exact match first, and then those that begin with it. */
function nodesMatching(labels, text) {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return [];
  const ranks = [[], [], [], []];
  labels.forEach((label, node) => {
    const lower = label.toLowerCase();
    const rank = [label === text, lower === wanted, lower.startsWith(wanted), lower.includes(wanted)].indexOf(true);
    ranks[rank]?.push(node);
  });
  return ranks.flat();
}

/** Gives the node whose pixel has the least finite cost, or null if none has. */
function cheapestNode(pixels, cost) {
  let cheapest = null;
  let least = Infinity;
  pixels.forEach((pixel, node) => {
    const own = cost(pixel);
    if (own < least) {
      cheapest = node;
      least = own;
    }
  });
  return cheapest;
}

/** Gives the node that is nearest to a pixel, if it is within `reach` pixels. */
function nodeNear(pixels, target, reach = Infinity) {
  return cheapestNode(pixels, pixel => (distance(pixel, target) <= reach ? distance(pixel, target) : Infinity));
}

/** Gives the next node from a pixel in a direction on the screen, and prefers one that is straight ahead. */
function nodeToward(pixels, [fromX, fromY], [right, down]) {
  return cheapestNode(pixels, ([x, y]) => {
    const ahead = (x - fromX) * right + (y - fromY) * down;
    const aside = Math.abs((x - fromX) * down - (y - fromY) * right);
    return ahead > 0 ? ahead + 2 * aside : Infinity;
  });
}
