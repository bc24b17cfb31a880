"""Searches for a sequence on which an engine and the reference disagree, and shrinks it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, given, settings, strategies as st

from xdpp.commands.verify.compare import Disagreement
from xdpp.commands.verify.frames import random_frame
from xdpp.commands.verify.timelines import Move, random_timeline
from xdpp.model.packet import Packet
from xdpp.model.policy import Expect, Policy, Wait
from xdpp.reference.frames import MalformedFrame, decode

Check = Callable[[list[Move]], Disagreement | None]

_MOST_REPEATS = 5000
_MOST_SHRINKS = 300


class _Found(Exception):
    pass


def search(policy: Policy, check: Check, seed: int, sequences: int) -> Disagreement | None:
    found: list[Disagreement] = []

    @hypothesis.seed(seed)
    @settings(
        max_examples=sequences,
        phases=[Phase.generate],  # `shrink` does better, by removing moves
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True))
    def agrees(random: Random) -> None:
        if not found and (disagreement := check(_sequence(policy, random))):
            found.append(disagreement)
        if found:
            raise _Found

    with suppress(_Found):
        agrees()
    return found[0] if found else None


def own_tests(policy: Policy) -> Iterator[list[Move]]:
    for test in policy.tests:
        moves: list[Move] = []
        for step in test.steps:
            if isinstance(step, Expect):
                moves += [step.packet] * min(step.times, _MOST_REPEATS)
            else:
                moves.append(step)
        yield moves


def shrink(found: Disagreement, check: Check) -> Disagreement:
    """Removes ever smaller runs of moves, and then tries each frame as a plain packet."""
    budget = iter(range(_MOST_SHRINKS))

    def attempt(moves: list[Move]) -> bool:
        nonlocal found
        smaller = check(moves) if moves and next(budget, None) is not None else None
        found = smaller or found
        return smaller is not None

    if not attempt([found.moves[-1]]):
        attempt([move for move in found.moves if not isinstance(move, Wait)])
    size = len(found.moves) // 2
    while size:
        start = 0
        while start < len(found.moves):
            if not attempt([*found.moves[:start], *found.moves[start + size :]]):
                start += size
        size //= 2
    for index, move in enumerate(found.moves):
        if isinstance(move, bytes) and (packet := _packet_in(move)):
            attempt([*found.moves[:index], packet, *found.moves[index + 1 :]])
    return found


def _sequence(policy: Policy, random: Random) -> list[Move]:
    """A timeline, and then frames with tags, options and damage."""
    moves = random_timeline(policy, random, bursts=10)
    for _ in range(20):
        moves += [random_frame(policy, random), Wait(1000)]
    return moves


def _packet_in(frame: bytes) -> Packet | None:
    with suppress(MalformedFrame):
        return decode(frame)
    return None
