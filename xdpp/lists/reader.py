"""Reads the address list that a `file` clause names."""

from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from xdpp.common.diagnostics import Code, Reporter, Span
from xdpp.common.wording import plural, printable
from xdpp.lists.collector import Collector
from xdpp.lists.database import Database
from xdpp.lists.expiries import read_expiries
from xdpp.lists.filters import describe_filters
from xdpp.lists.findings import WHOLE_FILE, Batch, Entry, Place, Refusal, clause_labels
from xdpp.lists.request import AddressList, ListRequest
from xdpp.lists.shapes import choose_reading, no_entry
from xdpp.lists.size import check_entries
from xdpp.model.breadth import too_broad
from xdpp.model.prefix import AddressRange, Family, Prefix


def read_list(stream: BinaryIO, request: ListRequest, reporter: Reporter) -> AddressList:
    """The stream must be seekable, and is read from its start. Raises `PolicyError`."""

    def warn(code: Code, message: str, hint: str, span: Span | None) -> None:
        reporter.warn(code, message, span or Span(request.path), hint, *clause_labels(request))

    masked, skipped = _Tally(), _Tally()
    try:
        found = _read(stream, request, masked, skipped)
    except Refusal as refusal:
        raise refusal.for_request(request) from None
    if not found.entries:
        hint = "if it should have entries, add `min 1` to make this an error"
        warn(Code.ONLY_COMMENTS, "the list is empty, or has only comments", hint, None)
    if masked.count:
        message = f"masked the host bits of {masked.describe('prefix', 'prefixes')}"
        hint = "write each network's first address, or leave out the length to mean one address"
        warn(Code.HOST_BITS, message, hint, masked.first.span(request.path))
    if skipped.count:
        message = f"skipped {skipped.describe('unreadable line', 'unreadable lines')}"
        hint = "correct such lines, or start them with `#`; without `lenient`, the error says why"
        warn(Code.SKIPPED_LINES, message, hint, skipped.first.span(request.path))
    for breadth in too_broad(found.addresses):
        span = locate(stream, request, breadth.family, breadth.example)
        hint = "check the list for a /0 or the like, which would take in nearly everyone"
        warn(Code.BROAD_LIST, f"a few wide ranges of the list cover {breadth}", hint, span)
    return found


def read_entries(
    stream: BinaryIO, request: ListRequest, reporter: Reporter
) -> dict[Prefix, int | None]:
    """Neighbours unmerged, and each with any expiry that is stated. Checked as by `read_list`."""
    read_list(stream, request, reporter)
    reading = choose_reading(stream, request)
    entries: list[AddressRange] = []
    for found in reading.findings() if reading else ():
        if isinstance(found, Entry | Batch):
            entries += [found.range] if isinstance(found, Entry) else found.ranges()
    stated = {} if isinstance(reading, Database) else read_expiries(stream)
    return {prefix: stated.get(prefix) for entry in entries for prefix in entry.entries()}


def locate(stream: BinaryIO, request: ListRequest, family: Family, address: int) -> Span | None:
    """Where the first entry that holds the address is written."""
    places: list[Place] = []
    wanted = address if family is Family.IPV4 else np.array(address.to_bytes(16), "S16")
    with suppress(Refusal):
        reading = choose_reading(stream, request)
        for found in reading.findings() if reading and not isinstance(reading, Database) else ():
            if isinstance(found, Batch):
                if found.family is family:
                    hits = np.flatnonzero((found.firsts <= wanted) & (wanted <= found.lasts))
                    places += map(found.place, hits[:1])
            elif places and found.place.line >= min(places).line:
                break  # not at once, since a block's batches come before its other lines
            elif isinstance(found, Entry):
                ranges = filter(None, (found.range, found.range.unmapped()))
                places += [
                    found.place
                    for r in ranges
                    if r.family is family and r.first <= address <= r.last
                ]
    return min(places).span(request.path) if places else None


@dataclass
class _Tally:
    """Like faults, to be reported once."""

    count: int = 0
    first: Place = WHOLE_FILE

    def add(self, place: Place, count: int = 1) -> None:
        if not self.count or place.line < self.first.line:
            self.first = place
        self.count += count

    def describe(self, one: str, several: str) -> str:
        return plural(self.count, one, several) + "; this is the first" * (self.count > 1)


def _read(stream: BinaryIO, request: ListRequest, masked: _Tally, skipped: _Tally) -> AddressList:
    reading, entries, twins = choose_reading(stream, request), Collector(), 0
    for found in reading.findings() if reading else ():
        if isinstance(found, Entry):
            entries.add(found.range)
            if twin := found.range.unmapped():
                entries.add(twin)
                twins += 1
            if found.had_host_bits:
                masked.add(found.place)
        elif isinstance(found, Batch):
            entries.add_batch(found)
            if len(indices := np.flatnonzero(found.had_host_bits)):
                masked.add(found.place(indices[0]), len(indices))
        elif request.lenient:
            skipped.add(found.place)
        else:
            hint = f"{found.hint}; or add `lenient` to skip such lines"
            raise Refusal(Code.BAD_LIST_ENTRY, found.message, hint, found.place)
        check_entries(len(entries) - twins)
    count = len(entries) - twins
    if reading and not count:
        message = f"the list has no entry {describe_filters(request.filters)}"
        nothing_kept = Refusal(Code.EMPTY_LIST, message, "check the value, and its letter case")
        raise nothing_kept if request.filters else no_entry(skipped.first)
    if count < request.minimum:
        message = (
            f"the list has {plural(count, 'entry', 'entries')}, fewer than `min {request.minimum}`"
        )
        hint = "the download may be cut off: fetch it again, or lower `min`"
        raise Refusal(Code.SHORT_LIST, message, hint)
    shape = printable(reading.describe()) if reading else "only comments"
    return AddressList(request, entries.addresses(), count, shape)
