"""Dynamic sets that are large enough for flat tables, and policies with very many sets."""

from random import Random

import pytest

from tests.support import large
from tests.support.files import unreviewed
from tests.support.network import frame_of
from tests.support.properties import assert_same_over_time
from xdpp.commands.engines import XdpEngine
from xdpp.model.prefix import Family, Prefix
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.sets import DELETE
from xdpp.runtime.datapaths.xdp.sets import listed
from xdpp.runtime.linux.bpf.handles import Map

pytestmark = pytest.mark.kernel

_FRAMES = {each: frame_of(f"gre {each.format(1)} > {each.format(1)}") for each in Family}
_LENGTHS = {
    Family.IPV4: [32] * 20 + [31, 29, 28, 27, 25, 24, 22],
    Family.IPV6: [128] * 9 + [127, 100, 64, 64, 63, 48],
}


class Feed:
    """A set in the kernel, beside a plain record of what it should hold."""

    def __init__(self, size=8192):
        text = f"dynamic set feed size {size}\nrule feed: drop if src in feed"
        self.engine, self.random, self.held = XdpEngine(unreviewed(text)), Random(1), {}
        self.members, self.named = self.engine.sandbox.dynamic_set("feed"), []

    def some(self, count, lengths=_LENGTHS):
        found = []
        for family in self.random.choices(list(lengths), k=count):
            network = self.random.choice([0, 5, 2**10 - 1]) << family.bits - 10
            address = network + (
                self.random.getrandbits(22) << self.random.choice([0, family.bits - 32])
            )
            found.append(Prefix.around(family, address, self.random.choice(lengths[family])))
        self.named += found
        return found

    def edit(self, prefixes, seconds):
        """Leaves the flat tables as they are."""
        duration = seconds if seconds in (None, DELETE) else seconds * SECOND
        assert self.members.edit([(each, duration) for each in prefixes])[1] == []
        for each in prefixes:
            if seconds == DELETE:
                self.held.pop(each, None)
            else:
                expiry = self.engine.sandbox.now + (duration or 2**62)
                self.held[each] = max(expiry, self.held.get(each, 0))

    def check(self, count=400):
        live = {each for each, expiry in self.held.items() if expiry > self.engine.sandbox.now}
        lengths = {(each.family, each.length) for each in live}
        for prefix in self.random.choices(self.named, k=count) + self.named[-50:]:
            family, first, last = prefix.range
            start = 26 if family is Family.IPV4 else 22
            for address in {max(first - 1, 0), first, last, min(last + 1, 2**family.bits - 1)}:
                frame, packed = _FRAMES[family], address.to_bytes(family.bits // 8)
                outcome = self.engine.run(frame[:start] + packed + frame[start + len(packed) :])
                around = (Prefix.around(f, address, n) for f, n in lengths if f is family)
                assert (outcome.rule == "feed") == any(each in live for each in around), prefix
        assert {entry.prefix for entry in self.members.entries()} == live
        assert self.members.maps.count_listed(self.members._clock()) == len(live)

    @property
    def is_flat(self):
        return bool(self.members.maps._index.state & 28)


@pytest.mark.parametrize("seconds", [None, 100])
def test_flat_tables_follow_every_edit_and_expiry(seconds):
    feed = Feed()
    feed.edit(feed.some(4000), seconds)
    feed.edit(feed.some(300), 50)
    feed.edit(feed.some(300), 200)
    feed.check()
    feed.members.settle()
    assert feed.is_flat
    for _ in range(4):
        feed.check()
        feed.edit(feed.random.sample(feed.named, 400), DELETE)
        feed.edit(feed.some(100) + feed.random.sample(feed.named, 100), 60)
        feed.edit(
            feed.some(1, {Family.IPV4: [9, 15, 17]}) + feed.some(1, {Family.IPV6: [9, 30, 33]}), 20
        )
        feed.check()
        feed.engine.wait(50 * SECOND)


def test_entries_that_end_one_by_one():
    feed = Feed()
    for seconds in range(1, 101):
        feed.edit(feed.some(30), seconds)
    feed.members.settle()
    assert feed.is_flat
    for _ in range(4):
        feed.check()
        feed.engine.wait(9 * SECOND)


def test_prefixes_that_overflow_the_flat_tables_are_still_held():
    feed = Feed()
    feed.edit(feed.some(8000, {Family.IPV4: [25] * 5 + [32]}), None)
    feed.members.settle()
    assert feed.is_flat
    feed.check()


def test_expired_entries_make_way_for_ever():
    feed = Feed(size=500)
    for _ in range(12):
        feed.edit(feed.some(400), 1)
        feed.check(20)
        feed.engine.wait(SECOND)


@pytest.mark.parametrize("most_hinted", [0, 10**6], ids=["bulk", "hinted"])
def test_an_edit_that_was_killed_halfway_leaves_right_verdicts_and_counts(monkeypatch, most_hinted):
    feed = Feed()
    feed.edit(feed.some(3000), None)
    feed.members.settle()
    monkeypatch.setattr(listed, "_MOST_HINTED_AT_ONCE", most_hinted)
    with monkeypatch.context() as patch:
        patch.delattr(Map, "delete")
        with pytest.raises(AttributeError):
            feed.edit(new := feed.some(100), None)
    feed.held |= dict.fromkeys(new, 2**62)
    feed.check()


@pytest.mark.slow
def test_a_hundred_sets_equal_the_reference():
    policy = unreviewed(large.many_dynamic_sets())
    assert_same_over_time(policy, XdpEngine(policy), seed=1, bursts=200)


@pytest.mark.slow
def test_each_of_a_hundred_sets_keeps_its_own_entries_through_apply(net):
    net.apply(large.many_dynamic_sets())
    net.set("add", "d70", "198.18.0.0/24", "198.18.1.1")
    assert not net.passes("198.18.2.2", port=1070)
    for text in (
        large.many_dynamic_sets(101),
        "dynamic set d70 size 3000\nrule r: drop if src in d70",
    ):
        net.apply(text)
        assert list(net.entries("d70")) == ["198.18.0.0/24", "198.18.1.1/32", "198.18.2.2/32"]
        assert not any(
            net.passes(each, port=70) for each in ("198.18.0.9", "198.18.1.1", "198.18.2.2")
        )
        assert net.passes("198.18.3.3", port=70)
