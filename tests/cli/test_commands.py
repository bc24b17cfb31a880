"""The commands that need no interface, run as a user runs them."""

import csv
import gzip
import json
import os
import subprocess
import sys

import pytest

import xdpp
from tests.support.files import DATA, ROOT, needs_data
from tests.support.network import frame_of
from xdpp.captures import CapturedFrame, PcapWriter
from xdpp.commands import policy as policies
from xdpp.commands.replay import Replay

EDGE = ROOT / "examples/edge.xdpp"
QUERY = "udp 198.51.100.7:4000 > 203.0.113.1:53"
ENGINES = ["reference", pytest.param("xdp", marks=pytest.mark.kernel)]


def run(*arguments, code=0, stdin=b"", **environment):
    command = [sys.executable, "-m", "xdpp", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment)
    output, errors = result.stdout.decode(), result.stderr.decode()
    assert (result.returncode, "Traceback" in errors) == (code, False), errors
    return output, errors


def capture(path, *frames):
    """Each frame is (seconds, packet), or (seconds, packet, snap length)."""
    with path.open("wb") as stream:
        writer = PcapWriter(stream)
        for seconds, text, *snap in frames:
            frame = frame_of(text)
            writer.write(
                CapturedFrame(int(seconds * 10**9), frame[: min([len(frame), *snap])], len(frame))
            )
    return path


def test_check_reports_lists_and_tests():
    output, errors = run("check", EDGE)
    assert ("blocklist.txt: 7 entries" in output, "2 tests passed" in output, errors) == (
        True,
        True,
        "",
    )


def test_a_bad_policy_is_a_finding_with_json_diagnostics(policy_file):
    path = policy_file("\nrule a: drop if tpc")
    output, errors = run("check", path, "--format", "json", code=1)
    (found,) = json.loads(output)["diagnostics"]
    assert (found["code"], found["file"], found["line"], found["column"]) == (
        "E0201",
        str(path),
        2,
        17,
    )
    assert "did you mean `tcp`?" in errors


def test_strict_fails_on_a_warning(policy_file):
    path = policy_file("rule a: drop if src in 192.0.2.7/24")
    assert "W0301" in run("check", path)[1]
    run("check", path, "--strict", code=1)


def test_a_failing_test_stops_compile_and_not_explain(policy_file, tmp_path):
    path = policy_file(f'test "t" {{ {QUERY} => drop }}')
    run("compile", path, "-o", tmp_path / "out", code=1)
    assert not (tmp_path / "out").exists()
    assert run("explain", path, QUERY)[0].endswith("=> pass by default\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "gone.xdpp"], "no such file"),
        (["check", ROOT], "is a folder"),
        (["compile", EDGE], "-o DIR"),
        (["compile", EDGE, "-o", EDGE], "cannot write the build"),
        (["explain", EDGE, "tcp 192.0.2.1 > 192.0.2.2"], "needs both ports"),
        (["explain", EDGE, ""], "bad packet"),
        (["expand", EDGE, "blocket"], "did you mean `blocked`?"),
        (["replay", EDGE, "gone.pcap"], "no such file"),
        (["replay", EDGE, EDGE], "cannot read the capture"),
        (["status", "--dev", "no-such-one"], "there is no interface"),
    ],
)
def test_a_wrong_call_exits_2(arguments, words):
    assert words in run(*arguments, code=2)[1]


def test_review_needs_no_clang_and_compile_names_it(tmp_path):
    ir = run("compile", EDGE, "--emit", "ir", PATH="")[0]
    assert ir.startswith("ipv4:\n  rule admins: pass if src in admins\n")
    assert "apt install clang" in run("compile", EDGE, "-o", tmp_path, code=2, PATH="")[1]


def test_compile_says_what_it_chose_and_the_memory(tmp_path):
    output = run("compile", ROOT / "examples/web.xdpp", "-o", tmp_path)[0]
    assert "admins: 1 IPv4 range as compares in the code" in output
    assert "blocked: 4 IPv4 ranges as a sorted array" in output  # from a file, so it may change
    assert all(word in output for word in ("memory", "meters", "dynamic sets"))


def test_explain_names_the_entry():
    packet = "icmp 198.51.100.70 > 203.0.113.1"
    assert "src is in 198.51.100.64/26 of blocked" in run("explain", EDGE, packet)[0]
    result = json.loads(run("explain", EDGE, packet, "--format", "json")[0])
    assert (result["verdict"], result["rule"]) == ("drop", "blocklist")


def test_a_closed_pipe_is_no_crash(policy_file):
    policy = policy_file(
        "set s = { ::1-ffff:: } except { " + " ".join(f"{n:x}::7" for n in range(1, 999)) + " }"
    )
    command = f"{sys.executable} -m xdpp expand {policy} s | head -n 1"
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("::1/128\n", "")


def test_expand_prints_one_prefix_a_line():
    assert run("expand", EDGE, "admins")[0] == "192.0.2.0/28\n2001:db8:a::/48\n"


@pytest.mark.parametrize("engine", ENGINES)
def test_replay_takes_its_clock_from_the_capture(policy_file, tmp_path, engine):
    policy = policy_file("rule slow: drop over 1/s")
    # The clock starts unset, jumps by decades, and then runs backwards.
    times = [0, 0.5, 1.7e9, 1.7e9 + 0.5, 1.7e9 - 9, 1.7e9 + 1]
    path = capture(tmp_path / "a.pcap", *((seconds, QUERY) for seconds in times))
    lines = run("replay", policy, path, "--engine", engine, "--format", "jsonl")[0].splitlines()
    rules = [json.loads(line)["rule"] for line in lines]
    assert rules == ["default", "slow", "default", "slow", "slow", "default"]


def test_replay_reads_gzip_from_a_pipe_and_keeps_what_a_host_received(tmp_path):
    reply = "udp 203.0.113.1:53 > 198.51.100.7:4000"
    data = gzip.compress(capture(tmp_path / "a.pcap", (0, QUERY), (0, reply)).read_bytes())
    report = json.loads(
        run("replay", EDGE, "-", "--to", "203.0.113.0/24", "--format", "json", stdin=data)[0]
    )
    assert (report["frames"], report["skipped"], report["rules"][-1]["bytes"]) == (1, 1, 28)


def test_replay_tells_a_short_snap_length_and_a_cut_file_from_malformed_packets(tmp_path):
    long = QUERY + " length 500"
    path = capture(tmp_path / "a.pcap", (0, long, 16), (0, long, 40), (0, long, 42), (0, QUERY))
    path.write_bytes(path.read_bytes()[:-5])
    output, errors = run("replay", EDGE, path, "--format", "jsonl")
    assert [json.loads(line)["rule"] for line in output.splitlines()] == ["truncated"] * 2 + [
        "default"
    ]
    assert errors.count("warning") == 2


@needs_data
@pytest.mark.parametrize("engine", ENGINES)
def test_real_captures_agree_with_tshark(policy_file, engine):
    with (DATA / "captures.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    flows = dict.fromkeys(
        (row["src"], row["sport"], row["dport"]) for row in rows if row["src"] != "-"
    )
    names = {flow: f"flow{number}" for number, flow in enumerate(flows)}
    rules = "".join(
        f"rule {name}: drop if src == {src} and "
        + ("not dport >= 0\n" if dport == "-" else f"sport == {sport} and dport == {dport}\n")
        for (src, sport, dport), name in names.items()
    )
    replay = Replay(policies.read(policy_file(rules + "rule link: count")).policy, engine)
    for name in dict.fromkeys(row["capture"] for row in rows):
        expected = [
            names.get((r["src"], r["sport"], r["dport"]), "non-ip")
            for r in rows
            if r["capture"] == name
        ]
        with (DATA / "captures" / name).open("rb") as stream:
            assert [result.rule for result in replay.frames(stream)] == expected, name


def test_the_python_api(tmp_path):
    assert xdpp.check(EDGE).tests == 2
    assert xdpp.explain(EDGE, QUERY).verdict == "pass"
    assert next(xdpp.expand(EDGE, "admins")) == "192.0.2.0/28"
    path = capture(tmp_path / "a.pcap", (0, QUERY))
    assert list(xdpp.replay(EDGE, path)) == [xdpp.FrameResult(1, "pass", "default")]
    assert "edge.bpf.o" in xdpp.compile(EDGE, tmp_path / "out").files
