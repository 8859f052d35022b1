// The panel about the chosen node: its readouts, and what became of the messages to it.

const OUTAGES = ["", ", asleep", ", crashed"];
const LISTED_MESSAGES = 200;

/** Gives the panel's elements. Each sender is a button, which calls `choose` with that node. */
function describeNode(replay, frame, node, choose) {
  const noun = replay.nouns[0];
  if (node === null) {
    return [element("p", { className: "note" }, `Choose any ${noun} to see its state and whom it heard.`)];
  }
  const name = `${noun[0].toUpperCase()}${noun.slice(1)} ${replay.labels[node]}`;
  const messages = messagesTo(frame, node);
  const items = messages.slice(0, LISTED_MESSAGES).map(number => {
    const sender = frame.messages.sender[number];
    const button = element("button", { type: "button", onclick: () => choose(sender) }, replay.labels[sender]);
    return element("li", {}, button, `: ${describeMessage(replay, frame, number)}`);
  });
  if (messages.length > items.length) items.push(element("li", {}, `and ${messages.length - items.length} more`));
  return [
    element("b", {}, name + OUTAGES[frame.outages[node]]),
    element("dl", {}, ...describeReadouts(replay, frame, node)),
    element("p", {}, introduceMessages(items.length, node < frame.complete)),
    element("ul", {}, ...items),
  ];
}

function introduceMessages(count, isComplete) {
  if (!isComplete) return "This round has too many messages, and some or all of those to it are left out.";
  return count ? "Messages to it in this round, from:" : "It has no message in this round.";
}

function describeReadouts(replay, frame, node) {
  return replay.readouts.flatMap(({ name, unit, words, about }, number) => {
    const value = frame.values[number][node];
    if (value === null && about) return [];
    const term = about ? `${name} ${replay.labels[about[node]] ?? "outside"}` : name;
    const text = value === null ? "none" : (words[value] ?? `${value} ${unit}`.trim());
    return [element("dt", {}, term), element("dd", {}, text)];
  });
}

/** Says what has become of a message by the end of this round, and why or when. */
function describeMessage(replay, frame, number) {
  const state = replay.states[frame.messages.state[number]].name;
  const delay = frame.messages.delay[number];
  const cause = replay.linkModels[frame.messages.cause[number]];
  const rounds = `${delay} round${delay === 1 ? "" : "s"}`;
  if (cause !== undefined) return cause === state ? state : `${state} (${cause})`;
  if (state === "late") return `late, by a delay of ${rounds}`;
  if (state === "on its way") {
    return frame.step + delay < replay.steps ? `on its way, due in ${rounds}` : "on its way when the episode ends";
  }
  return delay ? `${state}, ${rounds} after it was sent` : state;
}
