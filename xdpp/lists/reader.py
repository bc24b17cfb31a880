"""Reads the address list that a `file` clause names."""

from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from xdpp.common.diagnostics import Code, Reporter, Span
from xdpp.common.wording import plural, printable
from xdpp.lists.collector import Collector
from xdpp.lists.expiries import read_expiries
from xdpp.lists.filters import describe_filters
from xdpp.lists.findings import (
    WHOLE_FILE,
    Batch,
    Entry,
    Finding,
    Place,
    Reading,
    Refusal,
    clause_labels,
)
from xdpp.lists.request import AddressList, ListRequest
from xdpp.lists.shapes import choose_reading, no_entry
from xdpp.lists.size import check_entries, check_size
from xdpp.model.addresses import AddressSet
from xdpp.model.prefix import AddressRange, Family, Prefix


def read_list(stream: BinaryIO, request: ListRequest, reporter: Reporter) -> AddressList:
    """The stream must be seekable, and is read from its start. Raises `PolicyError`."""
    try:
        check_size(stream)
        if reading := choose_reading(stream, request):
            return _read(reading, request, reporter)
        _check_minimum(0, request)
    except Refusal as refusal:
        raise refusal.for_request(request) from None
    message = "the list is empty, or has only comments"
    hint = "if it should have entries, add `min 1` to make this an error"
    reporter.warn(Code.ONLY_COMMENTS, message, Span(request.path), hint, *clause_labels(request))
    return AddressList(request, AddressSet(), 0, "only comments")


def read_entries(
    stream: BinaryIO, request: ListRequest, reporter: Reporter
) -> dict[Prefix, int | None]:
    """Neighbours unmerged, and each with any expiry that is stated. Checked as by `read_list`."""
    read_list(stream, request, reporter)
    reading = choose_reading(stream, request)
    entries: list[AddressRange] = []
    for found in reading.findings() if reading else ():
        if isinstance(found, Entry):
            entries.append(found.range)
        elif isinstance(found, Batch):
            entries += found.ranges()
    stated = read_expiries(stream)
    return {prefix: stated.get(prefix) for entry in entries for prefix in entry.prefixes()}


def locate(stream: BinaryIO, request: ListRequest, family: Family, address: int) -> Span | None:
    """Where the first entry that holds the address is written."""
    first: Place | None = None
    with suppress(Refusal):
        reading = choose_reading(stream, request)
        for found in reading.findings() if reading else ():
            # A block's batches come before its other lines, so a match may yet be beaten.
            if first and not isinstance(found, Batch) and found.place.line >= first.line:
                break
            place = _place_of(found, family, address)
            if place and (first is None or place.line < first.line):
                first = place
    return first.span(request.path) if first else None


@dataclass
class _Tally:
    """Like faults, to be reported once."""

    count: int = 0
    first: Place = WHOLE_FILE

    def add(self, place: Place, count: int = 1) -> None:
        if not self.count or place.line < self.first.line:
            self.first = place
        self.count += count


def _read(reading: Reading, request: ListRequest, reporter: Reporter) -> AddressList:
    entries, masked, skipped = Collector(), _Tally(), _Tally()
    for found in reading.findings():
        if isinstance(found, Entry):
            entries.add(found.range)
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
        check_entries(len(entries))
    if not entries:
        raise _nothing_kept(request) if request.filters else no_entry(skipped.first)
    _check_minimum(len(entries), request)
    _warn(masked, skipped, request, reporter)
    return AddressList(request, entries.addresses(), len(entries), printable(reading.describe()))


def _nothing_kept(request: ListRequest) -> Refusal:
    return Refusal(
        Code.EMPTY_LIST,
        f"the list has no entry {describe_filters(request.filters)}",
        "check the value, and its letter case",
    )


def _check_minimum(entries: int, request: ListRequest) -> None:
    if entries < request.minimum:
        raise Refusal(
            Code.SHORT_LIST,
            f"the list has {plural(entries, 'entry', 'entries')}, "
            f"fewer than `min {request.minimum}`",
            "the download may be cut off: fetch it again, or lower `min`",
        )


def _warn(masked: _Tally, skipped: _Tally, request: ListRequest, reporter: Reporter) -> None:
    def warn(code: Code, message: str, tally: _Tally, hint: str) -> None:
        if tally.count:
            message += "; this is the first" if tally.count > 1 else ""
            span = tally.first.span(request.path)
            reporter.warn(code, message, span, hint, *clause_labels(request))

    warn(
        Code.HOST_BITS,
        f"masked the host bits of {plural(masked.count, 'prefix', 'prefixes')}",
        masked,
        "write each network's first address, or leave out the length to mean one address",
    )
    warn(
        Code.SKIPPED_LINES,
        f"skipped {plural(skipped.count, 'unreadable line')}",
        skipped,
        "correct such lines, or start them with `#`; without `lenient`, the error says why",
    )


def _place_of(found: Finding, family: Family, address: int) -> Place | None:
    if isinstance(found, Entry):
        item = found.range
        return found.place if item.family is family and item.first <= address <= item.last else None
    if isinstance(found, Batch) and found.family is family:
        wanted = address if family is Family.IPV4 else np.array(address.to_bytes(16), "S16")
        for index in np.flatnonzero((found.firsts <= wanted) & (wanted <= found.lasts))[:1]:
            return found.place(index)
    return None
