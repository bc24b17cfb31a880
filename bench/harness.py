"""Times programs side by side under BPF_PROG_TEST_RUN, which sends nothing."""

import statistics
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.traffic import DROP, PASS, SAMPLES, Traffic, always
from xdpp.compiler.xdp.clang import compile_c
from xdpp.compiler.xdp.emit import fixed_headers
from xdpp.runtime.bpf.handles import FIRST, Map, Program
from xdpp.runtime.bpf.objects import load_object

ROUNDS = 5


@dataclass(frozen=True)
class Subject:
    program: Program
    has_frags: bool = True  # a tail call needs both programs to agree
    passes_all: bool = False


def load(setting: str, data: dict[str, bytes] | None = None) -> tuple[Program, dict[str, Map]]:
    """The program of programs.c that this `#define` selects."""
    return load_object(_object_file(setting), "program", data or {}, {})


class Feeder:
    """Sends each sample of the traffic to a subject, once a round."""

    def __init__(self, traffic: Traffic, subject: Subject, *, is_checking: bool) -> None:
        self._frame = traffic.frame
        verdicts = always(PASS) if subject.passes_all else traffic.verdicts
        data = {".bss": traffic.samples + verdicts, ".rodata.mode": struct.pack("<I", is_checking)}
        self._program, self._maps = load(f'FEEDER "xdp{".frags" * subject.has_frags}"', data)
        self._maps["subject"].put(FIRST, struct.pack("<I", subject.program.fd))

    def run_round(self) -> int:
        """The ns that a packet took."""
        run = self._program.run(self._frame, SAMPLES)
        assert run.action in (PASS, DROP), "the subject never ran"
        return run.nanoseconds

    def wrong_share(self) -> float:
        runs, wrong = struct.unpack("<QQ", self._maps["tally"].get(FIRST))
        return float(wrong / runs)


def measure(traffic: Traffic, subjects: dict[str, Subject]) -> dict[str, float]:
    """The median ns a packet for each, and for `empty`.

    Just before each timed round, a round of the same packets checks every verdict.
    """
    subjects = {"empty": Subject(load("EMPTY")[0], passes_all=True), **subjects}
    checking = {name: Feeder(traffic, each, is_checking=True) for name, each in subjects.items()}
    timed = {name: Feeder(traffic, each, is_checking=False) for name, each in subjects.items()}
    times: dict[str, list[int]] = {name: [] for name in subjects}
    for _ in range(ROUNDS):
        for name in subjects:
            checking[name].run_round()
            times[name].append(timed[name].run_round())
            if (share := checking[name].wrong_share()) > traffic.leeway:
                raise SystemExit(f"{name} gave a wrong verdict on {share:.4%} of the packets")
    return {name: statistics.median(each) for name, each in times.items()}


@cache
def _object_file(setting: str) -> bytes:
    text = f"#define {setting}\n{Path(__file__).with_name('programs.c').read_text()}"
    text += '\nchar licence_text[] SEC("license") = "Dual MIT/GPL";\n'
    return compile_c("main.c", {"main.c": text.encode(), **fixed_headers()})
