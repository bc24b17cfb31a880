"""Edits that arrive on standard input."""

import gzip
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from hypothesis import given, strategies as st

from tests.support.network import wait_until
from tests.support.operating import NEW, OLD
from xdpp.commands.set_stream import Syntax
from xdpp.commands.set_stream.arrivals import Arrivals
from xdpp.common.errors import XdppError
from xdpp.model.prefix import Family, Prefix
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.sets import DELETE, DynamicSet
from xdpp.runtime.lifecycle import changes, live
from xdpp.runtime.lifecycle.set_sides import _Unloaded
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.state import entries, set_files


@pytest.mark.parametrize(
    ("syntax", "line", "edits"),
    [
        (Syntax(None), "192.0.2.7", {"192.0.2.7/32": None}),
        (Syntax(5), "\tadd  2001:db8::1 # ssh", {"2001:db8::1/128": 5}),
        (Syntax(5), "ADD 192.0.2.0/24 FOR 2S", {"192.0.2.0/24": 2 * SECOND}),
        (Syntax(None), "192.0.2.2 - 192.0.2.3 for 1s ; a scan", {"192.0.2.2/31": SECOND}),
        (Syntax(5), "del 192.000.002.007", {"192.0.2.7/32": DELETE}),
        (Syntax(None), "192.0.2.7/32  # expires in 3s", {"192.0.2.7/32": 3 * SECOND}),
        (Syntax(None), "add 192.0.2.7/24 for 1s", {"192.0.2.0/24": SECOND}),
        (Syntax(None), "del ::/0", {"::/0": DELETE}),
        (Syntax(None), "add 192.0.2.7 for 3h59m29s", {"192.0.2.7/32": 14_369 * SECOND}),
        (Syntax(5), "add ::ffff:c000:207", {"::ffff:192.0.2.7/128": 5, "192.0.2.7/32": 5}),
        (Syntax(5), "del ::ffff:0:0/96", {"::ffff:0.0.0.0/96": DELETE}),
        (Syntax(None), "! add 192.0.2.7", {}),
        (Syntax(None), "// add 192.0.2.7", {}),
    ],
)
def test_a_line(syntax, line, edits):
    assert {str(prefix): duration for prefix, duration in syntax.read(line)} == edits


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("add", "the address is missing"),
        ("ban 192.0.2.7", "neither `add` nor `del`"),
        ("add 192.0.2.777", "not an IPv4 address"),
        ("add 192.0.2.7\0", "not an IPv4 address"),
        ("add 192.0.2.7/33", "not a prefix length"),
        ("add 192.0.2.7/", "not a prefix length"),
        ("add 192.0.2.7 1h", "is not one item"),
        ("add 192.0.2.7; 192.0.2.8", "is not one item"),
        ("add 192.0.2.7 192.0.2.8", "is not one item"),
        ("add 192.0.2.7 for", "needs a duration"),
        ("add 192.0.2.7 for 1h30", "needs a duration"),
        ("add 192.0.2.7 for 0s", "needs a duration"),
        ("del 192.0.2.7 for 1h", "takes no duration"),
    ],
)
def test_a_bad_line(line, said):
    with pytest.raises(XdppError, match=said):
        Syntax(None).read(line)


def arriving(pieces):
    """The lines, when each piece is read by itself."""
    arrivals, rest = Arrivals(-1, -1), iter(pieces)
    arrivals._read = lambda: next(rest, b"")
    return [line for batch in arrivals.batches() for line in batch]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("step", [1, 3, 100])
def test_lines_are_the_same_however_they_are_cut(encoding, step):
    data = "one\r\n\ufefftwo\r\rf\u00f6ur\nfive".encode(encoding)
    pieces = [data[start : start + step] for start in range(0, len(data), step)]
    assert arriving(pieces) == list(enumerate(["one", "two", "", "f\u00f6ur", "five"], 1))


def test_what_is_not_unicode_is_windows_text():
    assert arriving([b"1 \x96 2\n"]) == [(1, "1 \u2013 2")]


def test_an_endless_line_is_skipped():
    assert arriving([b"a\nb", *[b"b" * 2**19] * 8, b"b\nc"]) == [(1, "a"), (2, None), (3, "c")]


def test_a_long_pause_is_told_once(monkeypatch):
    monkeypatch.setattr("xdpp.commands.set_stream.arrivals._QUIET_SECONDS", 0)
    source, writer, stop = *os.pipe(), os.eventfd(0)
    arrivals = Arrivals(source, stop)
    arrivals.when_quiet = lambda: os.write(writer, b"after\n")
    assert next(arrivals.batches()) == [(1, "after")]
    for each in (source, writer, stop):
        os.close(each)


_PREFIXES = st.builds(Prefix, st.just(Family.IPV4), st.integers(1, 5), st.just(32))


@given(st.lists(st.lists(st.tuples(_PREFIXES, st.sampled_from([None, 1, 9, DELETE])))))
def test_a_batch_is_its_edits_one_by_one(batches):
    together, singly = (DynamicSet("s", 3, _Unloaded(({}, {})), lambda: 1) for _ in range(2))
    for batch in batches:
        deleted, refused = 0, []
        for place, (prefix, duration) in enumerate(batch):
            try:
                if duration == DELETE:
                    deleted += singly.delete([prefix])
                else:
                    singly.add([prefix], duration)
            except XdppError:
                refused.append(place)
        assert together.edit(batch) == (deleted, refused)
        assert (together.live(), together.written) == (singly.live(), singly.written)


def held(host, *, confirmed=False):
    with (
        host.net.host.namespace.entered(),
        live.dynamic_set(find_interface("eth0"), "bans", confirmed=confirmed) as members,
    ):
        return {str(each.prefix).removesuffix("/32") for each in members.entries()}


def saved(host):
    with host.net.host.namespace.entered():
        return {str(each).removesuffix("/32") for each in entries.saved("eth0", "bans")}


@contextmanager
def started(host, *words):
    command = sys.executable, "-m", "xdpp", "set", *words, "bans", "--dev", "eth0"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = host.net.host.start(*command, text=True, **pipes)

    def send(text, then=None):
        os.write(process.stdin.fileno(), text.encode())
        wait_until(lambda: then is None or held(host) == then)

    yield process, send


@pytest.mark.kernel
def test_a_stream_follows_the_policy_through_its_life(host, mode):
    a, b, c, d = (f"198.18.0.{n}" for n in range(1, 5))
    host.apply(OLD, mode=mode)
    with started(host, "stream", "--format", "json") as (process, send):
        send(f"add {a} for 1h\n{b}\ndel {b}\n", {a})
        host.apply(NEW, confirm_within=600)
        send(f"{b}\n", {a, b})
        with host.net.host.namespace.entered():
            changes.end_trials([], keep=False)
        send(f"del {a}\n", {b})
        wait_until(lambda: saved(host) == {b})
        with host.net.host.namespace.entered():
            changes.detach(["eth0"])
        send(f"{c}\n")
        assert process.stderr.readline() == "error: line 6: eth0 has no xdpp policy\n"
        host.apply(OLD, mode=mode)
        said, _ = process.communicate(d)
    counts = {"added": 4, "deleted": 2, "bad_lines": 0, "refused_lines": 1}
    assert (process.returncode, json.loads(said)) == (2, {"set": "bans", **counts})
    assert held(host) == saved(host) == {d}


@pytest.mark.kernel
def test_a_bad_line_or_a_full_set_stops_no_other(host, mode):
    host.apply("dynamic set bans size 2\nrule banned: drop if src in bans", mode=mode)
    lines = ["198.18.0.0/24", "198.18.0.1", "what", "198.18.1.2", "del 198.18.0.1"]
    lines += ["198.18.1.3 for 30d", "198.18.1.3"]
    command = "set", "stream", "bans", "--dev", "eth0"
    result = host.net.host.xdpp(*command, input="\n".join([*lines, ""]), check=False)
    assert (result.returncode, held(host)) == (2, {"198.18.0.0/24", "198.18.1.3"})
    assert "line 3: `what` is not an address" in result.stderr
    assert "line 4: the set `bans` is full" in result.stderr
    assert "198.18.0.1/32 is still in the set, as part of 198.18.0.0/24" in result.stderr
    assert ("line 6: in iptables mode" in result.stderr) == (mode == "iptables")


@pytest.mark.kernel
def test_each_line_acts_as_it_arrives_until_a_signal(host):
    host.apply(OLD)
    with started(host, "stream") as (process, send):
        send("# Attackers\n198.18.0.1\n", {"198.18.0.1"})
        send("198.18.0.2\n198.18.0.3")
        process.send_signal(signal.SIGTERM)
        assert (process.wait(), process.stdout.read()) == (
            0,
            "bans: added 2 entries, deleted 0 entries\n",
        )
        assert "line 4 had not all arrived" in process.stderr.read()
    with started(host, "stream") as (process, send):
        send("del 198.18.0.1\n198.18.0.256\n", {"198.18.0.2"})
        process.send_signal(signal.SIGINT)
        assert (process.wait(), saved(host)) == (1, {"198.18.0.2"})


@pytest.mark.kernel
def test_a_list_from_a_pipe_is_applied_whole_or_not_at_all(host, tmp_path):
    def add(**given):
        command = sys.executable, "-m", "xdpp", "set", "add", "bans", "--from=-", "--dev=eth0"
        return host.net.host.run(*command, check=False, text=False, **given).returncode

    host.apply(OLD)
    (tmp_path / "list").write_text("198.18.0.1\n198.18.0.256\n")
    with open(tmp_path / "list") as file:
        assert (add(stdin=file), add(input=b""), held(host)) == (1, 1, set())
    for text in (
        b"198.18.0.1\nbogus\n198.18.0.2\n",
        b"198.18.0.1,198.18.0.2\n198.18.0.3,198.18.0.4",
    ):
        assert (add(input=text), held(host)) == (1, set())
    assert (add(input=gzip.compress(b'["198.18.0.2"]')), held(host)) == (0, {"198.18.0.2"})


@pytest.mark.kernel
def test_a_long_stream_folds_its_journal(host):
    host.apply(OLD)
    hosts = [f"198.18.{n // 256}.{n % 256}" for n in range(1000)]
    text = "".join(f"{verb} {each}\n" for verb in ["add", "del"] * 10 for each in hosts[1:])
    text += "".join(f"198.19.{n // 256}.{n % 256} for 1h\n" for n in range(8000))
    host.net.host.xdpp("set", "stream", "bans", "--dev", "eth0", input=text)
    with host.net.host.namespace.entered():
        in_file = json.loads(set_files.path_of("eth0", "bans").read_text())["entries"]
        with live.dynamic_set(find_interface("eth0"), "bans") as members:
            assert members.maps._index.hinted == 0  # it has settled
    assert (len(held(host)), saved(host), len(in_file) > 1000) == (8000, held(host), True)
