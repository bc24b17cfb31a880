"""Timed sequences of packets and set changes, for policies with state."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random
from typing import assert_never

from hypothesis import strategies as st

from xdpp.commands.engines import Engine
from xdpp.commands.verify.packets import random_packet
from xdpp.model.packet import Packet
from xdpp.model.policy import BUILT_IN, Add, Policy, RateMeter, Remember, Rule, Wait
from xdpp.model.prefix import Prefix
from xdpp.model.units import DURATIONS
from xdpp.reference.frames import encode
from xdpp.reference.interpreter import Interpreter, Outcome, Step

Move = Packet | bytes | Wait | Add  # bytes are a whole frame

_MILLISECOND = 10**6
_ROOM_FOR_ADDS = 500
_LONGEST_BURST = 500
_LONGEST_TIMELINE = 10_000 * DURATIONS["d"]  # the kernel's meters count 36 years
# No two packets share a moment, so no two entries of a full set tie for which expires soonest.
_PACKET_TIME = 1000


def timelines(policy: Policy, most_bursts: int = 20) -> st.SearchStrategy[list[Move]]:
    def draw(random: Random) -> list[Move]:
        return random_timeline(policy, random, random.randint(1, most_bursts))

    return st.randoms(use_true_random=False).map(draw)


def random_timeline(policy: Policy, random: Random, bursts: int) -> list[Move]:
    """Bursts of like packets, with waits that end just before, at and after each deadline."""
    waits = [0, *_deadlines(policy)]
    roomy = [name for name, each in policy.dynamic_sets.items() if each.size >= _ROOM_FOR_ADDS]
    seen: list[Packet] = []
    steps: list[Move] = []
    time_left = _LONGEST_TIMELINE
    for _ in range(bursts):
        packet = (
            random.choice(seen) if seen and random.randint(0, 1) else random_packet(policy, random)
        )
        seen.append(packet)
        if roomy and random.randint(0, 7) == 7:
            bits = packet.family.bits
            length = random.choice([bits, bits - 1, bits - 8, bits // 2])
            prefix = Prefix.around(packet.family, packet.src, length)
            duration = random.choice([None, *waits[1:], _MILLISECOND])
            steps.append(Add(random.choice(roomy), (prefix,), duration, BUILT_IN))
        is_scan = packet.dport is not None and random.randint(0, 2) == 2
        for index in range(random.choice([1, 2, 3, 6, _enough_to_be_over(policy, packet)])):
            probe = replace(packet, dport=((packet.dport or 0) + index) % 65536)
            steps += [probe if is_scan else packet, Wait(_PACKET_TIME)]
        wait = max(0, random.choice(waits) + random.choice([0, -1, 1]) * _MILLISECOND)
        if wait < time_left:
            steps.append(Wait(wait))
            time_left -= wait
    return steps


def play(engine: Engine, steps: Iterable[Move]) -> list[Outcome]:
    outcomes = []
    for step in steps:
        match step:
            case Packet():
                frame = encode(step)
                outcomes.append(engine.run(frame, established=step.established, reply=step.reply))
            case bytes():
                outcomes.append(engine.run(step))
            case Wait(duration):
                engine.wait(duration)
            case Add(set_name, prefixes, duration):
                engine.add(set_name, prefixes, duration)
            case _:
                assert_never(step)
    return outcomes


def _enough_to_be_over(policy: Policy, packet: Packet) -> int:
    """For the first meter that the packet meets, unless that takes too many."""
    trace: list[tuple[Rule, Step]] = []
    Interpreter(policy).run(packet, trace)
    for rule, step in trace:
        if rule.meter and step not in (Step.NO_MATCH, Step.NO_KEY):
            if isinstance(rule.meter, RateMeter):
                allowed = rule.meter.burst // (packet.length if rule.meter.counts_bytes else 1)
            else:
                allowed = rule.meter.threshold
            if allowed < _LONGEST_BURST:
                return allowed + 2
    return 1


def _deadlines(policy: Policy) -> Iterator[int]:
    """In whole milliseconds, clear of the nanoseconds by which the kernel rounds."""
    for rule in policy.rules:
        if isinstance(rule.action, Remember):
            yield rule.action.duration
        if isinstance(meter := rule.meter, RateMeter):
            tokens = 60 if meter.counts_bytes else 1
            yield (tokens * meter.period // meter.amount // _MILLISECOND or 1) * _MILLISECOND
        elif meter:
            yield meter.window
