"""GraphML, straight from expat. networkx's reader gives no lines, drops default weights and expands entities."""

from typing import NoReturn
from xml.parsers import expat

from sim.graph import Graph
from sim.readers.graphs.records import Link, Node, from_records
from sim.readers.graphs.source import Source

MAX_DEFAULTS = 100  # each is copied to every node or link


def read_graphml(source: Source) -> Graph:
    """Nodes are labelled by their ids. Nested graphs are flattened."""
    document = _Document(source)
    try:
        document.parser.Parse(source.data, True)
    except expat.ExpatError as cause:
        raise source.error(cause.lineno, f"malformed XML: {expat.ErrorString(cause.code)}") from cause
    return from_records(source, document.nodes, document.links)


class _Document:
    """Collects nodes and links as the parser meets them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.nodes: list[Node] = []
        self.links: list[Link] = []
        self.keys: dict[str, str] = {}
        self.defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self.graphs = 0
        # For each open element: its tag, its XML attributes, and the data of the node or link that it is.
        self.open: list[tuple[str, dict[str, str], dict[str, str]]] = [("", {}, {})]
        self.text: list[str] = []
        self.parser = expat.ParserCreate("utf-8", namespace_separator=" ")
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = lambda *_: self.refuse("XML entities are not read; write their values out")

    def refuse(self, reason: str) -> NoReturn:
        raise self.source.error(self.parser.CurrentLineNumber, reason)

    def start(self, name: str, given: dict[str, str]) -> None:
        tag, line = name.rpartition(" ")[2], self.parser.CurrentLineNumber
        parent, inherited, _ = self.open[-1]
        data = dict(self.defaults.get(tag, {}))
        try:
            if tag == "key":
                self.keys[given["id"]] = given.get("attr.name", given["id"])
            elif (parent, tag) == ("graph", "node"):
                self.nodes.append(Node(given["id"], data, line))
            elif (parent, tag) == ("graph", "edge"):
                usual = inherited.get("edgedefault", "directed" if self.source.spec.directed else "undirected")
                directed = given.get("directed", usual).lower() in ("directed", "true", "1")
                self.links.append(Link(given["source"], given["target"], directed, data, line))
        except KeyError as missing:
            self.refuse(f"this <{tag}> has no {missing}")
        self.graphs += (parent, tag) == ("graphml", "graph")
        if self.graphs > 1 or tag == "hyperedge":
            self.refuse("a file must hold one graph, without hyperedges")
        if not parent and tag != "graphml":
            self.refuse(f"expected <graphml>, and found <{tag}>")
        self.open.append((tag, given, data))
        self.text.clear()

    def end(self, _name: str) -> None:
        tag, given, _ = self.open.pop()
        parent, declared, data = self.open[-1]
        if tag == "data" and (value := "".join(self.text).strip()):
            key = given.get("key", "")
            data[self.keys.get(key, key)] = value
        elif (parent, tag) == ("key", "default"):
            for kind, defaults in self.defaults.items():
                if declared.get("for", "all") in (kind, "all"):
                    defaults[self.keys[declared["id"]]] = "".join(self.text).strip()
                if len(defaults) > MAX_DEFAULTS:
                    self.refuse(f"more than {MAX_DEFAULTS} attributes have a default")
        self.text.clear()
