"""Says a run's times in a unit that suits its length."""

from sim.runs.reader import RunFolder

SECONDS = {"days": 86_400, "h": 3_600, "min": 60, "s": 1}


def time_unit(seconds: float) -> tuple[float, str]:
    """Chooses the unit of an axis that spans so many seconds. Gives the unit in seconds, and its label."""
    name = _unit_for(seconds)
    return SECONDS[name], f"time ({name})"


def time_axis(result: RunFolder) -> tuple[float, str]:
    """Gives the length of one step on an axis that spans the run, and the label of that axis."""
    dt = result.summary["dt"]
    seconds, label = time_unit(result.summary["steps"] * dt)
    return dt / seconds, label


def time_in_words(seconds: float, span: float) -> str:
    """Says a time of a run that lasts `span` seconds, as in "2.4 s", "7 min 25 s" or "99 h"."""
    names = list(SECONDS)[list(SECONDS).index(_unit_for(span)) :]
    left = round(seconds, 9)
    parts = []
    for name in names[:-1]:
        count, left = divmod(left, SECONDS[name])
        if count:
            parts.append(f"{count:.0f} {'day' if (name, count) == ('days', 1) else name}")
    if left:
        parts.append(f"{left:g} s")
    return " ".join(parts) or f"0 {names[0]}"


def _unit_for(span: float) -> str:
    """Gives the largest unit of which the span has at least five."""
    return next((name for name, size in SECONDS.items() if span >= 5 * size), "s")
