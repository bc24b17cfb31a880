"""Checks of the iptables engine against the reference."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from random import Random

from tests.support.files import policy_of
from tests.support.network import frame_of
from xdpp.commands.engines import BEFORE_RAW, IptablesEngine, ReferenceEngine
from xdpp.commands.verify.frames import random_frame
from xdpp.model.policy import MALFORMED, Verdict

VARIANTS = ["nft", "legacy"]


def exact_part(policy, engine):
    kept = (rule for rule in policy.rules if engine.fidelity[rule.name] == "exact")
    return replace(policy, rules=tuple(kept))


def assert_agrees(policy, variant, seed, count=300):
    """On the policy's exact rules. Returns how many frames the raw table judged."""
    engine = IptablesEngine(policy, variant)
    while (exact := exact_part(policy, engine)).rules != policy.rules:
        policy, engine = exact, IptablesEngine(exact, variant)
    random = Random(seed)
    return assert_same(policy, engine, (random_frame(policy, random) for _ in range(count)))


def assert_same(policy, engine, frames):
    reference, judged = ReferenceEngine(policy), 0
    for frame in filter(engine.can_send, frames):
        outcome = engine.run(frame)
        if outcome.rule != BEFORE_RAW:
            assert outcome == reference.run(frame), frame[:200].hex()
            judged += 1
        else:
            assert outcome.verdict is Verdict.DROP
    ours, theirs = engine.counters(), reference.counters()
    for name in (ours.keys() | theirs.keys()) - {MALFORMED, BEFORE_RAW}:
        assert ours.get(name) == theirs.get(name), name
    return judged


def deciders(engine, *packets):
    frames = [frame_of(each) if isinstance(each, str) else each for each in packets]
    assert all(map(engine.can_send, frames))
    return [engine.run(frame).rule for frame in frames]


def engine_of(text, variant=None):
    return IptablesEngine(policy_of(text), variant)


def saved(machine, variant):
    """The raw tables and the sets' names, without counts or comments."""
    tools = (f"iptables-{variant}-save", f"ip6tables-{variant}-save")
    text = "".join(machine.run(tool, "-t", "raw").stdout for tool in tools)
    lines = [line for line in text.splitlines() if line.startswith(("-", ":xdpp"))]
    return lines + sorted(machine.run("ipset", "list", "-name").stdout.split())


@contextmanager
def flooding(net, *packets):
    """Sends the packets in turn during the block, and gives the list of those sent."""
    frames, stop, sent = [frame_of(each) for each in packets], threading.Event(), []

    def send():
        while len(sent) < 100_000 and not stop.wait(0.0003):
            sent.append(net.inject(frames[len(sent) % len(frames)]))

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent
    finally:
        stop.set()
        sender.join()
