"""YAML as text. Scalars stay strings for the schema to read, so `1e-3` can be a number and `no` or `007` a label."""

from typing import Any

import yaml

from sim.errors import InputError

MAX_VALUES = 10_000_000
MAX_DEPTH = 50
NULLS = ("", "~", "null", "Null", "NULL")

Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
SafeDumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class Unquoted(str):
    """A text that stood in YAML without quotes. Where no type says how to read it, it may be the number it spells."""

    __slots__ = ()


class Dumper(SafeDumper):
    """Writes YAML in which a text that came without quotes goes without them again."""

    def represent_unquoted(self, text: Unquoted) -> Any:
        return self.represent_scalar(self.resolve(yaml.ScalarNode, str(text), (True, False)), str(text))


Dumper.add_representer(Unquoted, Dumper.represent_unquoted)


def parse(text: str, source: str) -> Any:
    """Reads YAML into nested dicts and lists of strings and None. `source` names the text in errors."""
    try:
        _measure(text)
        root = yaml.compose(text, Loader)
        return None if root is None else _plain(root)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        line = "".join(text.split("\n")[number : number + 1])[:60]  # quoted, so that a tab or an odd space shows
        problem = " ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{source}, line {number + 1}: {problem}{f', in {line!r}' if line else ''}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {error}") from None


def dump(values: Any) -> str:
    return yaml.dump(values, Dumper=Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def _fail(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)


def _measure(text: str) -> None:
    """Refuses text that is too deep, or too large once its aliases are expanded, before anything is built."""
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, Loader):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise _fail(f"*{event.anchor} does not refer to a finished anchor", event)
            total += sizes[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            total += 1
            sizes[event.anchor] = 1
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = total - before
        if total > min(MAX_VALUES, 100_000 + 20 * len(text)):
            raise _fail(f"too large: over {total:,} values once its aliases are expanded", event)
        if len(unclosed) > MAX_DEPTH:
            raise _fail(f"nested more than {MAX_DEPTH} deep", event)


def _plain(node: yaml.Node) -> Any:
    if "python/" in node.tag:
        raise _fail("Python tags are not read", node)
    if isinstance(node, yaml.ScalarNode):
        if node.style:
            return node.value
        return None if node.value in NULLS else Unquoted(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fail("a key must be plain text", key)
        if key.value in mapping:
            raise _fail(f"the key '{key.value}' is repeated", key)
        mapping[key.value] = _plain(value)
    merged = mapping.pop("<<", [])
    for defaults in merged if isinstance(merged, list) else [merged]:
        if not isinstance(defaults, dict):
            raise _fail("'<<' needs a mapping", node)
        mapping = defaults | mapping
    return mapping
