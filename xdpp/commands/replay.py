"""Runs a capture through an engine."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

from xdpp.artifact.fidelity import APPROXIMATE, differences
from xdpp.captures.frame import CapturedFrame, CaptureError
from xdpp.captures.reader import read_capture
from xdpp.commands.engines import BEFORE_RAW, IptablesEngine, make_engine
from xdpp.commands.results import FrameResult
from xdpp.common.errors import XdppError
from xdpp.model.addresses import AddressSet
from xdpp.model.conditions import WORDS
from xdpp.model.policy import MALFORMED, NON_IP, Policy
from xdpp.model.prefix import AddressRange
from xdpp.model.units import DURATIONS
from xdpp.reference.frames import CutShort, MalformedFrame, decode

# A clock that was never set can jump by decades, and the kernel's meters count 36 years.
_LONGEST_GAP, _LONGEST_CAPTURE = 400 * DURATIONS["d"], 10_000 * DURATIONS["d"]
_LONGEST_HEADERS, _LONGEST_FRAME = 2**15, 66_000
_THROUGH_LENGTH_FIELD = 32  # with two VLAN tags, and on to the protocol
_UNKNOWABLE = {"reply": "which exchanges the host had begun", "established": "the host's sockets"}


class Replay:
    def __init__(
        self, policy: Policy, engine: str, received_by: Sequence[AddressRange] = ()
    ) -> None:
        self.engine = make_engine(engine, policy)
        self.assumptions = assumptions(policy)
        self.warnings = list(self.assumptions)
        self.truncated = 0
        self.skipped = 0
        self._policy = policy
        self._received_by = AddressSet.of(received_by) if received_by else None
        self._latest: int | None = None
        self._elapsed = 0

    def frames(self, stream: BinaryIO) -> Iterator[FrameResult]:
        try:
            for number, frame in enumerate(read_capture(stream, self.warnings.append), start=1):
                self._move_clock(frame.time)
                if lacks_headers(frame):
                    self.truncated += 1
                    yield FrameResult(number, "unknown", "truncated")
                elif self._is_received(frame.data):
                    outcome = self.engine.run(self._whole(frame))
                    yield FrameResult(number, outcome.verdict.value, outcome.rule)
                else:
                    self.skipped += 1
        except CaptureError as failure:
            raise XdppError(f"cannot read the capture: {failure.args[0]}", failure.hint) from None
        if isinstance(self.engine, IptablesEngine):
            self.warnings += _limits_of(self.engine)
        if self.truncated:
            self.warnings.append(
                f"{self.truncated:,} frame{'s' * (self.truncated != 1)} truncated inside the "
                "headers, and so not judged; capture with `-s 0`"
            )

    def counts(self) -> list[tuple[str, str, int, int]]:
        """Each rule's name, verdict, packets and bytes."""
        counted, actions = self.engine.counters(), {MALFORMED: "drop", NON_IP: "pass"}
        actions |= {rule.name: str(rule.action.verdict or "count") for rule in self._policy.rules}
        return [(name, action, *counted.get(name, (0, 0))) for name, action in actions.items()]

    def _whole(self, frame: CapturedFrame) -> bytes:
        """The kernel drops a packet that is shorter than it claims, so zeros fill a snapped one."""
        if isinstance(self.engine, IptablesEngine):
            return frame.data.ljust(min(frame.wire_length, _LONGEST_FRAME), b"\0")
        return frame.data

    def _move_clock(self, time: int) -> None:
        """Where a capture's time runs backwards, the clock stands still."""
        latest = time if self._latest is None else self._latest
        gap = min(max(time - latest, 0), _LONGEST_GAP, _LONGEST_CAPTURE - self._elapsed)
        self.engine.wait(gap)
        self._latest, self._elapsed = max(latest, time), self._elapsed + gap

    def _is_received(self, frame: bytes) -> bool:
        if self._received_by is None:
            return True
        try:
            packet = decode(frame)
        except MalformedFrame:
            return False
        return packet is not None and packet.dst in self._received_by[packet.family]


def assumptions(policy: Policy) -> list[str]:
    return [
        f"`{word}` is taken as false, since a capture does not show {what}"
        for word, what in _UNKNOWABLE.items()
        if policy.uses(WORDS[word])
    ]


@contextmanager
def open_capture(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """`-` is standard input."""
    if path == "-":
        yield sys.stdin.buffer
        return
    try:
        stream = open(path, "rb")  # noqa: SIM115 - only this call's failure is about the path
    except OSError as failure:
        message = f"cannot read `{path}`: {str(failure.strerror).lower()}"
        raise XdppError(message, "name a pcap or pcapng file, or `-` for standard input") from None
    with stream:
        yield stream


def _limits_of(engine: IptablesEngine) -> Iterator[str]:
    yield from differences(engine.fallback.rules, APPROXIMATE)
    if engine.sandbox.has_state:
        yield "meters and sets ran on the real clock, not the capture's"
    if unseen := engine.counters().get(BEFORE_RAW):
        yield (
            f"{unseen[0]:,} frames never reached the raw table, and count as dropped: "
            "the kernel refused them first, or held them for reassembly"
        )


def lacks_headers(frame: CapturedFrame) -> bool:
    """Whether the snap length, and not the sender, cut a header short."""
    if len(frame.data) >= frame.wire_length or not _is_cut_short(frame.data):
        return False
    if len(frame.data) < _THROUGH_LENGTH_FIELD:
        return True
    return not _is_cut_short(frame.data.ljust(min(frame.wire_length, _LONGEST_HEADERS), b"\0"))


def _is_cut_short(frame: bytes) -> bool:
    try:
        decode(frame)
    except MalformedFrame as failure:
        return isinstance(failure, CutShort)
    return False
