"""Reads the address list that a `file` clause names."""

from collections.abc import Iterator
from typing import BinaryIO

from xdpp.compiler.diagnostics import Code, Reporter, Span, error
from xdpp.compiler.lists.request import AddressList, ListRequest
from xdpp.compiler.model.addresses import AddressSet
from xdpp.compiler.model.prefix import AddressError, AddressRange, Family, parse_range


def read_list(stream: BinaryIO, request: ListRequest, reporter: Reporter) -> AddressList:
    entries = [entry for entry, _ in _entries(stream, request)]
    return AddressList(request, AddressSet.of(entries), len(entries), "plain list")


def locate(stream: BinaryIO, request: ListRequest, family: Family, address: int) -> Span | None:
    """Where the first entry that holds the address is written."""
    for entry, span in _entries(stream, request):
        if entry.family is family and entry.first <= address <= entry.last:
            return span
    return None


def _entries(stream: BinaryIO, request: ListRequest) -> Iterator[tuple[AddressRange, Span]]:
    stream.seek(0)
    for number, line in enumerate(stream.read().decode("utf-8-sig", "replace").splitlines(), 1):
        for word in line.partition("#")[0].split()[:1]:
            span = Span(request.path, number, line.find(word) + 1, len(word), line)
            try:
                yield parse_range(word)[0], span
            except AddressError as fault:
                raise error(Code.BAD_LIST_ENTRY, str(fault), span, fault.hint) from None
