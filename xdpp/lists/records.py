"""Reads the lists whose lines have a form of their own: registry files, ipset dumps and P2P."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

from xdpp.common.diagnostics import Code
from xdpp.lists import items
from xdpp.lists.filters import describe_filters, holds
from xdpp.lists.findings import Entry, Finding, Place, Refusal, Unreadable, quoted
from xdpp.lists.head import MAX_TITLES
from xdpp.lists.lines import Block, is_comment_or_blank, whole_lines
from xdpp.lists.names import find_name
from xdpp.lists.request import Key, ListRequest
from xdpp.model.prefix import AddressError, Family


class Records(ABC):
    shape: str
    names: tuple[str, ...]  # of the cells that `split` gives
    address: int  # which of them holds it

    def __init__(self, blocks: Iterator[Block], request: ListRequest) -> None:
        self._blocks, self._request = blocks, request
        self._filters = [(self._column(test.key), test) for test in request.filters]
        if request.field is not None and self._column(request.field) != self.address:
            raise Refusal(
                Code.BAD_LIST_CLAUSE,
                f"the list is {self.shape}, whose addresses are in column {self.address + 1}",
                "remove `field`",
            )

    @classmethod
    @abstractmethod
    def recognises(cls, lines: Sequence[str]) -> bool: ...

    @abstractmethod
    def split(self, text: str) -> list[str] | None:
        """None for a sound line that holds no entry."""

    @abstractmethod
    def item(self, cells: list[str], place: Place) -> items.Item: ...

    def describe(self) -> str:
        shape = self.shape.partition(" ")[2]
        return ", ".join(filter(None, [shape, describe_filters(self._request.filters)]))

    def findings(self) -> Iterator[Finding]:
        titles_left = MAX_TITLES
        for number, text in whole_lines(self._blocks):
            if is_comment_or_blank(text):
                continue
            place = Place(number, text)
            try:
                if (cells := self.split(text.strip())) is None:
                    continue
                titles_left, place = 0, Place(number, text, cells[self.address])
                if all(holds(test, cells[column]) for column, test in self._filters):
                    yield Entry(*self.item(cells, place), place)
            except AddressError as fault:
                if titles_left and not any(
                    map(items.resembles_item, re.split(r"[\s|]|(?<!:):", text))
                ):
                    titles_left -= 1
                else:
                    yield Unreadable(str(fault), fault.hint, place)

    def _column(self, key: Key) -> int:
        if isinstance(key, str):
            return find_name(key, self.names)
        if not 1 <= key <= len(self.names):
            raise Refusal(
                Code.BAD_LIST_CLAUSE,
                f"the list has no column {quoted(key)}",
                f"{self.shape} has these, counted from 1: {', '.join(self.names)}",
            )
        return key - 1


class RegistryFile(Records):
    """The statistics that regional registries publish. IPv4 has a count, and IPv6 a length."""

    shape = "a registry file"
    names = ("registry", "cc", "type", "start", "value", "date", "status", "id")
    address = 3
    _RECORD = re.compile(
        r"[^|]*\|[^|]*\|\s*(?:ipv4|ipv6|asn)\s*\|[^|]*\|\s*[0-9]+\s*(?:\||$)", re.I
    )
    _VERSION = re.compile(r"[0-9.]+\|[^|]*\|[0-9]*\|[0-9]+\|")

    @classmethod
    def recognises(cls, lines: Sequence[str]) -> bool:
        return any(map(cls._RECORD.match, lines[: MAX_TITLES + 2]))

    def split(self, text: str) -> list[str] | None:
        if not self._RECORD.match(text):
            if self._VERSION.match(text) and not items.resembles_item(text):
                return None
            raise AddressError(
                f"{quoted(text)} is not a registry record", f"write {'|'.join(self.names[:7])}"
            )
        cells = [cell.strip() for cell in text.split("|")] + [""] * 3
        return None if cells[2].lower() == "asn" or cells[3] == "*" else cells

    def item(self, cells: list[str], place: Place) -> items.Item:
        return (items.with_length if ":" in cells[3] else items.with_count)(cells[3], cells[4])


class IpsetDump(Records):
    shape = "an ipset dump"
    names = ("command", "set", "entry")
    address = 2
    _COMMAND = re.compile(
        r"(?:ipset\s+)?(?:(?:-!|-exist|-q)\s+)*(add|-A|create|-N|flush|destroy|swap|del)\s+(.*)"
    )
    _TYPE = re.compile(r"\s(?:(?:hash|bitmap|list):|(?:ip|net)hash)")

    def __init__(self, blocks: Iterator[Block], request: ListRequest) -> None:
        super().__init__(blocks, request)
        self._sets: dict[Family, str] = {}
        self._netmasks: dict[str, str] = {}

    @classmethod
    def recognises(cls, lines: Sequence[str]) -> bool:
        for line in lines[: MAX_TITLES + 1]:
            if command := cls._COMMAND.match(line):
                words = command[2].split()
                is_add = command[1] in ("add", "-A") and any(map(items.resembles_item, words[1:2]))
                if is_add or cls._TYPE.search(line):
                    return True
        return False

    def split(self, text: str) -> list[str] | None:
        if text == "COMMIT":
            return None
        command = self._COMMAND.match(text)
        words = re.split('["#]', command[2])[0].split() if command else []
        if command and words and command[1] in ("create", "-N", "flush", "destroy", "swap"):
            if "netmask" in words[1:-1]:  # such a set keeps networks, but shows no lengths
                self._netmasks[words[0]] = words[words.index("netmask", 1) + 1]
            return None
        if not command or command[1] == "del" or len(words) < 2:
            raise AddressError(f"{quoted(text)} adds no entry to a set", "write `add SET ADDRESS`")
        return [command[1], *words]

    def item(self, cells: list[str], place: Place) -> items.Item:
        _, name, entry, *options = cells
        if "nomatch" in options:
            raise Refusal(
                Code.AMBIGUOUS_LIST,
                "`nomatch` makes this entry an exception, and a list has none",
                f"remove the line, and write `except {{ {entry[:60]} }}` after the clause",
                place,
            )
        if "," in entry:
            raise AddressError(
                f"{quoted(entry)} is more than an address", "save a hash:ip or hash:net set"
            )
        length = self._netmasks.get(name)
        item = items.with_length(entry, length) if length else items.parse_item(entry)
        # One set for each family is how ipset keeps a single list.
        other = self._sets.setdefault(item[0].family, name)
        if other != name and not self._filters:
            raise Refusal(
                Code.AMBIGUOUS_LIST,
                f"the dump has several sets, such as {quoted(other)} and {quoted(name)}",
                f'pick one with `where "set" == "{name[:60]}"`',
                place._replace(part=name),
            )
        return item


class PeerGuardianList(Records):
    """`NAME:FIRST-LAST`, where the name may hold anything, colons and addresses too."""

    shape = "a P2P list"
    names = ("name", "range")
    address = 1
    _RANGE = re.compile(rf"(?s)(.*[0-9a-fA-F:])\s?[{items.DASHES}]\s?([0-9a-fA-F:.]{{2,45}})")
    _NOTED_ENTRY = re.compile(r"[0-9a-fA-F]*[.:][0-9a-fA-F.:/\s-]{4,100}(?:[#;,\t]|//)")

    @classmethod
    def recognises(cls, lines: Sequence[str]) -> bool:
        named = 0
        for line in lines:
            with suppress(AddressError):
                name, written = cls._cut(line)
                named += bool(name and items.try_item(written)) and not cls._NOTED_ENTRY.match(name)
        return named > 0 and 2 * named >= len(lines) - MAX_TITLES

    def split(self, text: str) -> list[str]:
        return self._cut(text)

    def item(self, cells: list[str], place: Place) -> items.Item:
        return items.parse_item(cells[1])

    @classmethod
    def _cut(cls, text: str) -> list[str]:
        """A name may end like an IPv6 address begins, so the colon is where the two ends agree."""
        if match := cls._RANGE.fullmatch(text):
            before, last = match.groups()
            if ":" not in last:
                name, _, first = before.rpartition(":")
                if items.resembles_item(first) and len(first.split()) == 1:
                    return [name, text[len(before) - len(first) :]]
            readings = [
                (item.last - item.first, start)
                for start in range(max(0, len(before) - 46), len(before))
                if start == 0 or before[start - 1] == ":"
                if (item := items.try_item(text[start:])) and item.first >> 112 == item.last >> 112
            ]
            if readings:
                start = min(readings)[1]
                return [text[: max(0, start - 1)], text[start:]]
        raise AddressError(f"{quoted(text)} is not a named range", "write NAME:FIRST-LAST")


RECORD_SHAPES: tuple[type[Records], ...] = (RegistryFile, IpsetDump, PeerGuardianList)
