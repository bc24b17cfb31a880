"""The functions warn of what their commands warn of."""

import warnings

import pytest

import xdpp
from tests.cli.test_commands import QUERY, capture
from tests.support.analysis import xdpp as command

SLOPPY = "set s = { 192.0.2.7/24 }\nrule a: drop if src in s"


def test_replay_issues_each_warning_that_the_command_prints(policy_file, tmp_path):
    policy = policy_file(SLOPPY)
    path = capture(tmp_path / "a.pcap", (0, f"{QUERY} length 500", 16), (0, QUERY), (0, QUERY))
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.warns(xdpp.XdppWarning) as caught:
        assert len(list(xdpp.replay(policy, path))) == 2
    printed = command("replay", policy, path, cwd=tmp_path).stderr
    assert printed.count("warning") == 3
    for each, words in zip(caught, ("host bits", "cut off after 2", "truncated"), strict=True):
        assert words in str(each.message)
        assert str(each.message) in printed
        assert each.filename == __file__


@pytest.mark.kernel
def test_replay_says_where_iptables_is_approximate(policy_file, tmp_path):
    path = capture(tmp_path / "a.pcap", (0, QUERY))
    with pytest.warns(xdpp.XdppWarning, match="it only passes"):
        list(xdpp.replay(policy_file("rule a: syncookie if tcp"), path, engine="iptables"))


def test_a_sound_replay_is_quiet(policy_file, tmp_path):
    path = capture(tmp_path / "a.pcap", (0, QUERY))
    with warnings.catch_warnings(action="error"):
        assert len(list(xdpp.replay(policy_file("default drop"), path))) == 1


@pytest.mark.parametrize(("function", "argument"), [(xdpp.explain, QUERY), (xdpp.expand, "s")])
def test_explain_and_expand_warn_of_the_policy(policy_file, function, argument):
    with pytest.warns(xdpp.XdppWarning, match="W0301"):
        function(policy_file(SLOPPY), argument)
