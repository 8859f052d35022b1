"""A power system as its files and its scenario describe it."""

from sim.readers.power.cases import read_case
from sim.worlds.grid.buses import Buses
from sim.worlds.grid.communication import communication_graph
from sim.worlds.grid.disturbances import Disturbances
from sim.worlds.grid.spec import GridSpec
from sim.worlds.territory import Territory


class PowerSystem(Territory):
    def __init__(self, spec: GridSpec, seed: int) -> None:
        self.case = read_case(spec.case)
        self.nodes, self.dt = self.case.buses, spec.dt
        self.graph, self.buses = communication_graph(spec.graph, self.case, seed), Buses.of(spec, self.case)
        self.disturbances = Disturbances(spec, self.case, self.buses.fluctuation, self.find)
