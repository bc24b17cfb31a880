"""Samples an interface from one `apply` to the next, through a change of mode too."""

import time

from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.protocols import SampleSource
from xdpp.runtime.datapaths.results import Sample
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux.interfaces import Interface


class Samples:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._source = self._look(None)
        self.begin()

    def begin(self) -> None:
        """Leaves out whatever has come so far."""
        self._start = self._seen_until = self._read_at = time.time_ns()
        self._missed = 0

    @property
    def seconds(self) -> float:
        """How long the samples that were read stand for, which leaves out any gap."""
        return (self._read_at - self._start - self._missed) / SECOND

    def read(self, *, is_last: bool = False) -> list[Sample]:
        """What is waiting. Raises NoPolicy once the policy is detached."""
        found = self._drain()
        # A filter that still gives samples has not been replaced.
        if not found and (is_last or time.monotonic() >= self._next_look):
            old, asked_at = self._source, time.time_ns()
            self._source = self._look(old)
            if self._source is old:
                self._seen_until = max(self._seen_until, asked_at)
            else:
                found = old.read()
                old.close()
                self._seen_until = seen = max([self._seen_until, *(each.time for each in found)])
                # A trial that lapses brings back a filter whose earlier samples were read.
                found += (each for each in self._drain() if each.time > seen)
        return [each for each in found if each.time >= self._start]

    def close(self) -> None:
        self._source.close()

    def _drain(self) -> list[Sample]:
        found, since = self._source.read(), self._source.whole_since
        self._read_at = time.time_ns()
        self._missed += max(since - self._seen_until, 0)
        self._seen_until = max([self._seen_until, since, *(each.time for each in found)])
        return found

    def _look(self, previous: SampleSource | None) -> SampleSource:
        with running(self._interface) as found:
            source = found.samples(self._interface, previous)
        self._next_look = time.monotonic() + source.rest_seconds
        return source
