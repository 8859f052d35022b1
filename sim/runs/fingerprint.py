"""Tells whether saved work is still that of a scenario."""

import hashlib
from collections.abc import Sequence

from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.runs.object_digest import file_digest, object_digest
from sim.runs.summary import version
from sim.scenario.python_values import written
from sim.scenario.schema import Scenario
from sim.section import Kinded


def fingerprint(scenario: Scenario, *ignored: str) -> str:
    """Gives a hash that changes with any key but the `ignored` ones, any input, the user's code and the release."""
    keys = scenario.model_dump_json(exclude={"description", *ignored}, fallback=written)
    digest = hashlib.sha256(f"{version('gnn-sim')} {keys}".encode())
    for path in scenario.files():
        digest.update(file_digest(path))
    for section in scenario.sections():
        if isinstance(section, GraphSpec) and section.in_memory:
            digest.update(_graph_digest(section))
    if scenario._code_digest is None:
        digest.update(b"".join(map(object_digest, _own_sections(scenario))))
    else:
        digest.update(scenario._code_digest)
    return digest.hexdigest()[:20]


def pin_own_code(scenarios: Sequence[Scenario]) -> None:
    """Makes the scenarios' fingerprints count the user's objects as they are now, later on and in any process too."""
    sections = {id(section): section for scenario in scenarios for section in _own_sections(scenario)}
    digests = {key: object_digest(section) for key, section in sections.items()}
    for scenario in scenarios:
        scenario._code_digest = b"".join(digests[id(section)] for section in _own_sections(scenario))


def _own_sections(scenario: Scenario) -> list[Kinded]:
    return [section for section in scenario.sections() if isinstance(section, Kinded) and not section.is_bundled]


def _graph_digest(spec: GraphSpec) -> bytes:
    graph = read_graph(spec)
    arrays = (graph.matrix.indptr, graph.matrix.indices, graph.matrix.data, graph.positions)
    return repr(list(graph.labels)).encode() + b"".join(array.tobytes() for array in arrays if array is not None)
