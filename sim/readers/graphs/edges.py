"""Reads graphs from tables whose rows are links: edge lists and link traces."""

import re
from string import digits

import numpy as np

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.assembly import LinkList, from_links
from sim.readers.graphs.ends import find_ends, named_ends, plainly_named_ends
from sim.readers.graphs.source import GraphSource
from sim.readers.graphs.statements import find_directions, konect_kind, skip_counts
from sim.readers.notes import collected_notes
from sim.readers.tables.cells import index_labels, is_number, is_word
from sim.readers.tables.columns import find_column, heads_numbers, plain_name
from sim.readers.tables.summaries import refuse_added_rows
from sim.readers.tables.table import Table
from sim.readers.traces import read_trace

_USUAL_ENDS = {("u", "v"), ("i", "j"), ("node1", "node2"), ("nodea", "nodeb"), ("id1", "id2"), ("start", "end")}
_DICT_ROW = re.compile(r"(?m)^(?P<ends>[^#{\n]+)(?P<separator>[ \t,;])(?P<attributes>\{(?:'.*)?\})$")


def read_edges(source: GraphSource) -> Graph:
    """Reads an edge list, whose rows give a sender, a receiver and perhaps a weight."""
    table = source.open_table(_replace_dicts(source)) if has_dicts(source.text) else source.table
    if table.width < 2:
        raise table.header_error("an edge list needs two columns, sender and receiver, and this has one")
    has_counts = skip_counts(source, table)
    names = table.take_header() if not has_counts and _has_header(source, table) else []
    ends = find_ends(source, table)
    weight = _weight_column(source, table, ends)
    source.facts += _describe_columns(table, ends, weight)

    nodes, labels, numbers = table.read(ends, [] if weight is None else [weight])
    if names:
        repeats_header = (table.cells[:, ends] == [names[end] for end in ends]).all(axis=1)
        if repeats_header.any():
            raise source.error(table.line(int(repeats_header.argmax())), "the header is repeated; delete this line")
    refuse_added_rows(table, ends)
    if konect_kind(table) == "bip":
        nodes, labels = _label_sides(nodes, labels)
        source.facts.append("two sides: labels start with L and R")
    one_way = find_directions(source, table, ends)
    links = LinkList(
        senders=nodes[:, 0],
        receivers=nodes[:, 1],
        weights=np.ones(len(nodes)) if weight is None else numbers[:, 0],
        directed=bool(one_way.any()),
        line=table.line,
    )
    if links.directed and not one_way.all():
        links = links.with_ways_back(~one_way)
    return from_links(source, labels, links)


def read_traced_links(source: GraphSource) -> Graph:
    """Reads a link trace as the directed links that ever delivered, each of weight 1."""
    source.refuse_named_weight("a trace's links all weigh 1, unless it is read with format: edges")
    with collected_notes():  # the graph has a line of its own
        trace = read_trace(source.path, time_format=source.spec.time_format)
    source.facts.append(f"duration: {trace.time.max():g} s")
    heard = trace.delivery > 0
    links = LinkList(trace.sender[heard], trace.receiver[heard], np.ones(heard.sum()), directed=True)
    without_facts = GraphSource(source.spec)  # a link's many rows are not repeats to report
    return from_links(without_facts, trace.labels, links)


def _label_sides(nodes: np.ndarray, labels: list[str]) -> tuple[np.ndarray, list[str]]:
    """Labels the two columns of `nodes` [links, 2] apart, for a file that numbers each side of its graph from 1."""
    return index_labels(np.array(["L", "R"], object) + np.array(labels, object)[nodes])


def is_edge_header(names: list[str]) -> bool:
    """Tells whether these are the usual names of an edge list's columns."""
    usual_ends = tuple(map(plain_name, names[:2])) in _USUAL_ENDS
    return bool(named_ends(names)) or usual_ends or find_column(names[2:], ["weight"]) is not None


def has_dicts(text: str) -> bool:
    """Tells whether rows end in a dictionary, as `networkx.write_edgelist` writes them: `a b {'weight': 0.5}`."""
    return _DICT_ROW.search(text[:4096]) is not None


def _replace_dicts(source: GraphSource) -> str:
    """Returns the text with each row's weight in place of its dictionary, which is searched and never evaluated."""
    entry = re.compile(rf"'{re.escape(source.spec.weight or 'weight')}': (?:np\.\w+\()?([^,)}}]+)")
    if not entry.search(source.text):
        if source.named_weight:
            raise source.error(None, f"no link has an attribute '{source.named_weight}'")
        return _DICT_ROW.sub(r"\g<ends>", source.text)

    def with_weight(row: re.Match[str]) -> str:
        weight = entry.search(row["attributes"])
        return row["ends"] + row["separator"] + (weight[1] if weight else "1")

    return _DICT_ROW.sub(with_weight, source.text)


def _has_header(source: GraphSource, table: Table) -> bool:
    """Tells whether the first row names the columns. Where it might as well be a link, the user is asked."""
    if source.spec.header is not None:
        return source.spec.header
    first, *below = table.head
    if source.spec.sender in first and not source.spec.sender.isdecimal():
        return True
    if any(map(is_number, first)):
        return False
    if plainly_named_ends(first) or find_column(first[2:], ["weight"]) is not None:
        return True
    if heads_numbers(first[2:], [row[2:] for row in below]):
        return True
    labels = {cell for row in below if row != first for cell in row[:2]}
    if {label.rstrip(digits) for label in labels} & {cell.rstrip(digits) for cell in first[:2]}:  # as bus1 and bus7
        return False
    if is_edge_header(first) or heads_numbers(first, below):
        return True
    # Two words that never come again are the names of the columns, or a pair apart from the rest of the graph.
    spellings = set(map(_spelling, labels))
    if not below or any(_spelling(cell) in spellings or not is_word(cell) for cell in first[:2]):
        return False
    if len(below) > 50 and any(table.text.count(cell) > 1 for cell in first[:2]):
        return False
    reason = f"{quoted(first[0])} and {quoted(first[1])} may be the names of columns or of nodes"
    raise table.header_error(f"{reason}; say which with header: true or header: false")


def _spelling(label: str) -> str:
    """Reduces a label to its kinds of character: `Bus 12` and `Tap 7` become the same, `city_a` and `Paris` do not."""
    label = re.sub(r"[a-z]", "a", label)
    label = re.sub(r"[^\W\dA-Z_]{2,}", "aa", label)
    label = re.sub(r"[A-Z]+", "A", label)
    return re.sub(r"\d+", "0", label)


def _weight_column(source: GraphSource, table: Table, ends: list[int]) -> int | None:
    """Returns the column of weights, or None if every link weighs 1."""
    if source.unweighted:
        return None
    wanted = source.spec.weight
    names = table.names
    if not names:
        if wanted and wanted.isdecimal() and 1 <= int(wanted) <= table.width and int(wanted) - 1 not in ends:
            return int(wanted) - 1
        if wanted and (table.width < 3 or (wanted != "weight" and not has_dicts(source.text))):
            reason = f"there is no header, so no column {quoted(wanted)}; give the weight column's number"
            raise table.header_error(reason)
        return max(ends) + 1 if table.width > max(ends) + 1 else None
    others = [column for column in range(len(names)) if column not in ends]
    exact = [column for column in others if names[column] == wanted]
    found = exact or [column for column in others if plain_name(names[column]) == plain_name(wanted or "weight")]
    if len(found) > 1:
        raise table.header_error(f"{len(found)} columns are called {quoted(names[found[0]])}; keep one")
    if wanted and not found:
        hint = suggestion(wanted, [names[column] for column in others]) if others else "there are only two columns"
        raise table.header_error(f"no column {quoted(wanted)} for the weights; {hint}")
    return found[0] if found else None


def _describe_columns(table: Table, ends: list[int], weight: int | None) -> list[str]:
    """Lists the facts on which column was taken for what, and which numeric ones were left out."""
    titles = [table.title(column) for column in range(table.width)]
    facts = [
        f"header: line {table.first_line}" if table.names else "header: none",
        f"sender: {titles[ends[0]]}",
        f"receiver: {titles[ends[1]]}",
        f"weight: {'1 for every link' if weight is None else titles[weight]}",
    ]
    numeric = [column for column, cell in enumerate(table.head[0][: table.width]) if is_number(cell)]
    if unused := [titles[column] for column in numeric if column > min(ends) and column not in (*ends, weight)]:
        facts.append(f"numeric columns ignored: {', '.join(unused[:20])} (choose one with weight:)")
    return facts
