"""What the lifecycle counts on, asked of each datapath through the protocols alone."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.support.network import CLIENTS4
from tests.support.operating import NEW, OLD
from xdpp.artifact.build import Build
from xdpp.model.prefix import parse_range
from xdpp.runtime.datapaths.protocols import Request, inheritance_of
from xdpp.runtime.datapaths.sets import NoSuchSet
from xdpp.runtime.lifecycle import modes
from xdpp.runtime.linux.interfaces import find_interface

pytestmark = pytest.mark.kernel


@contextmanager
def datapath_of(host, mode):
    with host.net.host.namespace.entered(), modes.opened() as datapaths:
        (datapath,) = (each for each in datapaths if mode in each.modes)
        yield datapath, find_interface("eth0")


def test_only_its_own_filter_is_found(host, mode):
    host.apply(OLD, mode=mode)
    for asked in ("native", "iptables"):
        with datapath_of(host, asked) as (datapath, eth0):
            answers = datapath.find(eth0), datapath.filters([eth0]), datapath.occupies(eth0)
            assert list(map(bool, answers)) == [asked == mode] * 3


def test_a_filter_has_its_build_its_counts_and_its_sets(host, mode):
    host.apply(OLD, mode=mode)
    assert host.blocked() == {0}
    prefix = next(parse_range(CLIENTS4[2])[0].prefixes())
    with datapath_of(host, mode) as (datapath, eth0):
        found = datapath.find(eth0)
        assert (found.mode, found.build) == (mode, Build.read(host.build(OLD)).id)
        assert (found.is_whole(), found.interfaces()) == (True, ["eth0"])
        counts = dict(zip((r.name for r in found.manifest.rules), found.counts(), strict=True))
        assert (counts["block"].packets, counts["banned"].packets) == (2, 0)
        found.dynamic_set("bans").add([prefix], None)
        assert list(inheritance_of([found]).sets["bans"][1]) == [prefix]
        with pytest.raises(NoSuchSet):
            found.dynamic_set("other")


def test_a_rehearsal_changes_nothing(host, mode):
    host.apply(OLD, mode=mode)
    before = host.leftovers()
    with datapath_of(host, mode) as (datapath, eth0):
        request = Request(Build.read(host.build(NEW)), [eth0], mode)
        assert datapath.check(request) == []
        datapath.rehearse(request)
    assert (host.blocked(), host.leftovers()) == ({0}, before)


@pytest.mark.parametrize("keep", [True, False])
def test_a_trial_has_two_sides_until_it_ends(host, mode, keep):
    host.apply(OLD, mode=mode)
    host.apply(NEW, confirm_within=600)
    with datapath_of(host, mode) as (datapath, eth0):
        sides = [datapath.find(eth0, confirmed=each).build for each in (True, False)]
        assert sides == [Build.read(host.build(text)).id for text in (OLD, NEW)]
        assert 0 < min(datapath.trial_times([eth0])) <= 601e9
        with datapath.ending_trial([eth0], keep=keep):
            pass
    with datapath_of(host, mode) as (datapath, eth0):
        assert (datapath.find(eth0).build, datapath.trial_times([eth0])) == (sides[keep], [])
    assert host.blocked() == {int(keep)}


def test_removing_and_tidying_leave_nothing(host, mode):
    before = host.leftovers()
    host.apply(OLD, mode=mode)
    with datapath_of(host, mode) as (datapath, _), ExitStack() as undo:
        assert datapath.remove(["eth0"], [], undo) == ["eth0"]
        undo.pop_all()
        datapath.tidy()
    assert (host.blocked(), host.leftovers()) == (set(), before)
