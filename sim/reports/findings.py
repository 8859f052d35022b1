"""What `stress` and `tune` found, in words."""

from collections.abc import Iterator
from typing import Any

NAMED_PARTS = 10


def stress_lines(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if passed := found.get("passed"):
        limits = []
        for name, own in found["require"].items():
            limits += [f"{name} {word.replace('_', ' ')} {limit:g}" for word, limit in own.items()]
        share = f"{passed['share']:.1%} of {passed['episodes']:,} episodes have {' and '.join(limits)}"
        yield "passed", f"{share}; with 95% confidence, at least {passed['at_least']:.1%} of all do"
    if "breakdown" in found:
        yield "breakdown", _breakdown(found["breakdown"])
    if "worst" in found:
        yield from _worst(found["worst"])
    yield from _runs(found)


def tune_lines(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    settings = ", ".join(f"{name}: {value:g}" for name, value in found["best"].items())
    yield "tuned", settings or "nothing did better than the controller as it is"
    before = "failed" if found["untuned"] is None else f"was {found['untuned']:.4g}"
    yield "validation", f"{found['objective']:.4g}; untuned, it {before}"
    if found["at_edge"]:
        yield "at an end", f"{', '.join(found['at_edge'])}; tune.keys can give another range"
    yield from _runs(found)


def _runs(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    failed = f"; {found['failed']:,} failed, and count as the worst. The first: {found['first_failure']}"
    yield "runs", f"{found['runs']:,}{failed if found['failed'] else ''}"


def _breakdown(found: dict[str, Any]) -> str:
    level = f"{100 * found['level']:g}%"
    doubt = "" if found["sure"] else f"; {found['episodes']:,} episodes are too few to be sure"
    if found["outcome"] != "breaks":
        whole = "for {} from {:g} to {:g}".format(found["key"], *found["between"])
        return f"{'at least' if found['outcome'] == 'holds' else 'fewer than'} {level} pass {whole}{doubt}"
    interval = "95% interval {:.3g} to {:.3g}".format(*found["interval"])
    reaches = "" if found["sure"] else ", which reaches an end of the range"
    where = f"{found['key']} = {found['value']:.3g} {'up' if found['side'] == 'above' else 'down'}"
    return f"fewer than {level} pass from {where} ({interval}{reaches})"


def _worst(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    def shown(name: str) -> str:
        margin = found.get(f"{name}_margin")
        return "a failed run" if found[name] is None else f"{found[name]:.4g}" + (f" ± {margin:.2g}" if margin else "")

    of = "links" if "links" in found else "nodes"
    names = [part if of == "nodes" else " – ".join(part) for part in found[of]]
    yield f"worst {of}", ", ".join(names[:NAMED_PARTS]) + (", ..." if len(names) > NAMED_PARTS else "")
    change = f"{found['metric']} {shown('value')}, from {shown('intact')}"
    yield "their harm", f"{change}: worse by {shown('harm')}, and as many at random by {shown('random_harm')}"
    certified = found["certified"]
    most = f"none: {found['no_certificate']}" if certified is None else f"no such failure can give over {certified:.4g}"
    yield "certificate", most
