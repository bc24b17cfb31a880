"""Runs a build's own object on single frames, with a clock that the caller sets."""

import errno
import struct
import zlib
from collections.abc import Callable

from xdpp.artifact.build import Build
from xdpp.runtime.datapaths.inheritance import Counts
from xdpp.runtime.datapaths.xdp.counters import read_counters
from xdpp.runtime.datapaths.xdp.handover import Handover
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.linux.bpf.handles import Run
from xdpp.runtime.linux.system import NetworkNamespace

_REPLAY = struct.Struct("<QIIQ")  # `struct replay` in host.h
_LONGEST_FRAME = 66_000  # no IP packet reaches further
_VERDICTS = {1: "drop", 2: "pass", 3: "pass", 4: "forward"}  # an answered SYN has been delivered
_CLOCK_START = 2**30  # zero means "never" in the program's state
_MACS, _USUAL_HEADERS = 12, 128  # bytes


def some_split(frame: bytes) -> int | None:
    """For half of all frames, a place among the headers. The same frame always gets the same."""
    choice, is_split = divmod(zlib.crc32(frame), 2)
    return choice % min(len(frame), _USUAL_HEADERS) if is_split else None


class Sandbox:
    """Attached to nothing, and with no socket to find."""

    def __init__(self, build: Build, *, has_watchers: bool = False) -> None:
        self.now = 0
        self.wrapped: bytes | None = None  # the last frame, after its MACs, if a tunnel took it
        self.split: Callable[[bytes], int | None] | None = None  # where the first buffer ends
        self._namespace = NetworkNamespace()
        self.instance = Instance.load(build, is_replay=True, has_watchers=has_watchers)
        Handover([], build, may_share=False).before_swap(self.instance)
        self._names = [rule.name for rule in build.manifest.rules]
        name = "replay" if build.manifest.program.layout == 1 else "outside"
        self._shared = self.instance.maps[name].memory

    def run(
        self, frame: bytes, *, established: bool = False, reply: bool = False
    ) -> tuple[str, str]:
        """The verdict and the deciding rule."""
        self.tell(established | (reply and "exchanges" in self.instance.maps) << 1)
        with self._namespace.entered():
            action, sent, _ = self._run_on(taken := frame[:_LONGEST_FRAME])
        is_wrapped = _VERDICTS[action] == "forward" and len(sent) > len(taken)
        self.wrapped = sent[_MACS:] + frame[_LONGEST_FRAME:] if is_wrapped else None
        return _VERDICTS[action], self._names[_REPLAY.unpack_from(self._shared)[2]]

    def tell(self, facts: int) -> None:
        """The time, and `enum fact` of host.h."""
        _REPLAY.pack_into(self._shared, 0, _CLOCK_START + self.now, facts, 0, 0)

    def target(self) -> str | None:
        """The CPU, interface or backend that the last frame was for, as the reference names it."""
        *_, rule, number = _REPLAY.unpack_from(self._shared)
        layout = self.instance.manifest.program.forwarding
        choice = layout.rules.get(self._names[rule], {}) if layout else {}
        if layout and "balances" in choice:
            return str(layout.pools[number >> 8].backends[number & 0xFF])
        is_known = choice.get("steers_by") in ("flow", "src")
        return f"cpu {number}" if is_known else choice.get("interface")

    def counters(self) -> dict[str, Counts]:
        return dict(zip(self._names, read_counters(self.instance), strict=True))

    def dynamic_set(self, name: str) -> LiveSet:
        return LiveSet(self.instance, name, lambda: _CLOCK_START + self.now)

    def _run_on(self, frame: bytes) -> Run:
        if self.split:
            try:
                return self.instance.program.run(frame, split=self.split(frame))
            except OSError as failure:
                if failure.errno != errno.EINVAL:
                    raise
                self.split = None  # this kernel is too old to split a frame on request
        return self.instance.program.run(frame)
