"""What `check` and `diff` take on large policies, from process start to exit."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from bench.report import heading, row, verdict
from bench.traffic import clustered_list
from xdpp.compiler.model.prefix import Family, Prefix

_HEAD = """rule admins: pass if src in 192.0.2.0/28
assert "admins can always log in": pass if src in 192.0.2.0/28 and tcp and dport == 22
"""


def run() -> None:
    heading("Review", "Seconds", "Peak MB", "Target")
    with tempfile.TemporaryDirectory(prefix="xdpp-bench-") as name:
        _time_rules(Path(name), 1000, seconds=5)
        _time_rules(Path(name), 10_000, seconds=60, megabytes=2000)
        _time_list(Path(name))


def random_rules(count: int) -> list[str]:
    """Five-tuple rules that leave fields out at random, so that many overlap."""
    random = Random(count)

    def network() -> Prefix:
        if random.random() < 0.2:
            address = 0x20010DB8 << 96 | random.getrandbits(96)
            return Prefix.around(Family.IPV6, address, random.choice([40, 48, 56, 64]))
        return Prefix.around(Family.IPV4, random.getrandbits(32), random.choice([12, 16, 24, 32]))

    def rule(number: int) -> str:
        source, destination, port = network(), network(), random.randrange(1, 60000)
        while destination.family is not source.family:
            destination = network()
        ports = f"dport in {port}-{port + random.choice([0, 0, 0, 9, 99])}"
        tests = random.sample([f"src in {source}", f"dst in {destination}", ports], 2)
        tests = tests[: random.choice([1, 2, 2, 2])]
        tests += random.choice([[], ["tcp"], ["udp"], ["tcp", "sport > 1023"]])
        return f"rule r{number}: {random.choice(['pass', 'drop'])} if {' and '.join(tests)}\n"

    return [rule(number) for number in range(count)]


def _time_rules(folder: Path, count: int, seconds: int, megabytes: int | None = None) -> None:
    rules = random_rules(count)
    edited = list(rules)
    for index in range(count // 20, count, count // 10):
        edited[index] = rules[index].replace("drop", "pass") if "drop" in rules[index] else ""
    # A packet gets the same verdict whichever of a run of like rules decides it.
    reordered = list(rules)
    for index in range(0, count, 2):
        if ("drop" in rules[index]) == ("drop" in rules[index + 1]):
            reordered[index : index + 2] = rules[index + 1], rules[index]
    for name, lines in (("old", rules), ("edited", edited), ("reordered", reordered)):
        (folder / f"{name}.xdpp").write_text(_HEAD + "".join(lines))
    for title, command, status in (
        (f"`check` {count:,} rules", "check old.xdpp", 0),
        (f"`diff` {count:,} rules, ten edited", "diff old.xdpp edited.xdpp", 1),
        (f"`diff` {count:,} rules, harmlessly reordered", "diff old.xdpp reordered.xdpp", 0),
    ):
        _timed(folder, title, command, status, seconds, megabytes)


def _time_list(folder: Path) -> None:
    million = "".join(f"{prefix}\n" for prefix in clustered_list(Family.IPV4, 1_000_000))
    for name, entries in (("old", million), ("new", million + "255.0.0.7\n")):
        (folder / f"{name}.txt").write_text(entries)
        policy = f'set all = file "{name}.txt"\n{_HEAD}rule all: drop if src in all\n'
        (folder / f"{name}.xdpp").write_text(policy)
    _timed(folder, "`diff` one entry in a million", "diff old.xdpp new.xdpp", 1, 10)


def _timed(
    folder: Path, title: str, command: str, status: int, seconds: int, megabytes: int | None = None
) -> None:
    measured = ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "xdpp", *command.split()]
    start = time.monotonic()
    result = subprocess.run(
        [*measured, "--format", "json"], cwd=folder, capture_output=True, text=True
    )
    took, peak = time.monotonic() - start, int(result.stderr.split()[-1]) * 1024 / 10**6
    # Running out of budget is quick, but it is no answer.
    if result.returncode != status or not result.stdout or "W0813" in result.stdout:
        raise SystemExit(f"xdpp {command} gave no full answer:\n{result.stderr[-2000:]}")
    target = f"{seconds} s" + (f", {megabytes} MB" if megabytes else "")
    is_met = took <= seconds and peak <= (megabytes or peak)
    row(title, f"{took:.2f}", f"{peak:.0f}", verdict(target, is_met))
