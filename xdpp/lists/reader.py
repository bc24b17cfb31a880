"""Reads the address list that a `file` clause names."""

from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from xdpp.common.diagnostics import Code, Label, Reporter, Span, error
from xdpp.common.wording import plural, printable
from xdpp.lists.collector import Collector
from xdpp.lists.database import Database, is_database
from xdpp.lists.expiries import Expiries, read_expiries
from xdpp.lists.filters import describe_filters
from xdpp.lists.findings import WHOLE_FILE, Batch, Entry, Place, Refusal
from xdpp.lists.request import AddressList, ListRequest
from xdpp.lists.shapes import choose_reading
from xdpp.lists.text import check_entries
from xdpp.lists.wrong_files import no_entry
from xdpp.model.breadth import too_broad
from xdpp.model.prefix import Family


@dataclass
class _Tally:
    """Like faults, to be reported once."""

    count: int = 0
    first: Place = WHOLE_FILE

    def add(self, place: Place, count: int = 1) -> None:
        self.first = place if not self.count or place.line < self.first.line else self.first
        self.count += count

    def describe(self, one: str, several: str) -> str:
        return plural(self.count, one, several) + "; this is the first" * (self.count > 1)


def read_list(
    stream: BinaryIO, request: ListRequest, reporter: Reporter, entries: Collector | None = None
) -> AddressList:
    """The stream must be seekable, and is read from its start. Raises `PolicyError`."""
    labels = [Label(request.span, "the list is read here")] if request.span.line else []
    masked, skipped, path = _Tally(), _Tally(), request.path
    try:
        found = _read(stream, request, entries or Collector(), masked, skipped)
    except Refusal as fault:
        raise error(fault.code, str(fault), fault.place.span(path), fault.hint, *labels) from None
    if not found.entries:
        message = "the list is empty, or has only comments"
        hint = "if it should have entries, add `min 1` to make this an error"
        reporter.warn(Code.ONLY_COMMENTS, message, Span(path), hint, *labels)
    if masked.count:
        message = f"masked the host bits of {masked.describe('prefix', 'prefixes')}"
        hint = "write each network's first address, or leave out the length to mean one address"
        reporter.warn(Code.HOST_BITS, message, masked.first.span(path), hint, *labels)
    if skipped.count:
        message = f"skipped {skipped.describe('unreadable line', 'unreadable lines')}"
        hint = "correct such lines, or start them with `#`; without `lenient`, the error says why"
        reporter.warn(Code.SKIPPED_LINES, message, skipped.first.span(path), hint, *labels)
    for breadth in too_broad(found.addresses):
        span = locate(stream, request, breadth.family, breadth.example) or Span(path)
        hint = "check the list for a /0 or the like, which would take in nearly everyone"
        reporter.warn(Code.BROAD_LIST, f"the list covers {breadth}", span, hint, *labels)
    return found


def read_entries(stream: BinaryIO, request: ListRequest, reporter: Reporter) -> Expiries:
    """Neighbours unmerged, and each with any expiry that is stated. Checked as by `read_list`."""
    read_list(stream, request, reporter, entries := Collector())
    stated = {} if is_database(stream) else read_expiries(stream)
    return {prefix: stated.get(prefix) for item in entries.ranges() for prefix in item.prefixes()}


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
                item = found.range if found.range.family is family else found.range.unmapped()
                places += [found.place] if item and item.first <= address <= item.last else []
    return min(places).span(request.path) if places else None


def _read(
    stream: BinaryIO, request: ListRequest, entries: Collector, masked: _Tally, skipped: _Tally
) -> AddressList:
    reading, count = choose_reading(stream, request), 0
    for found in reading.findings() if reading else ():
        if isinstance(found, Entry):
            entries.add(found.range)
            if twin := found.range.unmapped():
                entries.add(twin)
            if found.had_host_bits:
                masked.add(found.place)
        elif isinstance(found, Batch):
            entries.add_batch(found)
            if len(indices := np.flatnonzero(found.had_host_bits)):
                masked.add(found.place(indices[0]), len(indices))
        elif request.lenient:
            skipped.add(found.place)
            continue
        else:
            found.hint += "; or add `lenient` to skip such lines"
            raise found
        check_entries(count := count + (len(found.firsts) if isinstance(found, Batch) else 1))
    where = describe_filters(request.filters)
    if reading and not count:
        hint = "check the value, and its letter case"
        none_kept = Refusal(Code.EMPTY_LIST, f"the list has no entry {where}", hint)
        raise none_kept if where else no_entry(skipped.first)
    if count < request.minimum:
        has = f"the list has {plural(count, 'entry', 'entries')}"
        hint = "the download may be cut off: fetch it again, or lower `min`"
        raise Refusal(Code.SHORT_LIST, f"{has}, fewer than `min {request.minimum}`", hint)
    shape = ", ".join(filter(None, [reading.shape, where])) if reading else "only comments"
    return AddressList(request, entries.addresses(), count, printable(shape))
