"""The numbers of a packet against numpy's own formats, and the padded inbox against the simulator's."""

import numpy as np
import pytest
import torch
from scipy import sparse

import sim
from agents.program import Program
from gnn.padded import LocalShift, PaddedInbox, Slots
from gnn.shifts import Shift, with_own_loops
from sim.exports.packets import Reals, Wholes
from sim.scenario.build import build
from sim.simulator.inbox import messages_heard
from sim.simulator.step import BlockSimulator
from tests.support import SHIFTS, random_graph, signal_scenario


@pytest.fixture
def numbers(random):
    powers = np.float32(2.0) ** np.arange(-149, 128, dtype=np.float32)
    anywhere = (random.normal(size=20_000) * 10 ** random.uniform(-44, 37, 20_000)).astype(np.float32)
    beside = [np.nextafter(powers, np.float32(end)) for end in (0, np.inf)]
    return np.concatenate([anywhere, powers, *beside, np.float32([0, np.finfo(np.float32).max])]) + np.float32(0)


@pytest.mark.parametrize(("size", "dtype"), [(4, np.float32), (2, np.float16)])
def test_four_and_two_bytes_are_those_of_ieee(numbers, size, dtype):
    largest = np.finfo(dtype).max.astype(np.float32)
    expected = numbers.clip(-largest, largest).astype(dtype)
    bits = Reals([size]).to_bits(torch.from_numpy(numbers))
    np.testing.assert_array_equal(bits, expected.view(f"u{size}"))
    np.testing.assert_array_equal(Reals([size]).from_bits(bits), expected.astype(np.float32))


@pytest.mark.parametrize(("size", "least", "most", "error"), [(3, 1e-37, 3e38, 2**-16), (1, 2**-6, 240, 2**-4)])
def test_three_bytes_and_one_keep_their_digits(numbers, size, least, most, error):
    within = numbers[(abs(numbers) >= least) & (abs(numbers) <= most)]
    bits = Reals([size]).to_bits(torch.from_numpy(within))
    assert 0 <= bits.min() <= bits.max() < 256**size
    np.testing.assert_allclose(Reals([size]).from_bits(bits), within, rtol=error)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_any_bits_give_a_finite_number(random, size):
    bits = torch.tensor([0, 256**size - 1, 256**size // 2 - 1, *random.integers(256**size, size=1000)])
    assert Reals([size]).from_bits(bits).isfinite().all()


def test_whole_numbers_have_their_lowest_byte_first():
    sizes, numbers = [4, 1, 3, 2], [2**32 - 2, 200, 70_000, 258]
    data = Wholes(sizes).to_bytes(torch.tensor(numbers))
    assert bytes(data.tolist()) == b"".join(n.to_bytes(size, "little") for n, size in zip(numbers, sizes, strict=True))
    assert Wholes(sizes).from_bytes(data).tolist() == numbers


class Everything(Program):
    """Acts with every reduction of its inbox. Its link functions are not finite on a message of zeros."""

    def __init__(self, kind):
        super().__init__()
        self.shift = Shift(kind, 2.0)

    def message(self, readings, memory):
        return {"x": readings["signal"]}

    def update(self, readings, memory, inbox):
        x = readings["signal"]

        def mixed(heard, own):
            return torch.cat([own / heard["x"], heard.weight * heard.sender[:, None] - 10], 1)

        def scored(heard, own):
            return heard["x"] * own, mixed(heard, own)

        plain = [inbox.shift("x"), inbox.sum("x"), inbox.max("x"), inbox.count(), inbox.loop()]
        own_term = x[:, None], x.expand(-1, 2)[:, None]
        softmaxes = [inbox.softmax(scored, x), inbox.softmax(scored, x, besides=own_term)]
        return memory, torch.cat([*plain, inbox.sum(mixed, x), inbox.max(mixed, x), *softmaxes], 1)


@pytest.mark.parametrize("kind", SHIFTS)
def test_the_padded_inbox_gives_what_the_simulator_s_does(random, kind):
    graph = random_graph(random, 9)
    program = Everything(kind)
    scenario = sim.load(signal_scenario(graph, [{"taps": [1]}], [{"kind": "loss", "p": 0.3}]))
    job = build(scenario, program=program)
    simulator = BlockSimulator(job)
    simulator.keeps_inboxes = True
    log = simulator.control(simulator.reset())

    x = log.readings["signal"]
    adjacency = job.world.adjacency(0).toarray()
    mask = torch.zeros(9, 10, dtype=torch.bool)
    sender = torch.zeros(9, 10, dtype=torch.int64)
    for row in range(9):
        heard = messages_heard(log.inboxes[0], row)[0]["sender"]
        slots = random.permutation(10)[: len(heard)]
        mask[row, slots] = True
        sender[row, slots] = heard
    weight = torch.tensor(adjacency).gather(1, sender).view(-1, 1)
    sender = sender.flatten()
    degrees = torch.tensor(with_own_loops(sparse.csr_array(adjacency), kind).sum(axis=1))
    slots = Slots(
        {"x": x[sender] * mask.view(-1, 1)}, age=0 * weight, weight=weight, strength=0 * weight, sender=sender
    )
    shift = LocalShift(kind, 2.0, torch.tensor(adjacency.diagonal()), (degrees, degrees[sender]))
    _, action = program.update(log.readings, {}, PaddedInbox(slots, mask, {"x": x}, shift))
    np.testing.assert_allclose(action, log.action, atol=1e-12)
