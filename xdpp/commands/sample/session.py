"""Samples some interfaces together."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from xdpp.common.errors import kernel_errors
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.results import Sample
from xdpp.runtime.lifecycle.samples import Samples
from xdpp.runtime.linux.interfaces import find_interface

POLL_SECONDS = 0.05
_SETTLING_SECONDS = 0.1  # for the chance to fall to what a flood that is under way needs


class Session(ExitStack):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        interfaces = dict.fromkeys(map(find_interface, names))
        self._sources: dict[str, Samples] = {}
        with kernel_errors("start sampling"), ExitStack() as opened:
            for each in interfaces:
                self._sources[each.name] = Samples(each)
                opened.callback(self._sources[each.name].close)
            time.sleep(_SETTLING_SECONDS)
            self.read()
            self.push(opened.pop_all())
        for source in self._sources.values():
            source.begin()

    @property
    def seconds(self) -> dict[str, float]:
        """For how long each interface has been sampled."""
        return {name: source.seconds for name, source in self._sources.items()}

    def read(self, *, is_last: bool = False) -> list[Sample]:
        """What has come since the last call, oldest first."""
        with kernel_errors("read the samples"):
            batches = [source.read(is_last=is_last) for source in self._sources.values()]
        return sorted((each for batch in batches for each in batch), key=lambda each: each.time)

    def follow(self, duration: int) -> Iterator[Sample]:
        deadline = time.monotonic() + duration / SECOND
        while (left := deadline - time.monotonic()) > POLL_SECONDS:
            time.sleep(POLL_SECONDS)
            yield from self.read()
        time.sleep(max(left, 0))
        yield from self.read(is_last=True)
