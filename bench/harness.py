"""Times programs side by side under BPF_PROG_TEST_RUN, which sends nothing."""

import os
import statistics
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.traffic import PASS, SAMPLES, Traffic, always
from xdpp.compiler.backends.xdp.clang import compile_c
from xdpp.compiler.backends.xdp.emit import fixed_headers
from xdpp.runtime.linux.bpf.handles import FIRST, Map, Program
from xdpp.runtime.linux.bpf.objects import load_programs

ROUNDS = 5


@dataclass(frozen=True)
class Subject:
    program: Program
    has_frags: bool = True  # a tail call needs both programs to agree
    passes_all: bool = False
    wrapping: int = 0  # the bytes that it adds to a frame


def load(setting: str, data: dict[str, bytes] | None = None) -> tuple[Program, dict[str, Map]]:
    """The program of programs.c that this `#define` selects."""
    programs, maps = load_programs(_object_file(setting), data or {}, {})
    return programs["program"], maps


class Feeder:
    """Sends each sample of the traffic to a subject, once a round."""

    def __init__(self, traffic: Traffic, subject: Subject, *, is_checking: bool) -> None:
        self._frame = traffic.frame
        verdicts = always(PASS) if subject.passes_all else traffic.verdicts
        mode = struct.pack("<III", is_checking, traffic.has_ipv6_flows, traffic.has_payloads)
        mode += struct.pack("<II2s2x", subject.wrapping, len(traffic.frame), traffic.frame[12:14])
        data = {".bss": traffic.samples + verdicts, ".rodata.mode": mode}
        self._program, self._maps = load(f'FEEDER "xdp{".frags" * subject.has_frags}"', data)
        self._maps["subject"].put(FIRST, struct.pack("<I", subject.program.fd))

    def run_round(self, packets: int = SAMPLES) -> int:
        """The ns that a packet took."""
        run = self._program.run(self._frame, packets)
        assert run.action, "the subject never ran"
        return run.nanoseconds

    def wrong_share(self) -> float:
        runs, wrong = struct.unpack("<QQ", self._maps["tally"].get(FIRST))
        return float(wrong / runs)


Case = tuple[Traffic, dict[str, Subject]]


def measure(
    traffic: Traffic, subjects: dict[str, Subject], packets: int = SAMPLES
) -> dict[str, float]:
    """The median ns a packet for each, and for `empty`."""
    return measure_in_turn([(traffic, subjects)], packets)[0]


def measure_in_turn(cases: list[Case], packets: int = SAMPLES) -> list[dict[str, float]]:
    """Just before each timed round, a round of the same packets checks every verdict."""
    empty = Subject(load("EMPTY")[0], passes_all=True)
    feeders = {
        (number, name): [Feeder(traffic, each, is_checking=checks) for checks in (True, False)]
        for number, (traffic, subjects) in enumerate(cases)
        for name, each in {"empty": empty, **subjects}.items()
    }
    times: list[dict[str, list[int]]] = [{} for _ in cases]
    with on_one_core():
        for _ in range(ROUNDS):
            for (number, name), (checking, timed) in feeders.items():
                checking.run_round(packets)
                times[number].setdefault(name, []).append(timed.run_round(packets))
                if (share := checking.wrong_share()) > cases[number][0].leeway:
                    raise SystemExit(f"{name} gave a wrong verdict on {share:.4%} of the packets")
    return [{name: statistics.median(each) for name, each in case.items()} for case in times]


@contextmanager
def on_one_core() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@cache
def _object_file(setting: str) -> bytes:
    text = f"#define {setting}\n{Path(__file__).with_name('programs.c').read_text()}"
    text += '\nchar licence_text[] SEC("license") = "Dual MIT/GPL";\n'
    return compile_c("main.c", {"main.c": text.encode(), **fixed_headers()})
