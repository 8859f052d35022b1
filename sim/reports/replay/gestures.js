// What a mouse or a finger does on the map.

const TAP_PIXELS = 6; // a pointer that moves further has dragged

/** Makes a drag pan the viewport, and a pinch or the wheel zoom it. Calls `onMove` then, and `onTap` with a pixel. */
function watchGestures(canvas, viewport, { onMove, onTap }) {
  const pointers = new Map();
  let travelled = 0;

  canvas.addEventListener("pointerdown", event => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    travelled = pointers.size > 1 ? Infinity : 0;
  });

  canvas.addEventListener("pointermove", event => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const now = [event.offsetX, event.offsetY];
    pointers.set(event.pointerId, now);
    travelled += distance(before, now);
    const other = [...pointers.values()].find(pixel => pixel !== now);
    if (other) {
      viewport.magnify(distance(now, other) / Math.max(1, distance(before, other)), other);
    } else {
      viewport.pan(now[0] - before[0], now[1] - before[1]);
    }
    onMove();
  });

  canvas.addEventListener("pointerup", event => {
    if (pointers.delete(event.pointerId) && travelled < TAP_PIXELS) onTap([event.offsetX, event.offsetY]);
  });

  canvas.addEventListener("pointercancel", event => pointers.delete(event.pointerId));

  // Until the map has been chosen, the wheel scrolls the page past it. A touchpad's pinch comes with ctrlKey.
  const onWheel = event => {
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : 40 * event.deltaY;
    viewport.magnify(Math.exp(-pixels / 300), [event.offsetX, event.offsetY]);
    onMove();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

function distance([x, y], [otherX, otherY]) {
  return Math.hypot(x - otherX, y - otherY);
}
