"""Edits of a running dynamic set: one a process, and streamed to one process."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import IO

from bench.commands import private_host
from bench.packets import TEN_RULES
from bench.report import heading, row, verdict
from bench.rule_lists import spread, text_of
from bench.timing import run_xdpp
from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.lifecycle import live
from xdpp.runtime.linux.interfaces import find_interface

_SET = "\ndynamic set feed size 400000\nrule feed: drop if src in feed\n"
_HELD, _STREAMED, _RATE, _TICKS_A_SECOND = 148_000, 200_000, 50_000, 200
_RUNS = 21
_BARE = os.path.realpath(sys.executable)  # outside the virtual environment, which slows its start
_MODULE = [sys.executable, "-m", "xdpp"]
_SCRIPT = [str(Path(sys.executable).with_name("xdpp"))]


def run() -> None:
    numbers = random.Random(0).sample(range(2**24, 224 << 24), _HELD + _STREAMED)
    hosts = [Prefix(Family.IPV4, each, 32) for each in numbers]
    held, new = hosts[:_HELD], hosts[_HELD:]
    heading("Edit", "Measured", "Against", "Target")
    with private_host() as folder:
        (folder / "held.txt").write_bytes(_lines("", held))
        (folder / "small.xdpp").write_text(TEN_RULES + _SET)
        (folder / "large.xdpp").write_text(text_of(spread(Family.IPV4)(10_000)) + _SET)
        run_xdpp(folder, "apply small.xdpp --dev bench0")
        _single_edits("an empty set", _SCRIPT)
        _single_edits("an empty set, by `python -m xdpp`", _MODULE)
        run_xdpp(folder, "set replace feed --from held.txt --dev bench0")
        _single_edits(f"a set of {_HELD:,}", _SCRIPT)
        _streams(new)
        run_xdpp(folder, "apply large.xdpp --dev bench0 --no-diff")
        _single_edits(f"a set of {_HELD:,}, under 10,000 rules", _SCRIPT)


def _single_edits(case: str, xdpp: list[str]) -> None:
    """In turn with the bare interpreter, so that both meet the same load."""
    commands = {
        "bare": [_BARE, "-c", "pass"],
        "add": [*xdpp, "set", "add", "feed", "240.0.0.1", "--dev", "bench0", "--for=600s"],
        "del": [*xdpp, "set", "del", "feed", "240.0.0.1", "--dev", "bench0"],
    }
    rounds = [[_seconds(each) for each in commands.values()] for _ in range(_RUNS)]
    bare, *edits = map(median, zip(*rounds, strict=True))
    for verb, took in zip(("add", "del"), edits, strict=True):
        against = f"{took / bare:.1f} times Python's {1000 * bare:.1f} ms"
        target = verdict("5 times", took <= 5 * bare)
        row(f"`set {verb}`, {case}", f"{1000 * took:.1f} ms", against, target)


def _seconds(command: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def _streams(new: list[Prefix]) -> None:
    with live.dynamic_set(find_interface("bench0"), "feed") as members:
        assert isinstance(members, LiveSet)  # whose maps stay open, with no lock held
    for verb in ("add", "del"):
        text, start = _lines(verb, new), time.monotonic()
        with _stream() as pipe:
            pipe.write(text)
        rate = len(new) / (time.monotonic() - start)
        target = verdict(f"{_RATE:,}", rate >= _RATE)
        row(f"`set stream`, {len(new):,} of `{verb}`", f"{rate:,.0f} a second", "", target)
    with _stream() as pipe:
        _delays(pipe, members, "add", [new[:1]], 0)  # the process has started
        lone = [[each] for each in new[1:51]]
        _delay_row("a lone line", _delays(pipe, members, "add", lone, 0.05))
        step = _RATE // _TICKS_A_SECOND
        ticks = [new[start : start + step] for start in range(0, len(new), step)]
        for verb in ("add", "del"):
            delays = _delays(pipe, members, verb, ticks, 1 / _TICKS_A_SECOND)
            _delay_row(f"{_RATE:,} of `{verb}` a second", delays)


@contextmanager
def _stream() -> Iterator[IO[bytes]]:
    command = [*_SCRIPT, "set", "stream", "feed", "--dev", "bench0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        yield process.stdin
    if process.returncode:
        raise SystemExit("xdpp set stream failed")


def _delays(
    pipe: IO[bytes], members: LiveSet, verb: str, ticks: list[list[Prefix]], pause: float
) -> list[float]:
    """From when each tick's lines are due, until the kernel's map shows the last of them."""
    texts, start, delays = [_lines(verb, each) for each in ticks], time.monotonic(), []

    def write() -> None:
        for number, text in enumerate(texts):
            time.sleep(max(start + number * pause - time.monotonic(), 0))
            pipe.write(text)
            pipe.flush()

    with ThreadPoolExecutor(1) as writer:
        writer.submit(write)
        for number, tick in enumerate(ticks):
            due = start + number * pause
            while bool(members.maps.find(tick[-1:])[1]) != (verb == "add"):
                if time.monotonic() > due + 60:
                    raise SystemExit(f"xdpp set stream did not {verb} {tick[-1]}")
                time.sleep(0.001)
            delays.append(time.monotonic() - due)
    return delays


def _delay_row(case: str, delays: list[float]) -> None:
    longest, usual = 1000 * max(delays), f"{1000 * median(delays):.1f} ms at the median"
    target = verdict("100 ms", longest <= 100)
    row(f"`set stream`, until live: {case}", f"{longest:.1f} ms at most", usual, target)


def _lines(verb: str, hosts: list[Prefix]) -> bytes:
    return "".join(f"{verb} {each.family.format(each.address)}\n" for each in hosts).encode()
