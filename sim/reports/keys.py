"""Names a scenario's dotted keys in words, for the axes and sentences of sweeps and stress tests."""

from typing import Any, NamedTuple

from sim.worlds.descriptions import with_unit


class Title(NamedTuple):
    """Holds a key's name in words, and the unit of its values."""

    words: str
    unit: str = ""

    @property
    def label(self) -> str:
        return with_unit(self.words, self.unit)


OF_LINK_MODELS = {
    "absolute.epsilon": Title("absolute error ε of the shift"),
    "add.count": Title("number of added links"),
    "burst.mean_length": Title("mean length of an outage", "rounds"),
    "burst.p": Title("share of time that a link is out"),
    "clock.rate": Title("clock rate", "node steps per world step"),
    "contention.bitrate": Title("bit rate of the channel", "bit/s"),
    "contention.capture": Title("capture threshold", "dB"),
    "contention.header": Title("packet header", "bytes"),
    "contention.slots": Title("number of slots in a round"),
    "crash.fraction": Title("share of nodes that crash"),
    "crash.nodes": Title("crashed node"),
    "cut.links": Title("cut link"),
    "delay.jitter": Title("jitter", "rounds"),
    "delay.rounds": Title("message delay", "rounds"),
    "dilation.epsilon": Title("dilation ε of the shift"),
    "jam.p": Title("loss probability under jamming"),
    "jam.radius": Title("radius of the jammed disc"),
    "loss.p": Title("message loss probability"),
    "loss.p_far": Title("loss probability of far links"),
    "noise.std": Title("standard deviation of the message noise"),
    "quantize.bits": Title("size of a value", "bits"),
    "quantize.budget": Title("size of a message", "bits"),
    "radio.exponent": Title("path loss exponent"),
    "radio.loss_at_1m": Title("path loss at 1 m", "dB"),
    "radio.power": Title("transmit power", "dBm"),
    "radio.sensitivity": Title("receiver sensitivity", "dBm"),
    "radio.shadowing": Title("shadowing", "dB"),
    "relative.epsilon": Title("relative error ε of the shift"),
    "rewire.fraction": Title("share of links that are rewired"),
    "wake.every": Title("waking period", "steps"),
}
OF_WORLDS = {
    "flocking.max_acceleration": Title("largest acceleration", "m/s²"),
    "flocking.nodes": Title("number of robots"),
    "flocking.radius": Title("communication range", "m"),
    "flocking.speed": Title("starting speed", "m/s"),
    "grid.inertia": Title("inertia constant H", "s"),
    "grid.reserve": Title("reserve", "share of a generator's rating"),
    "navigation.nodes": Title("number of robots"),
    "navigation.obstacles": Title("number of obstacles"),
    "navigation.radius": Title("communication range", "m"),
    "navigation.side": Title("side of the field", "m"),
    "sensor.missing": Title("share of readings that are held out"),
    "sensor.nodes": Title("number of stations"),
    "sensor.noise": Title("standard deviation of the sensor noise"),
    "traffic.load": Title("traffic load"),
}
OF_ANY_SCENARIO = {
    "controller.hold": Title("time that a message is held", "steps"),
    "links": Title("link faults"),
    "world.dt": Title("time step", "s"),
    "world.nodes": Title("number of nodes"),
    "world.steps": Title("length of an episode", "steps"),
}


def title_of(key: str, summary: dict[str, Any]) -> Title:
    """Gives a key's name in words, and its unit. Any key that is not listed here is spelled out from its parts."""
    section, *path = key.split(".")
    if section == "links" and len(path) == 1:
        return Title(f"link model {path[0]}")
    if section == "links" and path:
        return _of_link_model(int(path[0]), ".".join(path[1:]), summary.get("link_models", []))
    if section == "world" and (title := OF_WORLDS.get(".".join([summary.get("world", ""), *path]))):
        return title
    return OF_ANY_SCENARIO.get(key) or Title(_spelled(key.removeprefix("world.") if path else key))


def setting(key: str, value: str, summary: dict[str, Any]) -> str:
    """Says that a key has a value, as in "message delay = 2 rounds"."""
    title = title_of(key, summary)
    return f"{title.words} = {value} {title.unit}".strip()


def series_name(labels: dict[str, str], summary: dict[str, Any]) -> str:
    """Names a series or a panel by its label on some axes. A controller or a stack of links needs only its label."""
    return ", ".join(
        label if key in ("controller", "links") else setting(key, label, summary) for key, label in labels.items()
    )


def _of_link_model(place: int, key: str, kinds: list[str]) -> Title:
    if not 0 <= place < len(kinds):  # the runs of a sweep may differ in their link models
        return Title(f"{_spelled(key)} of link model {place}")
    kind = kinds[place]
    title = OF_LINK_MODELS.get(f"{kind}.{key}") or Title(f"{kind} {_spelled(key)}")
    return title._replace(words=f"{title.words} in link model {place}") if kinds.count(kind) > 1 else title


def _spelled(key: str) -> str:
    return key.replace(".", " ").replace("_", " ")
