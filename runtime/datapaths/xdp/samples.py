"""Holds a lease on a program's sampling, and reads its ring. samples.h has the other side."""

import struct
import time
from collections.abc import Iterator

from xdpp.common.errors import XdppError
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.protocols import LEASE_SECONDS
from xdpp.runtime.datapaths.results import Sample
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.clock import coarse_time
from xdpp.runtime.linux.interfaces import Interface

_SAMPLE = struct.Struct("<QQIIIHH")  # `struct sample`, up to the frame
_HEAD, _FIRST_TAP, _TAPS = 0, 1, 1024  # in the words of `struct samples`
_RING, _RING_BYTES = 8 * (_FIRST_TAP + 2 * _TAPS), 2**22
_XDP_DROP = 1


class RingSamples:
    rest_seconds = 0.2

    def __init__(self, instance: Instance, interface: Interface) -> None:
        check_hook(instance, interface)
        self.program_id, self._interface = instance.program.id, interface
        self._rules, self._seed = instance.manifest.rules, instance.record.seed
        self._memory, self._words = instance.maps["samples"].memory, _words(instance)
        self._lease = _last_lease(instance)
        self._tap = _FIRST_TAP + 2 * (interface.index % _TAPS)
        self._head = self._position = self.whole_since = 0  # all of it, if `apply` carried a lease
        self._renew()

    def read(self) -> list[Sample]:
        self._renew()
        start, earlier_head, self._head = self._position, self._head, self._words[_HEAD]
        found = list(self._sealed()) if self._head - start <= _RING_BYTES else []
        # A sample is sealed within microseconds, unless the lease ran out just then.
        if self._words[_HEAD] - start > _RING_BYTES or self._position < earlier_head:
            self._skip_backlog()
            return []
        return [self._named(*each) for each in found]

    def close(self) -> None:
        """The lease is left to run out, since another reader may share it."""

    def _sealed(self) -> Iterator[tuple[int, bytes, int, int, int]]:
        while self._position < self._head:
            start = _RING + self._position % _RING_BYTES
            seal, when, ifindex, length, decision, size, halvings = _SAMPLE.unpack_from(
                self._memory, start
            )
            if seal != (self._position + self._seed) % 2**64:
                return
            self._position += _SAMPLE.size + (size + 7 & ~7)
            if ifindex == self._interface.index:
                start += _SAMPLE.size
                yield when, self._memory[start : start + size], length, decision, halvings

    def _named(self, when: int, frame: bytes, length: int, decision: int, halvings: int) -> Sample:
        rule, when = self._rules[decision >> 3], when + time.time_ns() - time.monotonic_ns()
        # A rule that forwards drops what it has nowhere to send.
        verdict = "drop" if decision & 7 == _XDP_DROP else str(rule.verdict)
        return Sample(when, self._interface.name, frame, length, 2.0**halvings, verdict, rule.name)

    def _renew(self) -> None:
        now = coarse_time()
        if self._words[self._tap] <= now:
            self._skip_backlog()
        self._words[self._tap] = self._lease[0] = now + LEASE_SECONDS * SECOND

    def _skip_backlog(self) -> None:
        self._head = self._position = self._words[_HEAD]
        self.whole_since = time.time_ns()


def check_hook(instance: Instance, interface: Interface) -> None:
    if instance.manifest.program.layout == 1:
        raise XdppError(
            f"an earlier xdpp compiled the policy on {interface.name}, so it cannot be sampled",
            f"apply its source once more: `xdpp apply POLICY --dev {interface.name}`",
        )
    if "samples" not in instance.maps:
        message = f"the policy on {interface.name} is too near the kernel's limits to be sampled"
        raise XdppError(message, "simplify its largest rules, and apply it again")


def carry_leases(olds: list[Instance], new: Instance) -> None:
    """So that the new program samples from its first packet, and at the same chance."""
    if "samples" not in new.maps:
        return
    words, lease = _words(new), _last_lease(new)
    for old in (each for each in olds if "samples" in each.maps and _last_lease(each)[0]):
        for place, word in enumerate(_words(old)[_FIRST_TAP:], _FIRST_TAP):
            words[place] = max(words[place], word)
        lease[0] = max(lease[0], _last_lease(old)[0])


def _last_lease(instance: Instance) -> memoryview:
    return memoryview(instance.maps["last_lease"].memory).cast("Q")


def _words(instance: Instance) -> memoryview:
    """Those before the ring. Each is read or written in one step."""
    return memoryview(instance.maps["samples"].memory)[:_RING].cast("Q")
