"""What the items and durations of `xdpp set` stand for."""

import pytest

from tests.support.network import CLIENTS4

pytestmark = pytest.mark.kernel

POLICY = "dynamic set feed\nrule feed: drop if src in feed"


def test_a_mapped_item_is_added_and_deleted_as_ipv4_too(net, tmp_path):
    net.apply(POLICY)
    (tmp_path / "log").write_text(f"! from a log\n::ffff:{CLIENTS4[1]}\n")
    net.set("add", "feed", f"::ffff:{CLIENTS4[0]}", "--for", "1h30m")
    net.set("add", "feed", "--from", tmp_path / "log")
    assert [net.passes(each) for each in CLIENTS4[:3]] == [False, False, True]
    net.set("del", "feed", f"::ffff:{CLIENTS4[0]}")
    assert [net.passes(each) for each in CLIENTS4[:3]] == [True, False, True]
