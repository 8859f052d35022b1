"""A picture of one step of a simulator, as pixels."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from sim.reports import canvas
from sim.reports.layout import layout
from sim.reports.shapes import coloured, draw_shapes
from sim.reports.style import default_style
from sim.simulator.message_log import fate_table
from sim.simulator.step import StepLog
from sim.worlds.shapes import projected


@default_style()
def snapshot(log: StepLog) -> np.ndarray:
    """Draws the nodes of a simulator with one episode, their messages and the world's shapes: [height, width, 3]."""
    world = log.simulator.system.world
    links = log.in_range.links
    _, receiver, sender = links.on_host()
    positions = layout(world.nodes, sender, receiver) if links.points is None else projected(links.positions)
    state = {name: (values[0] if name in world.shared else values).numpy() for name, values in log.state.world.items()}
    figure, (axes,) = canvas.canvas(size=(5, 5))
    if fates := fate_table(log.transmissions[:1], slice(0, world.nodes)):
        canvas.draw_messages(axes, positions, fates, world.nodes)
    shapes = [shape.as_json() for shape in world.draw(state)]
    draw_shapes(axes, coloured(shapes))
    canvas.draw_nodes(axes, positions, "black")
    axes.set_aspect("equal", "datalim")
    screen = FigureCanvasAgg(figure)
    screen.draw()
    return np.array(screen.buffer_rgba())[..., :3]
