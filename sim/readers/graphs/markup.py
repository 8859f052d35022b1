"""Reads GraphML and GML with networkx.

Each file is first rewritten so that networkx returns all its links, each from its source to its target, and all its
values as text. What is directed, repeated or a number is then decided as it is for the other formats.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree
from xml.parsers import expat

import networkx as nx

from sim.graph import Graph
from sim.readers.files import line_at, quoted
from sim.readers.graphs.objects import AttributedLink, Attributes, from_attributes
from sim.readers.graphs.source import GraphSource

MAX_DEFAULTS = 100  # each is copied to every node or link
_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
_IN_GRAPHML = {"": _GRAPHML.strip("{}")}
_MADE_UP_ID = re.compile(r"n\d+(::n\d+)*")
_GML_ENTRY = re.compile(r'#.*|(?<![^\s\[\]"])(?P<key>[^\W\d][^\s\[\]"]*+)\s*+(?P<value>\[|"[^"]*"|[^\s\[\]"]+)')


def read_graphml(source: GraphSource) -> Graph:
    """Reads GraphML, and flattens nested graphs. Ids that a program made up, such as `n0`, give way to names."""
    root = _parse_xml(source)
    _check_structure(source, root)
    _declare_keys_as_text(root)
    directions = _take_directions(root, bool(source.spec.directed))
    for node in root.iterfind(".//node[graph]", _IN_GRAPHML):
        node.set("yfiles.foldertype", "group")  # networkx skips the graph within any other node
    with _networkx_errors(source):
        graph = nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)
    if graph.number_of_edges() != len(directions):
        raise source.error(None, "a graph may be nested only within a node, one in each")

    node_defaults = _defaults(source, root, "node")
    link_defaults = _defaults(source, root, "edge")
    ids = [node.attrib["id"] for node in root.iter(_GRAPHML + "node")]  # networkx may change their order
    nodes = {node: node_defaults | _filled(graph.nodes.get(node, {})) for node in ids}
    links = [
        AttributedLink(sender, receiver, link_defaults | _filled(attributes), directions[number])
        for sender, receiver, number, attributes in graph.edges(keys=True, data=True)
    ]
    usual_labels = ("name", "label") if all(map(_MADE_UP_ID.fullmatch, ids)) else ()
    return from_attributes(source, nodes, links, graph.graph, usual_labels=usual_labels)


def _parse_xml(source: GraphSource) -> ElementTree.Element:
    """Parses the file, and puts elements that have no namespace into GraphML's, where networkx looks for them."""
    if declaration := re.search(r"<!(ENTITY|ATTLIST)", source.text):  # either lets a small file fill the memory
        reason = "XML entities and attribute lists are not read; write their values out"
        raise source.error(line_at(source.text, declaration.start()), reason)
    try:
        root = ElementTree.fromstring(source.text)
    except ElementTree.ParseError as cause:
        raise source.error(cause.position[0], f"malformed XML: {expat.ErrorString(cause.code)}") from cause
    namespace, brace, tag = root.tag.rpartition("}")
    if tag != "graphml":
        raise source.error(None, f"expected <graphml>, and found <{tag}>")
    for element in root.iterfind(f".//{{{namespace[1:]}}}*"):
        element.tag = _GRAPHML + element.tag.removeprefix(namespace + brace)
    return root


def _check_structure(source: GraphSource, root: ElementTree.Element) -> None:
    """Refuses what networkx would pass over in silence, such as a second graph or a link to an undeclared node."""
    if len(root.findall("graph", _IN_GRAPHML)) != 1 or root.find(".//hyperedge", _IN_GRAPHML) is not None:
        raise source.error(None, "a file must hold one graph, without hyperedges")
    for tag, attribute in (("key", "id"), ("node", "id"), ("edge", "source"), ("edge", "target")):
        for number, element in enumerate(root.iter(_GRAPHML + tag), 1):
            if attribute not in element.attrib:
                raise source.error(None, f"<{tag}> number {number} has no '{attribute}'")
    nodes = set()
    for node in root.iter(_GRAPHML + "node"):
        if node.get("id") in nodes:
            raise source.error(None, f"node {quoted(node.get('id'))} is declared twice")
        nodes.add(node.get("id"))
    for edge in root.iter(_GRAPHML + "edge"):
        for end in (edge.get("source"), edge.get("target")):
            if end not in nodes:
                raise source.error(None, f"a link ends at {quoted(end)}, which is not a node")


def _declare_keys_as_text(root: ElementTree.Element) -> None:
    """Gives every key in use the declaration, name and type that networkx insists on. A name defaults to the id."""
    used = {data.attrib.setdefault("key", "") for data in root.iter(_GRAPHML + "data")}
    for undeclared in used - {key.get("id") for key in root.iterfind("key", _IN_GRAPHML)}:
        ElementTree.SubElement(root, _GRAPHML + "key", id=undeclared)
    for key in root.iterfind("key", _IN_GRAPHML):
        key.attrib.setdefault("attr.name", key.attrib["id"])
        key.set("attr.type", "string")


def _take_directions(root: ElementTree.Element, directed_by_default: bool) -> list[bool]:
    """Returns whether each edge is directed, and leaves them all directed, with their index in that list as id.

    networkx refuses a graph with edges of both kinds, and lets an edge replace a parallel one that has the same id.
    """
    directions: list[bool] = []
    for graph in root.iter(_GRAPHML + "graph"):
        default = graph.get("edgedefault", str(directed_by_default))
        graph.set("edgedefault", "directed")
        for edge in graph.iterfind("edge", _IN_GRAPHML):
            edge.set("id", str(len(directions)))
            directions.append(edge.attrib.pop("directed", default).lower() in ("directed", "true", "1"))
    return directions


def _defaults(source: GraphSource, root: ElementTree.Element, kind: str) -> dict[str, str]:
    """Returns the default attributes of a `node` or an `edge`, which networkx does not apply."""
    keys = [key for key in root.iterfind("key[default]", _IN_GRAPHML) if key.get("for", "all") in (kind, "all")]
    if len(keys) > MAX_DEFAULTS:
        raise source.error(None, f"more than {MAX_DEFAULTS} attributes have a default")
    return {key.attrib["attr.name"]: key.findtext("default", "", _IN_GRAPHML) for key in keys}


def _filled(attributes: Attributes) -> dict[str, str]:
    return {name: value for name, value in attributes.items() if value and not value.isspace()}


def read_gml(source: GraphSource) -> Graph:
    """Reads GML. Nodes are labelled by their `label` or `name` if each has its own, and otherwise by their ids."""
    with _networkx_errors(source):
        graph = nx.parse_gml(_GML_ENTRY.sub(_rewrite_gml_entry, source.text), label=None)
    stated = graph.graph.get("stated_direction", bool(source.spec.directed))
    directed = str(stated).lower() not in ("0", "false")
    links = [AttributedLink(u, v, attributes, directed) for u, v, attributes in graph.edges(data=True)]
    nodes = {}
    for node, attributes in graph.nodes(data=True):
        graphics = attributes.get("graphics")  # drawing programs put x and y here
        nodes[node] = graphics | attributes if isinstance(graphics, dict) else attributes
    return from_attributes(source, nodes, links, graph.graph, usual_labels=("label", "name"))


def _rewrite_gml_entry(entry: re.Match[str]) -> str:
    """Rewrites one key and its value for networkx, keeping the number of lines. A comment is dropped.

    Unless they are quoted, networkx reads `1e-3` as 1 and `007` as 7. Outside a multigraph it refuses repeated links.
    """
    if not entry["key"]:
        return ""
    key = re.sub(r"[^A-Za-z0-9]", "_", entry["key"])
    if key.startswith("_"):
        key = "key" + key  # networkx wants a letter first
    line_breaks = "\n" * entry[0].count("\n")
    if entry["value"] == "[":
        settings = "directed 1 multigraph 1" if key.lower() == "graph" else ""
        return f"{key.lower()} [ {settings}{line_breaks}"
    if key == "directed":
        key = "stated_direction"
    value = entry["value"].strip('"').replace("\n", "&#10;")
    return f'{key} "{value}" {line_breaks}'


@contextmanager
def _networkx_errors(source: GraphSource) -> Iterator[None]:
    """Turns the complaints of networkx's parsers into errors that name the file, and the line if they give it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # it warns of GraphML's ports, which change no link
            yield
    except RecursionError as cause:
        raise source.error(None, "it is nested too deeply") from cause
    except (nx.NetworkXError, AttributeError, LookupError, TypeError, ValueError) as cause:
        place = re.fullmatch(r"(.*) at \((\d+), \d+\)", str(cause))
        if place:
            raise source.error(int(place[2]), place[1][:200]) from cause
        raise source.error(None, f"networkx cannot read it: {str(cause)[:200]}") from cause
