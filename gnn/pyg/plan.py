"""Assigns a layer's gathers and reductions to rounds of messages."""

from dataclasses import dataclass

from gnn.pyg.errors import PygError
from gnn.pyg.interception import Site


@dataclass(frozen=True)
class Step:
    """Describes a gather at the senders, or a reduction, by the nearest others that its input was computed from.

    `width` is that of a node's row in what is gathered or in the result. It is None if that has no row for each node.
    """

    sources: frozenset[Site]
    width: int | None


@dataclass(frozen=True)
class PlannedRound:
    """Gives the width of each gather whose values a node `sends` in a round, and of each reduction that it `keeps`."""

    sends: dict[Site, int]
    keeps: dict[Site, int]

    @property
    def sent_width(self) -> int:
        """The width of the message. A round in which the nodes only count whom they hear sends one number."""
        return max(1, sum(self.sends.values()))

    @property
    def kept_width(self) -> int:
        return sum(self.keeps.values())


@dataclass(frozen=True)
class Plan:
    """Says how a layer's code runs on the nodes.

    by_sender  the gathers and scatters whose index holds the senders
    repeats    for each such gather, the first that reads the same tensor, which so is sent only once
    flipped    whether the code takes the two rows of `edge_index` the other way round
    """

    rounds: list[PlannedRound]
    by_sender: frozenset[Site]
    repeats: dict[Site, Site]
    flipped: bool


def schedule(steps: dict[Site, Step], output: frozenset[Site]) -> list[PlannedRound]:
    """Gives the fewest rounds that compute the output from these steps, which are in the order in which they ran.

    A reduction is kept if the output or a message is made from it. Any other, such as the sum within a softmax, is
    done anew in each round that needs it, and so always fits the links that were heard in that round. Each kept one
    goes into the latest round that it can, which puts the sum and the count of a mean into the same.
    """
    gathers = [site for site in steps if site.kind == "gather"]
    reductions = [site for site in steps if site.kind != "gather"]
    wanted = output.union(*(steps[site].sources for site in gathers))
    kept = [site for site in reductions if site in wanted]
    needs = {site: _needs(site, steps, {*gathers, *kept}) for site in kept}

    rounds_left = {site: 0 for site in kept if site in output}  # the rounds that must follow each one's own
    for site in reversed(kept):
        if site not in rounds_left:
            continue
        for source in needs[site]:
            is_sent = source in gathers
            for earlier in steps[source].sources if is_sent else [source]:
                if earlier in kept:
                    rounds_left[earlier] = max(rounds_left.get(earlier, 0), rounds_left[site] + is_sent)

    rounds = []
    for left in sorted(set(rounds_left.values()), reverse=True):
        keeps = [site for site in kept if rounds_left.get(site) == left]
        sends = [site for site in gathers if any(site in needs[reduction] for reduction in keeps)]
        rounds.append(PlannedRound(_widths(sends, steps), _widths(keeps, steps)))
    return rounds


def _needs(start: Site, steps: dict[Site, Step], ends: set[Site]) -> set[Site]:
    """Gives those of the `ends` that a reduction is computed from, directly or through reductions that are not kept."""
    reached: set[Site] = set()
    waiting = [start]
    while waiting:
        new = (steps[waiting.pop()].sources & steps.keys()) - reached
        reached |= new
        waiting.extend(new - ends)
    return reached & ends


def _widths(sites: list[Site], steps: dict[Site, Step]) -> dict[Site, int]:
    widths = {}
    for site in sites:
        width = steps[site].width
        if width is None:
            raise PygError("it reduces over the links to a tensor that does not have a row for each node")
        widths[site] = width
    return widths
