"""A picture of one step of a simulator, as pixels."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from sim.reports import canvas
from sim.reports.layout import layout
from sim.reports.messages import draw_messages, with_states
from sim.reports.overlays import Overlay, draw_overlays, outage_overlays, shape_overlays
from sim.reports.style import default_style
from sim.runs.drawings import shapes_of_step
from sim.simulator.message_log import fate_table
from sim.simulator.step import StepLog
from sim.worlds.shapes import projected


@default_style()
def snapshot(log: StepLog) -> np.ndarray:
    """Draws the nodes of a simulator with one episode, their messages, faults and shapes: [height, width, 3]."""
    system = log.simulator.system
    nodes = system.world.nodes
    links = log.in_range.links
    _, receiver, sender = links.on_host()
    positions = layout(nodes, sender, receiver) if links.points is None else projected(links.positions)
    size = canvas.node_size(nodes)
    figure, (axes,) = canvas.canvas(size=(5, 5))
    if fates := fate_table(log.transmissions[:1], slice(0, nodes)):
        messages = with_states(fates, system.faults.names, system.program.schedule)
        draw_messages(axes, positions, messages, size, nodes > canvas.CROWD)
    draw_overlays(axes, _overlays(log, positions), size)
    canvas.draw_nodes(axes, positions, "black")
    axes.set_aspect("equal", "datalim")
    screen = FigureCanvasAgg(figure)
    screen.draw()
    return np.array(screen.buffer_rgba())[..., :3]


def _overlays(log: StepLog, positions: np.ndarray) -> list[Overlay]:
    system = log.simulator.system
    outages = system.faults.down(log.simulator.rows, log.state.step)
    outage = (outages.down.char() + outages.crashed).numpy()
    return shape_overlays(shapes_of_step(log)) + outage_overlays(positions, outage)
