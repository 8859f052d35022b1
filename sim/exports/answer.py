"""The sentences with which an export's sheet and the terminal begin."""

from typing import Any


def export_answer(description: dict[str, Any]) -> list[str]:
    """Says, from node.json, how closely the exported node follows the simulator, and what a device needs for it."""
    needs = description["needs"]
    distance = f"{description['distance_from_simulator']:.2g} of their range"
    memory = f"{needs['flash'] / 1000:,.0f} kB of flash, {needs['memory'] / 1000:,.1f} kB of memory"
    packets = f"packets of {description['packet_bytes']} bytes, and hears up to {description['slots']} neighbours"
    return [
        f"On a recorded episode, the exported node's actions differ from the simulator's by at most {distance}.",
        f"It needs about {memory} and {needs['operations']:,} operations a step. It sends {packets}.",
    ]
