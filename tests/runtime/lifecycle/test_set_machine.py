"""Bans, edits, expiry, resizes, trials and changes of mode, in any order, against a plain model."""

import time
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import xdpp
from tests.runtime.xdp.test_dynamic_sets import udp_from
from tests.support.network import wait_until
from xdpp.model.prefix import Family, Prefix
from xdpp.model.units import SECOND
from xdpp.runtime.lifecycle import changes, live
from xdpp.runtime.lifecycle.set_edits import edit_set
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.state import entries

pytestmark = [pytest.mark.kernel, pytest.mark.slow]

BASE, BRIEF = 0xC6120000, 99
WRITERS = "rule trap: ban bans for 1h if dport == 23\nrule brief: ban bans for 1s if dport == 24"
SOURCES = st.integers(1, 9)
SOME_SOURCES = st.sets(SOURCES, min_size=1, max_size=3)
POLICIES = st.sampled_from([(2, True), (3, True), (5, True), (3, False)])


def prefixes(numbers):
    return [Prefix(Family.IPV4, BASE + number, 32) for number in numbers]


def numbers(held):
    return {prefix.address - BASE for prefix in held}


@dataclass
class Model:
    """One policy's set. Any `count` of the `bans` remain, since equal expiries leave a choice."""

    size: int
    has_writers: bool
    mode: str
    listed: set = field(default_factory=set)
    bans: set = field(default_factory=set)
    count: int = 0

    def hold(self, listed, bans, spare=0):
        self.listed, self.bans = listed, bans
        self.count = min(len(bans), self.size - len(listed) - spare)

    def check(self, members):
        bans, listed = map(numbers, members.live())
        assert (listed, len(bans), bans - self.bans) == (self.listed, self.count, set())
        self.bans = bans


class Machine(RuleBasedStateMachine):
    def __init__(self, host):
        super().__init__()
        self.host, self.interface = host, find_interface("eth0")
        self.confirmed = self.trial = None

    @property
    def current(self):
        return self.trial or self.confirmed

    @property
    def sides(self):
        return list(filter(None, (self.trial, self.confirmed)))

    def teardown(self):
        xdpp.detach("eth0")

    @initialize(policy=POLICIES, mode=st.sampled_from(["native", "iptables"]))
    def start(self, policy, mode):
        self.confirmed = Model(*policy, mode)
        self.install(self.confirmed, None)

    def install(self, model, seconds):
        text = f"dynamic set bans size {model.size}\nrule banned: drop if src in bans\n"
        self.host.apply(text + WRITERS * model.has_writers, mode=model.mode, confirm_within=seconds)

    def send(self, source, port):
        """The rule that decided."""
        before = {each.name: each.packets for each in xdpp.status("eth0").rules}
        self.host.net.inject(udp_from(source, port))
        moved = []

        def has_arrived():
            rules = (
                each
                for each in xdpp.status("eth0").rules
                if each.name in ("banned", "trap", "brief")
            )
            moved[:] = [each.name for each in rules if each.packets > before[each.name]]
            return moved

        wait_until(has_arrived)
        return moved[0]

    @precondition(lambda self: self.current.has_writers)
    @rule(sources=st.lists(SOURCES, min_size=1, max_size=6))
    def ban(self, sources):
        for source in sources:
            model = self.current
            is_held = source in model.listed | model.bans
            assert self.send(source, 23) == ("banned" if is_held else "trap")
            if not is_held:
                model.hold(model.listed, model.bans | {source})
                self.sets_agree()
                # A full ipset may refuse the new entry in place of forgetting an old one.
                assert source in model.bans or not model.count or model.mode == "iptables"

    @rule(sources=SOME_SOURCES)
    def add(self, sources):
        if len(self.current.listed | sources) > self.current.size:
            with pytest.raises(xdpp.XdppError, match="is full"):
                self.edit(lambda members: members.add(prefixes(sources), None))
            return
        self.edit(lambda members: members.add(prefixes(sources), None))
        for side in self.sides:
            if len(side.listed | sources) <= side.size:
                side.hold(side.listed | sources, side.bans - sources)

    @rule(sources=SOME_SOURCES)
    def delete(self, sources):
        self.edit(lambda members: members.delete(prefixes(sources)))
        for side in self.sides:
            side.hold(side.listed - sources, side.bans - sources)

    @rule(sources=st.sets(SOURCES, max_size=2))
    def replace_all(self, sources):
        self.edit(lambda members: members.replace(dict.fromkeys(prefixes(sources))))
        for side in self.sides:
            side.hold(sources, set())

    @precondition(lambda self: self.current.has_writers and not self.trial)
    @precondition(lambda self: len(self.current.listed) < self.current.size)
    @rule(by_operator=st.booleans())
    def let_an_entry_expire(self, by_operator):
        model = self.current
        if by_operator:
            self.edit(lambda members: members.add(prefixes([BRIEF]), SECOND))
        else:
            assert self.send(BRIEF, 24) == "brief"
        # Each duration of ban has an ipset of its own.
        model.hold(model.listed, model.bans, spare=by_operator or model.mode != "iptables")
        time.sleep(1.05)
        if model.mode == "iptables":  # where only a command gives the room back
            self.edit(lambda members: members.delete([]))

    @rule(
        policy=POLICIES,
        mode=st.sampled_from(["native", "generic", "iptables"]),
        is_trial=st.booleans(),
    )
    def apply(self, policy, mode, is_trial):
        old = self.confirmed
        if is_trial and mode != "iptables":  # a trial cannot change between the XDP modes
            mode = next((side.mode for side in self.sides if side.mode != "iptables"), mode)
        new = replace(old, size=policy[0], has_writers=policy[1], mode=mode)
        if len(old.listed) > new.size:
            with pytest.raises(xdpp.XdppError, match="its new size"):
                self.install(new, 600 if is_trial else None)
            return
        self.install(new, 600 if is_trial else None)
        new.hold(old.listed, old.bans)
        self.confirmed, self.trial = (old, new) if is_trial else (new, None)

    @precondition(lambda self: self.trial)
    @rule(keep=st.booleans())
    def end_trial(self, keep):
        changes.end_trials([], keep=keep)
        self.confirmed, self.trial = self.trial if keep else self.confirmed, None

    def edit(self, change):
        edit_set("eth0", "bans", change)

    @invariant()
    def sets_agree(self):
        for side in self.sides:
            with live.dynamic_set(self.interface, "bans", confirmed=side is self.confirmed) as held:
                side.check(held)
        assert numbers(entries.saved("eth0", "bans")) == self.confirmed.listed


@pytest.mark.hypothesis
def test_sets_follow_the_model(host):
    with host.net.host.namespace.entered():
        size = settings(max_examples=8, stateful_step_count=15)
        run_state_machine_as_test(lambda: Machine(host), settings=size)
