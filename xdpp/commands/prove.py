"""Proves a build's bytecode against its policy, in a process whose time and memory are capped."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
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

ASSUMED = (
    "the kernel runs instructions and helpers as xdpp's model says, and its verifier accepts them",
    "Bitwuzla and xdpp's prover are right",
    "the loader fills the tables from the build, and clears `is_replay` in `config`",
    "a frame is under 1 MB",
)
LEFT_OUT = (
    "what meters, dynamic sets, sockets and exchanges answer: each may say anything",
    "what the program writes: bans, events, samples, amounts counted, and the bytes of a frame",
    "`count` rules, where a frame is sent, and the iptables rules",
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
        hint = f"install xdpp's `prove` extra, or run `{sys.executable} -m pip install bitwuzla`"
        raise XdppError("`prove` needs the solver Bitwuzla, which is not installed", hint)


def prove(build: Build, duration: int, memory: int, progress: Callable[[str], None]) -> Answer:
    if not build.manifest.xdp:
        raise XdppError("this build has no XDP program", "make one with `xdpp compile`")
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(build.files, duration, memory, outbox))
    deadline, part = time.monotonic() + duration / SECOND, "the start"
    child.start()
    outbox.close()
    try:
        with suppress(EOFError):
            while inbox.poll(max(deadline - time.monotonic(), 0)):
                if isinstance(message := inbox.recv(), Answer):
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
    for kind, most in (
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_CPU, duration // SECOND + 2),
    ):
        _, hard = resource.getrlimit(kind)
        resource.setrlimit(kind, (most if hard < 0 else min(most, hard), hard))
    sys.setrecursionlimit(5000)
    with suppress(MemoryError, KeyboardInterrupt):
        outbox.send(answer_for(Build(files), outbox.send))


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
