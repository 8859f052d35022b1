"""GML. networkx's parser is not used: it refuses repeated links, and reads `1e-3` as 1 and the label `007` as 7."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.records import Link, Node, from_records
from sim.readers.graphs.source import Source

_TOKEN = re.compile(r'"[^"]*"|#[^\n]*|\n|[\[\]"]|[^\s\[\]"]+')
_ENTITY = re.compile(r"&#?\w{1,32};")


class Block(NamedTuple):
    """`name [ ... ]`: its plain values by key, and the blocks inside it."""

    name: str
    line: int
    values: dict[str, str]
    blocks: list["Block"]

    def named(self, name: str) -> list["Block"]:
        return [block for block in self.blocks if block.name == name]


def read_gml(source: Source) -> Graph:
    graphs = _parse(source).named("graph")
    if len(graphs) != 1:
        raise source.error(None, f"expected one 'graph [ ... ]', and found {len(graphs)}")
    graph = graphs[0]

    def take(block: Block, key: str) -> str:
        if key not in block.values:
            raise source.error(block.line, f"this {block.name} has no {key}")
        return block.values.pop(key)

    nodes = []
    for block in graph.named("node"):
        drawn = {key: value for inner in block.named("graphics") for key, value in inner.values.items()}
        nodes.append(Node(take(block, "id"), drawn | block.values, block.line))
    stated = graph.values.get("directed")
    directed = bool(source.spec.directed) if stated is None else stated.lower() not in ("0", "false")
    links = [Link(take(e, "source"), take(e, "target"), directed, e.values, e.line) for e in graph.named("edge")]
    labels = [node.attributes.get("label", "") for node in nodes]
    distinct = all(labels) and len(set(labels)) == len(labels)
    source.facts.append("labels: 'label'" if distinct else "labels: ids, because labels repeat or are missing")
    return from_records(source, nodes, links, labels if distinct else None)


def _parse(source: Source) -> Block:
    open_blocks = [Block("file", 1, {}, [])]
    tokens = _tokens(source)
    for line, key in tokens:
        if key == "]" and len(open_blocks) > 1:
            open_blocks.pop()
            continue
        if not key[0].isalpha() and key[0] != "_":
            raise source.error(line, f"expected a key, and found {quoted(key)}")
        _, value = next(tokens, (line, "]"))
        if value == "]":
            raise source.error(line, f"{quoted(key)} has no value")
        if value == "[":
            block = Block(key.lower(), line, {}, [])
            open_blocks[-1].blocks.append(block)
            open_blocks.append(block)
        else:
            open_blocks[-1].values[key] = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value.strip('"'))
    if len(open_blocks) > 1:
        raise source.error(open_blocks[-1].line, f"the [ after {quoted(open_blocks[-1].name)} is never closed")
    return open_blocks[0]


def _tokens(source: Source) -> Iterator[tuple[int, str]]:
    line = 1
    for match in _TOKEN.finditer(re.sub(r"\r\n?", "\n", source.data.decode())):
        token = match[0]
        if token == '"':
            raise source.error(line, "a quote is opened and not closed")
        if token[0] not in "#\n":
            yield line, token
        line += token.count("\n")
