"""Times programs side by side under BPF_PROG_TEST_RUN, which sends nothing."""

import statistics
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.traffic import DROP, PASS, SAMPLES, Traffic
from xdpp.compiler.xdp.clang import compile_c
from xdpp.compiler.xdp.emit import fixed_headers
from xdpp.runtime.bpf.handles import FIRST, Map, Program
from xdpp.runtime.bpf.objects import load_object

ROUNDS = 7


@dataclass(frozen=True)
class Subject:
    program: Program
    has_frags: bool = True  # a tail call needs both programs to agree
    passes_all: bool = False


def load(setting: str, data: dict[str, bytes] | None = None) -> tuple[Program, dict[str, Map]]:
    """The program of programs.c that this `#define` selects."""
    return load_object(_object_file(setting), "program", data or {}, {})


def measure(traffic: Traffic, subjects: dict[str, Subject]) -> dict[str, float]:
    """The median ns a packet for each, and for `empty`. Every timed packet's verdict is checked."""
    subjects = {"empty": Subject(load("EMPTY")[0], passes_all=True), **subjects}
    feeders = {name: feeder_for(traffic, subject) for name, subject in subjects.items()}
    times: dict[str, list[int]] = {name: [] for name in subjects}
    for _ in range(1 + ROUNDS):
        for name, (feeder, _maps) in feeders.items():
            times[name].append(feeder.run(traffic.frame, SAMPLES).nanoseconds)
    for name, (_, maps) in feeders.items():
        runs, wrong = struct.unpack("<QQ", maps["tally"].get(FIRST))
        allowed = 0 if subjects[name].passes_all else traffic.leeway * runs
        if runs != (1 + ROUNDS) * SAMPLES or wrong > allowed:
            raise SystemExit(f"{name} gave {wrong:,} wrong verdicts in {runs:,} runs")
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def feeder_for(traffic: Traffic, subject: Subject) -> tuple[Program, dict[str, Map]]:
    verdicts = bytes([PASS]) * SAMPLES if subject.passes_all else traffic.verdicts
    assert set(verdicts) <= {PASS, DROP}
    section = "xdp.frags" if subject.has_frags else "xdp"
    feeder, maps = load(f'FEEDER "{section}"', {".bss": traffic.samples + verdicts})
    maps["subject"].put(FIRST, struct.pack("<I", subject.program.fd))
    return feeder, maps


@cache
def _object_file(setting: str) -> bytes:
    text = f"#define {setting}\n{Path(__file__).with_name('programs.c').read_text()}"
    text += '\nchar licence_text[] SEC("license") = "Dual MIT/GPL";\n'
    return compile_c("main.c", {"main.c": text.encode(), **fixed_headers()})
