"""A city from TNTP files: its trips take the routes of a user equilibrium, which give the turning shares."""

import numpy as np

from sim.readers.files import error
from sim.readers.notes import counted, note
from sim.readers.tntp import Roads, read_positions, read_roads, read_trips
from sim.worlds.traffic.assignment import AllOrNothing, equilibrium
from sim.worlds.traffic.city import City
from sim.worlds.traffic.spec import TntpSpec

LEAST_CAPACITY = 10  # vehicles an hour; only a toy network, with a few trips, has real capacities below this
UNLIMITED_CAPACITY = 99_999


def tntp_city(spec: TntpSpec) -> City:
    """Builds the city of some TNTP files. Nodes that no road touches are left out."""
    roads = read_roads(spec.network)
    trips = read_trips(spec.trips, roads.nodes)
    used, ends = np.unique([roads.tail, roads.head], return_inverse=True)
    positions = None if spec.nodes is None else read_positions(spec.nodes, used, spec.unit)
    capacity = _saturation_flows(spec, roads, trips.sum())
    seconds = roads.time * spec.time_unit
    facts = [
        f"{len(used):,} nodes, {counted(len(seconds), 'road')}",
        f"free-flow times: up to {seconds.max():,.0f} s, at {spec.time_unit:g} s a unit",
        f"capacities: from {capacity.min():,.0f} to {capacity.max():,.0f} vehicles an hour",
    ]
    note(spec.network, facts)
    starting, turning = equilibrium(roads, AllOrNothing(roads, trips, spec.trips))
    labels = [str(node + 1) for node in used]
    tail, head = ends.reshape(2, -1)
    return City(
        labels=labels,
        positions=positions,
        tail=tail,
        head=head,
        seconds=seconds,
        capacity=capacity,
        starting=starting,
        turning=turning.tocoo(),
    )


def _saturation_flows(spec: TntpSpec, roads: Roads, trips: float) -> np.ndarray:
    """Gives each road's capacity, with the user's own in place of a placeholder.

    Some files fold the capacity into the cost function's b, and write 1 in its column. Others write 99999 throughout.
    """
    is_placeholder = roads.capacity < min(LEAST_CAPACITY, trips / 10)
    if roads.capacity.min() >= UNLIMITED_CAPACITY:
        is_placeholder[:] = True
    if not is_placeholder.any():
        if spec.capacity:
            raise error(spec.network, None, "capacity: stands in for placeholders, and this file has none")
        return roads.capacity
    if spec.capacity is None:
        road = is_placeholder.argmax()
        example = f"{roads.capacity[road]:g} from node {roads.tail[road] + 1} to node {roads.head[road] + 1}"
        reason = f"the capacity of {counted(int(is_placeholder.sum()), 'road')} is a placeholder, such as {example}"
        raise error(spec.network, None, f"{reason}; give their vehicles an hour, as in capacity: 1800")
    return np.where(is_placeholder, spec.capacity, roads.capacity)
