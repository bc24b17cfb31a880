"""Proves a build's bytecode against its policy, in a process whose time and memory are capped."""

import multiprocessing
import resource
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.common.lazy import Lazy
from xdpp.compiler.prover.claim import ACTION_NAMES
from xdpp.compiler.prover.undecided import Undecided
from xdpp.model.printer import format_duration, format_packet
from xdpp.model.units import SECOND, format_bytes
from xdpp.reference.frames import MalformedFrame, decode

if TYPE_CHECKING:
    from xdpp.compiler.prover import proof
else:
    proof = Lazy("xdpp.compiler.prover.proof")  # it needs the solver

_SPARE_BYTES = 2**25

ASSUMED = (
    "the kernel runs instructions and helpers as xdpp's model says, and its verifier accepts them",
    "the loader fills the tables from the build, clears `is_replay`, and resizes only known maps",
    "a frame is under 1 MB, and nothing else writes the program's copy of its payload",
    "Bitwuzla is right, and so are xdpp's prover and its reading of the policy",
)
LEFT_OUT = (
    "what meters, dynamic sets, sockets and exchanges answer: each may say anything",
    "what the program writes: bans, events, samples, amounts counted, and the bytes of a frame",
    "`count` rules, where a frame is sent, the replay's own code, and the iptables rules",
)


@dataclass(frozen=True)
class Outcome:
    verdict: str
    rule: str | None


@dataclass(frozen=True)
class Counterexample:
    packet: str  # as a test writes it; or why it is none
    frame: str  # in hex
    first_buffer: int  # its bytes
    program: Outcome
    reference: tuple[Outcome, ...]  # each that is allowed


@dataclass(frozen=True)
class Answer:
    proved: bool | None  # None if undecided
    counterexample: Counterexample | None = None
    reason: str | None = None


def require_solver() -> None:
    if not find_spec("bitwuzla"):
        pip = f"{sys.executable} -m pip install"
        if sys.prefix == sys.base_prefix:  # Debian's pip would otherwise refuse
            pip = f"sudo {pip} --target {sysconfig.get_path('platlib')}"
        hint = f"install xdpp's `prove` extra, or run `{pip} bitwuzla`"
        raise XdppError("`prove` needs the solver Bitwuzla, which is not installed", hint)


def read_build(directory: str) -> Build:
    """Of an object or tables that were edited, a frame that differs says more than a digest."""
    return Build.read(Path(directory), may_differ=(".bpf.o", ".tables"))


def prove(build: Build, duration: int, memory: int, progress: Callable[[str], None]) -> Answer:
    """`progress` is told the part at hand, at least once a second."""
    if not build.manifest.xdp:
        raise XdppError("this build has no XDP program", "make one with `xdpp compile`")
    answer = _capped(build, duration, memory, progress)
    if answer.proved and (changed := build.changed):
        return Answer(None, reason=f"no frame differs, but {changed[0]} is not the build's own")
    return answer


def _capped(build: Build, duration: int, memory: int, progress: Callable[[str], None]) -> Answer:
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(build.files, duration, memory, outbox))
    deadline, part = time.monotonic() + duration / SECOND, "the start"
    child.start()
    outbox.close()
    try:
        with suppress(EOFError):
            while (left := deadline - time.monotonic()) > 0:
                message = inbox.recv() if inbox.poll(min(left, 1)) else part
                if isinstance(message, Answer):
                    return message
                progress(part := message)
            return Answer(None, reason=f"{format_duration(duration)} ran out in {part}")
        limit = format_bytes(memory)
        return Answer(None, reason=f"the prover died in {part}, perhaps at its limit of {limit}")
    finally:
        child.kill()
        child.join()
        inbox.close()


def _work(files: dict[str, bytes], duration: int, memory: int, outbox: Connection) -> None:
    sys.setrecursionlimit(5000)
    with suppress(MemoryError, KeyboardInterrupt, BrokenPipeError):
        try:
            _limit(duration, memory)
            answer = answer_for(Build(files), outbox.send)
        except MemoryError:
            raise
        except Exception as failure:  # code that no clang would write can lead anywhere
            bytes(_SPARE_BYTES)  # so can the limit, as in an import; then this raises MemoryError
            answer = Answer(None, reason=f"the prover failed: {failure!r}")
        outbox.send(answer)


def _limit(duration: int, memory: int) -> None:
    for kind, most in (
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_CPU, duration // SECOND + 2),
    ):
        _, hard = resource.getrlimit(kind)
        resource.setrlimit(kind, (most if hard < 0 else min(most, hard), hard))


def answer_for(build: Build, progress: Callable[[str], None] = lambda _: None) -> Answer:
    """With no limits."""
    xdp = build.manifest.program
    try:
        prover = proof.Prover(
            build.policy, build.files[xdp.object], build.files[xdp.tables], progress
        )
        if not (found := prover.difference()):
            return Answer(True)
    except Undecided as doubt:
        return Answer(None, reason=str(doubt))
    allowed = prover.allowed(found.frame).items()
    example = Counterexample(
        _described(found.frame),
        found.frame.hex(),
        found.first_size,
        Outcome(ACTION_NAMES.get(found.action, f"action {found.action}"), found.rule),
        tuple(Outcome(ACTION_NAMES[each], rule) for rule, actions in allowed for each in actions),
    )
    return Answer(False, example)


def _described(frame: bytes) -> str:
    try:
        packet = decode(frame)
    except MalformedFrame as fault:
        return f"(malformed: {fault})"
    return format_packet(packet) if packet else "(not IP)"
