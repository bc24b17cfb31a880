"""Plays one sequence on an engine and on the reference, and finds where they first differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, assert_never

from xdpp.commands.engines import BEFORE_RAW, IN_A_MATCH, Engine, ReferenceEngine
from xdpp.commands.verify.timelines import Move, play
from xdpp.model.packet import Packet
from xdpp.model.policy import MALFORMED, NON_IP, Add, Policy, Wait
from xdpp.reference.frames import encode
from xdpp.reference.interpreter import Outcome

_ROUNDING = Wait(1000)  # more than the kernel's fixed-point time can gain in one sequence


class UnderTest(NamedTuple):
    name: str
    fresh: Callable[[], Engine]  # with empty state
    keeps_time: bool = True
    inexact_rules: frozenset[str] = frozenset()  # those that the build says may differ
    can_send: Callable[[bytes], bool] = lambda _frame: True
    picks_targets: bool = True


class Disagreement(NamedTuple):
    engine: str
    moves: tuple[Move, ...]  # up to the one that shows it
    expected: str
    got: str


@dataclass
class Tally:
    packets: int = 0
    known_differences: int = 0
    never_arrived: int = 0  # dropped or held by the kernel before the raw table
    exercised: set[str] = field(default_factory=set)


def compare(
    policy: Policy, tested: UnderTest, moves: Sequence[Move], tally: Tally
) -> Disagreement | None:
    engine, reference = tested.fresh(), ReferenceEngine(policy)
    counted_before = engine.counters()
    played: list[Move] = []
    for move in moves:
        if not _suits(tested, move):
            continue
        outcomes = play(engine, [move])
        if outcomes and outcomes[0].rule == BEFORE_RAW:
            tally.never_arrived += 1
            continue
        played.append(move)
        for exact, got in zip(play(reference, [move]), outcomes, strict=True):
            expected = exact if tested.picks_targets else replace(exact, target=None)
            tally.packets += 1
            if expected == got or (expected.rule, got.rule) == (MALFORMED, IN_A_MATCH):
                continue
            if not _is_known(policy, tested, played, expected, got):
                return Disagreement(tested.name, tuple(played), _words(expected), _words(got))
            # Their states have parted, so the rest of the sequence would show nothing.
            tally.known_differences += 1
            tally.exercised |= reference.counters().keys() - {expected.rule}
            return None
    tally.exercised |= reference.counters().keys()
    wanted, counted = reference.counters(), engine.counters()
    for name in policy.counter_names[2:]:
        packets = counted.get(name, (0, 0))[0] - counted_before.get(name, (0, 0))[0]
        if name not in tested.inexact_rules and packets != wanted.get(name, (0, 0))[0]:
            texts = (
                f"{count} counted by {name}" for count in (wanted.get(name, (0, 0))[0], packets)
            )
            return Disagreement(tested.name, tuple(played), *texts)
    return None


def _suits(tested: UnderTest, move: Move) -> bool:
    match move:
        case Packet():
            return tested.can_send(encode(move))
        case bytes():
            return tested.can_send(move)
        case Add(duration=duration):
            return tested.keeps_time or duration is None
        case Wait():
            return tested.keeps_time
        case _:
            assert_never(move)


def _is_known(
    policy: Policy, tested: UnderTest, played: list[Move], expected: Outcome, got: Outcome
) -> bool:
    """Whether the documented behaviour of the engine accounts for the difference."""
    # They parted at whichever of the two rules comes first, since only one of them fired it.
    order = policy.counter_names
    parting = min(
        expected.rule, got.rule, key=lambda name: order.index(name) if name in order else -1
    )
    if parting in tested.inexact_rules:
        return True
    if parting in (MALFORMED, NON_IP) or not tested.keeps_time:
        return False
    return play(ReferenceEngine(policy), [*played[:-1], _ROUNDING, played[-1]])[-1] == got


def _words(outcome: Outcome) -> str:
    words = f"{outcome.verdict} by {outcome.rule}" + f", to {outcome.target}" * bool(outcome.target)
    return words + (f", as {outcome.wrapped[:128].hex()}" if outcome.wrapped else "")
