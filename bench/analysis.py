"""What `check` and `diff` take on large policies, from process start to exit."""

import tempfile
from pathlib import Path
from random import Random

from bench.report import heading
from bench.timing import timed_row
from bench.traffic import clustered_list
from xdpp.model.prefix import Family, Prefix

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


def _time_rules(folder: Path, count: int, seconds: int, megabytes: int = 0) -> None:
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
        timed_row(folder, title, command, seconds, megabytes, status=status)


def _time_list(folder: Path) -> None:
    million = "".join(f"{prefix}\n" for prefix in clustered_list(Family.IPV4, 1_000_000))
    for name, entries in (("old", million), ("new", million + "255.0.0.7\n")):
        (folder / f"{name}.txt").write_text(entries)
        policy = f'set all = file "{name}.txt"\n{_HEAD}rule all: drop if src in all\n'
        (folder / f"{name}.xdpp").write_text(policy)
    timed_row(folder, "`diff` one entry in a million", "diff old.xdpp new.xdpp", 10, status=1)
