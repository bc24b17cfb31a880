"""Keeps lists from one edit to the next.

A check never reads a list, or each keystroke would start a long one over. It says which it lacks,
other processes read those, and the check runs again.
"""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xdpp.common.diagnostics import Code, Diagnostic, PolicyError, Reporter, Span
from xdpp.common.files import Files, opened
from xdpp.lists.files import ListFiles
from xdpp.lists.request import AddressList, ListRequest
from xdpp.lsp.files import EditorFiles, Stamp, stamp_of
from xdpp.lsp.processes import Crash, result_of
from xdpp.model.prefix import Family

_CLAUSE = Span("", 1)  # stands for the place of a `file` clause, which edits move
_MOST_READERS = 4
_MOST_SPARE = 8  # a typing error can take a list out of use for a moment
_MOST_PLACES = 1000


class Key(NamedTuple):
    request: ListRequest
    stamp: Stamp


Places = dict[tuple[Family, int], Span | None]  # where addresses are written in a list


@dataclass
class Reading:
    found: AddressList | None
    diagnostics: tuple[Diagnostic, ...]
    places: Places = field(default_factory=dict)


class KnownLists(ListFiles):
    """For one check, in its own process."""

    def __init__(self, files: Files, readings: Mapping[Key, Reading]) -> None:
        super().__init__(files)
        self._readings = readings
        self._keys: dict[ListRequest, Key] = {}
        self.used: dict[Key, Places] = {}
        self.lacking: set[Key] = set()

    def read(self, request: ListRequest, named_at: Span, reporter: Reporter) -> AddressList:
        filters = tuple(replace(each, span=_CLAUSE) for each in request.filters)
        with opened(self.files, request.path, named_at):
            key = Key(replace(request, span=_CLAUSE, filters=filters), stamp_of(request.path))
        reading = self._readings.get(key)
        self._keys[request], self.used[key] = key, reading.places if reading else {}
        if not reading:
            self.lacking.add(key)
            raise PolicyError()  # the sets that need it fail, and say nothing
        for each in reading.diagnostics:
            reporter.add(_moved(each, request.span))
        if not reading.found:
            raise PolicyError()  # reported above
        return replace(reading.found, request=request)

    def locate(self, request: ListRequest, family: Family, address: int) -> Span | None:
        places = self.used[self._keys[request]]
        if (family, address) not in places:
            places[family, address] = super().locate(request, family, address)
        return places[family, address]


class ListCache:
    def __init__(self) -> None:
        self.readings: dict[Key, Reading] = {}
        self._readers: dict[Key, asyncio.Task[None]] = {}
        self._room = asyncio.Semaphore(_MOST_READERS)

    async def load(self, keys: set[Key]) -> None:
        """If the caller is cancelled, the reading goes on."""
        for key in keys - self.readings.keys() - self._readers.keys():
            self._readers[key] = asyncio.create_task(self._load(key))
        if readers := [self._readers[key] for key in keys if key in self._readers]:
            await asyncio.wait(readers)

    def remember(self, places: Mapping[Key, Places]) -> None:
        for key in places.keys() & self.readings.keys():
            self.readings[key].places = dict(list(places[key].items())[-_MOST_PLACES:])

    def keep(self, used: Iterable[Key]) -> None:
        """Forgets the others, but for the last few whose files have not changed."""
        kept = set(used)
        unused = (key for key in self.readings if key not in kept)
        spare = [key for key in unused if key.stamp == stamp_of(key.request.path)]
        kept.update(spare[-_MOST_SPARE:])
        self.readings = {key: each for key, each in self.readings.items() if key in kept}
        for key in self._readers.keys() - kept:
            self._readers.pop(key).cancel()

    async def _load(self, key: Key) -> None:
        try:
            async with self._room:
                self.readings[key] = await result_of(lambda: _read(key.request))
        except (Crash, OSError) as failure:
            message = f"cannot read `{key.request.path}`: {failure}"
            found = Diagnostic(Code.UNREADABLE_FILE, message, _CLAUSE, "try `xdpp check`")
            self.readings[key] = Reading(None, (found,))
        del self._readers[key]


def _read(request: ListRequest) -> Reading:
    reporter, found = Reporter(), None
    with reporter.recovering():
        found = ListFiles(EditorFiles({})).read(request, _CLAUSE, reporter)
    return Reading(found, reporter.diagnostics)


def _moved(found: Diagnostic, clause: Span) -> Diagnostic:
    labels = tuple(replace(e, span=clause) if e.span == _CLAUSE else e for e in found.labels)
    return replace(found, span=clause if found.span == _CLAUSE else found.span, labels=labels)
