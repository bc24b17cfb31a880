"""Reads a MaxMind database: each network is an entry, and `where` looks at its record."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

from xdpp.common.diagnostics import Code
from xdpp.common.lazy import maxminddb
from xdpp.lists.filters import combine, holds
from xdpp.lists.findings import WHOLE_FILE, Entry, Place, Refusal
from xdpp.lists.names import unknown_name
from xdpp.lists.request import Filter, ListRequest
from xdpp.lists.text import unpacked, unreadable
from xdpp.model.prefix import Family, Prefix

_MARKER = b"\xab\xcd\xefMaxMind.com"


def is_database(stream: BinaryIO) -> bool:
    head = next(unpacked(stream), b"")
    if b"\0" not in head or head[257:262] == b"ustar":  # text, or an archive that holds one
        return False
    return _MARKER in head or any(_MARKER in a[-20:] + b for a, b in pairwise(unpacked(stream)))


class Database:
    shape = "MaxMind database"

    def __init__(self, stream: BinaryIO, request: ListRequest) -> None:
        self._stream, self._filters = stream, request.filters
        if request.field is not None:
            message = "the list is a MaxMind database, whose networks are under no key"
            raise Refusal(Code.BAD_LIST_CLAUSE, message, "remove `field`, and pick with `where`")

    def findings(self) -> Iterator[Entry]:
        paths = [str(test.key).split(".") for test in self._filters]
        unseen, record = set(self._filters), None

        @cache
        def is_kept(*found: tuple[object, ...]) -> bool:
            pairs = list(zip(self._filters, found, strict=True))
            unseen.difference_update(test for test, values in pairs if values)
            return all(values and _holds(test, values) for test, values in pairs)

        for network, record in self._records():
            if is_kept(*[_values(record, path) for path in paths]):
                family, first = Family(network.version), int(network.network_address)
                yield Entry(Prefix(family, first, network.prefixlen).range, False, WHOLE_FILE)
        for test in unseen:
            raise unknown_name("key", str(test.key), list(dict.fromkeys(_keys(record))))

    def _records(self) -> Iterator[tuple[Any, Any]]:
        with NamedTemporaryFile() as copy:  # the library's reader in C takes only a path
            copy.writelines(unpacked(self._stream))
            copy.flush()
            try:
                with maxminddb.open_database(copy.name) as reader:
                    yield from reader
            except (maxminddb.InvalidDatabaseError, ValueError, TypeError):
                raise unreadable("its MaxMind data is corrupt") from None


def _holds(test: Filter, values: tuple[object, ...]) -> bool:
    texts = (str(value).lower() if isinstance(value, bool) else str(value) for value in values)
    return combine(test, (holds(test, Place(0, "", text), has_decimals=True) for text in texts))


def _values(record: Any, path: list[str]) -> tuple[object, ...]:
    """From the first part that has them. Where a network is comes before where it is registered."""
    if isinstance(record, list):
        return tuple(value for each in record for value in _values(each, path))
    if not isinstance(record, dict):
        return () if path else (record,)
    if path and path[0] in record:
        return _values(record[path[0]], path[1:])
    for part in (record.get("country"), *record.values()) if path else ():
        if isinstance(part, dict | list) and (found := _values(part, path)):
            return found
    return ()


def _keys(record: Any) -> Iterator[str]:
    for key, value in record.items() if isinstance(record, dict) else ():
        yield from _keys(value) if isinstance(value, dict) and key != "names" else [key]
