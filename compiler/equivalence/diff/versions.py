"""Sets two versions of a policy side by side, in one space of packets and meter states."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from fractions import Fraction

from xdpp.compiler.symbolic.bdd import Packets, Point
from xdpp.compiler.symbolic.reachability import Reachability
from xdpp.compiler.symbolic.sieve import Sieve
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.witness import Witness
from xdpp.model.policy import Policy, RateMeter, Rule

Pairs = list[tuple[int, int]]


class Version:
    reach: Reachability  # of the packets and states in which each rule fires

    def __init__(self, policy: Policy, space: Space, label: str) -> None:
        self.policy, self.space, self.label = policy, space, label
        # A rule that only counts does nothing to a packet.
        self.rules = [rule for rule in policy.rules if rule.action.verdict or rule.log]
        self.by_name = {rule.name: rule for rule in self.rules}
        self.matching = [space.matching(rule) for rule in self.rules]
        self.metered = [index for index, rule in enumerate(self.rules) if rule.meter]
        self.loggers = [index for index, rule in enumerate(self.rules) if not rule.action.verdict]
        self.is_over: dict[int, Packets] = {}

    def settle_meters(self) -> None:
        """Gives each meter that has no counterpart a variable of its own."""
        firing = list(self.matching)
        for index in self.metered:
            if index not in self.is_over:
                self.is_over[index] = self.space.add_meter()
            is_over = self.is_over[index]
            firing[index] &= is_over if self.rules[index].fires_when_over else ~is_over
        stops = [bool(rule.action.verdict) for rule in self.rules]
        self.reach = Reachability(self.space, firing, stops, Sieve(self.rules))

    def staged(self, witness: Witness, point: Point) -> Witness:
        over = (n for n, is_over in self.is_over.items() if point.has(is_over))
        return replace(witness, over=tuple(self.rules[n].name for n in over))


def share_meters(old: Version, new: Version) -> Pairs:
    """Gives each meter and its likely counterpart one variable.

    That is only a hypothesis. It holds if the two have the same parameters and the same packets
    reach them, which the caller must go on to prove.
    """
    pairs = pair_up(
        (old, old.metered),
        (new, new.metered),
        lambda side, n: (side.matching[n], parameters(side.rules[n]), side.rules[n].name),
        lambda side, n: (side.matching[n], parameters(side.rules[n])),
        lambda side, n: side.rules[n].name,
        lambda side, n: side.matching[n],
        lambda side, n: parameters(side.rules[n]),
    )
    for mine, theirs in pairs:
        old.is_over[mine] = new.is_over[theirs] = old.space.add_meter()
    old.settle_meters()
    new.settle_meters()
    return pairs


def parameters(rule: Rule) -> Hashable:
    """Equal for meters that act alike, such as `60/m burst 5` and `1/s burst 5`."""
    meter = rule.meter
    if not isinstance(meter, RateMeter):
        return meter
    rate = Fraction(meter.amount, meter.period)
    return rate, meter.burst, meter.counts_bytes, frozenset(meter.keys), meter.track


def pair_up(
    old: tuple[Version, Iterable[int]],
    new: tuple[Version, Iterable[int]],
    *keys: Callable[[Version, int], Hashable],
) -> Pairs:
    """Pairs rules that agree on the first key, then those left that agree on the next."""
    paired: dict[int, int] = {}
    for key in keys:
        taken = set(paired.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for theirs in new[1]:
            if theirs not in taken:
                waiting[key(new[0], theirs)].append(theirs)
        for mine in old[1]:
            if mine not in paired and (candidates := waiting[key(old[0], mine)]):
                paired[mine] = candidates.popleft()
    return sorted(paired.items())
