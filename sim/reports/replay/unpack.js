// Reads the data that data.py packed into the page.

/** Gives the replay, in which each array's number has been replaced by the array. */
async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), character => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const replay = await new Response(text).json();
  const array = number => replay.arrays[number] ?? null;
  replay.goals = array(replay.goals);
  for (const readout of replay.readouts) {
    readout.about = array(readout.about);
  }
  for (const frame of replay.frames) {
    frame.places = array(frame.places);
    frame.outages = array(frame.outages);
    frame.values = frame.values.map(array);
    for (const column of Object.keys(frame.messages)) {
      frame.messages[column] = array(frame.messages[column]);
    }
    for (const overlay of frame.overlays) {
      overlay.points = array(overlay.points);
      overlay.radii = array(overlay.radii);
    }
  }
  return replay;
}

/** Gives the point with this number from a flat list of x and y. */
function pointAt(points, number) {
  return [points[2 * number], points[2 * number + 1]];
}

/** Gives the numbers of the frame's messages to a node. */
function messagesTo(frame, node) {
  const numbers = [];
  frame.messages.receiver.forEach((receiver, number) => {
    if (receiver === node) numbers.push(number);
  });
  return numbers;
}
