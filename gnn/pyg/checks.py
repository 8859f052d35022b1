"""Plans a layer's rounds, and refuses it unless the nodes then compute what PyG computes on the whole graph."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gnn.network import Network
from gnn.passes import forward
from gnn.pyg.calls import Call, Inputs, Widths
from gnn.pyg.errors import PygError
from gnn.pyg.filters import PygFilter, may_be_filter
from gnn.pyg.layer import PygLayer
from gnn.pyg.plan import Plan
from gnn.pyg.probe import NODES, Probe, whole_graph_answer
from gnn.pyg.tracing import Tracer
from gnn.shifts import ShiftKind, shift_matrix

BLOCKS = [slice(0, 1), slice(1, 8), slice(8, NODES)]
OTHER_GRAPH_SCALE = 10  # the values in a second graph are so many times those in the first


@contextmanager
def blamed_on(call: Call, widths: Widths) -> Iterator[None]:
    """Turns any error into a PygError that names the layer."""
    try:
        yield
    except PygError as refusal:
        raise PygError(f"{call.label} cannot run on the nodes: {refusal}") from refusal.__cause__
    except Exception as error:
        given = f"{widths.features} features" + (f" and {widths.edges} on each link" if call.takes_edges else "")
        reason = f"{call.label} fails on a test graph of {NODES} nodes with {given}: {_described(error)}"
        advice = "; if it needs edge_attr, give from_pyg that" if call.ignores_edge_attr else ""
        raise PygError(reason + advice) from error


def require_local(probe: Probe) -> None:
    """Refuses a layer whose output at a node is no function of the graph around that node."""
    expected = probe.expected
    if not isinstance(expected, Tensor):
        raise PygError(f"it gives a {type(expected).__name__}, and must give one tensor [nodes, features]")
    if expected.ndim != 2 or len(expected) != NODES:
        pools = ", as if it pooled them" if expected.shape[:1] != (NODES,) else ""
        raise PygError(f"it gives {[*expected.shape]} for {NODES} nodes{pools}, and must give [nodes, features]")
    if not probe.matches(whole_graph_answer(probe.call, probe.inputs)):
        raise PygError("it gives another answer each time, so it keeps a state, or draws numbers in evaluation mode")
    if not probe.matches(whole_graph_answer(probe.call, _in_another_order(probe.inputs))):
        raise PygError("its output depends on the order of a node's neighbours, and messages have no order")
    if part := _part_that_mixes(probe):
        cause = "as in pooling, in normalizing over the graph, or in using the nodes' number or order"
        raise PygError(f"{part} makes a node's output depend on nodes that no link joins it to, {cause}")


def shifts_as_filter(probe: Probe, kinds: list[ShiftKind]) -> list[ShiftKind]:
    """Gives those of the shifts on which the layer's taps give PyG's answer. A layer that has no taps gives none."""
    x = probe.inputs.x
    if not may_be_filter(probe.call.function, x.shape[1]):
        return []
    network = Network([PygFilter(probe.call.function, x.shape[1]).to(x.dtype)])
    answers = {kind: forward(network, x, shift_matrix(probe.adjacency, kind)) for kind in kinds}
    return [kind for kind, answer in answers.items() if probe.matches(torch.from_numpy(answer))]


def checked_plan(probe: Probe) -> Plan:
    """Gives a plan under which the nodes compute PyG's answer."""
    try:
        return _plan(probe, flipped=False)
    except PygError:
        with suppress(PygError):
            return _plan(probe, flipped=True)  # this can be right only on an undirected graph
        if probe.kind.directed and _has_plan(probe.undirected()):
            raise PygError(
                "it needs to know about the links that leave a node, as `degree(row)` does, and this graph is "
                "directed; if it takes edge_index[0] for the receivers, give from_pyg flow='target_to_source'"
            ) from None
        raise


def _has_plan(probe: Probe) -> bool:
    with suppress(PygError):
        return checked_plan(probe) is not None
    return False


def _plan(probe: Probe, flipped: bool) -> Plan:
    rule = "a layer may read the senders' rows, and reduce at the receivers"
    try:
        plan = Tracer(*probe.links_into(slice(0, NODES))).plan(probe.call, probe.inputs.x, probe.inputs.pos, flipped)
        found = _answer_of_blocks(probe, plan)
    except PygError:
        raise
    except Exception as error:
        raise PygError(f"{rule}, and it uses edge_index in another way ({_described(error)})") from error
    if not probe.matches(found):
        raise PygError(f"{rule}, and so it does not give PyG's answer; it may reduce over the links that leave a node")
    return plan


def _answer_of_blocks(probe: Probe, plan: Plan) -> Tensor:
    """Runs the rounds on blocks of nodes that share nothing but their messages."""
    x, pos = probe.inputs.x, probe.inputs.pos
    layer = PygLayer(probe.call, plan, probe.widths, probe.expected.shape[1])
    collected = torch.cat([x, pos], 1)
    for hop in range(layer.hops):
        messages = torch.cat([layer.message(collected[nodes], hop) for nodes in BLOCKS])
        reductions = []
        for nodes in BLOCKS:
            links, sender = probe.links_into(nodes)
            reductions.append(layer.reductions(collected[nodes], hop, links, messages[sender]))
        collected = torch.cat([collected, torch.cat(reductions)], 1)
    return torch.cat([layer.combine(collected[nodes]) for nodes in BLOCKS])


def _part_that_mixes(probe: Probe) -> str | None:
    """Puts a second graph beside the first. If the output changes, names the first inner module that shows it."""
    alone = _outputs_of_parts(probe.call, probe.inputs)
    beside = _outputs_of_parts(probe.call, _after_another_graph(probe.inputs))
    if probe.matches(beside[""][-NODES:]):
        return None
    for name, before in alone.items():
        if "." in name and len(before) == NODES and not probe.matches(beside[name][-NODES:], before):
            part = probe.call.get_submodule(name)
            return f"its part '{name.partition('.')[2]}' ({type(part).__name__}), or the code just before that,"
    return "it"


def _outputs_of_parts(call: Call, inputs: Inputs) -> dict[str, Tensor]:
    """Gives the first output of each module within the layer, by its name, in the order in which they finish."""
    outputs: dict[str, Tensor] = {}

    def note(name: str, module: Any, arguments: Any, output: Any) -> None:
        if isinstance(output, Tensor) and output.ndim:
            outputs.setdefault(name, output.clone())

    with ExitStack() as hooks:
        for name, module in call.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        whole_graph_answer(call, inputs)
    return outputs


def _after_another_graph(inputs: Inputs) -> Inputs:
    """Gives the graph after a complete one with other values, to which it has no link."""
    receiver, sender = (~torch.eye(NODES, dtype=torch.bool)).nonzero().T
    return Inputs(
        x=torch.cat([OTHER_GRAPH_SCALE * inputs.x.flip(0) + 1, inputs.x]),
        pos=torch.cat([OTHER_GRAPH_SCALE * inputs.pos.flip(0) + 1, inputs.pos]),
        sender=torch.cat([sender, inputs.sender + NODES]),
        receiver=torch.cat([receiver, inputs.receiver + NODES]),
        weight=torch.cat([inputs.weight.new_full(sender.shape, OTHER_GRAPH_SCALE), inputs.weight]),
        edges=torch.cat([inputs.edges.new_full((len(sender), inputs.edges.shape[1]), OTHER_GRAPH_SCALE), inputs.edges]),
    )


def _in_another_order(inputs: Inputs) -> Inputs:
    """Reverses the order of the links into each node."""
    order = (inputs.receiver * NODES - inputs.sender).argsort()
    return replace(inputs, sender=inputs.sender[order], weight=inputs.weight[order], edges=inputs.edges[order])


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
