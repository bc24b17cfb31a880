"""Knows the two tables whose columns are fixed and never named: registry files and P2P lists."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from xdpp.lists import items
from xdpp.lists.columns import Columns, Extent
from xdpp.lists.dialects import Dialect, Row
from xdpp.lists.head import MAX_TITLES, Head
from xdpp.lists.lines import Line
from xdpp.model.prefix import AddressError

_REGISTRY_NAMES = ["registry", "cc", "type", "start", "value", "date", "status", "id"]
_RECORD = re.compile(r"(?i)[^|]*\|[^|]*\|\s*(?:ipv4|ipv6|asn)\s*\|[^|]*\|\s*[0-9]+\s*(?:\||$)")
_NO_ENTRY = re.compile(
    r"(?i)[0-9]+(?:\.[0-9]+)?\|[^|]*\|[0-9]*\|[0-9]+\||[^|]*\|[^|]*\|(?:\s*asn|[^|]*\|\s*\*)"
)
_RANGE = re.compile(rf"(?s)(.*[0-9a-fA-F:])\s?[{items.DASHES}]\s?([0-9a-fA-F:.]{{2,45}})")
_NOTED_ENTRY = re.compile(r"[0-9a-fA-F]*[.:][0-9a-fA-F.:/\s-]{4,100}(?:[#;,\t]|//)")


class _Registry(Dialect):
    """The statistics that regional registries publish."""

    def split(self, text: str, number: int = 0, more: Iterable[Line] = ()) -> list[str]:
        return [] if _NO_ENTRY.match(text) else [cell.strip() for cell in text.split("|")]


class _PeerGuardian(Dialect):
    """`NAME:FIRST-LAST`, where the name may hold anything, colons and addresses too."""

    def split(self, text: str, number: int = 0, more: Iterable[Line] = ()) -> list[str]:
        if not (match := _RANGE.fullmatch(text := text.strip())):
            return [text]
        before, last = match.groups()
        # A name may end like an IPv6 address begins, so the colon is where the two ends agree.
        readings = [
            (item.last - item.first, start)
            for start in range(max(0, len(before) - 46), len(before) if ":" in last else 0)
            if start == 0 or before[start - 1] == ":"
            if (item := items.try_item(text[start:])) and item.first >> 112 == item.last >> 112
        ]
        start = min(readings)[1] if readings else before.rfind(":") + 1
        return [text[: max(0, start - 1)], text[start:]]


def known_layout(content: Sequence[Line]) -> tuple[str, Head, Columns] | None:
    """With its name. `content` has no comments."""

    def head(dialect: Dialect, names: list[str]) -> Head:
        rows = (Row(*line, []) for line in content[:MAX_TITLES])
        titles = takewhile(lambda row: not items.mentions_address(row.text), rows)
        return Head(dialect, list(titles), [], names, has_header=False)

    if any(_RECORD.match(text) for _, text in content[: MAX_TITLES + 2]):
        columns = Columns(3, Extent(4, "", _registry_item))
        return "registry file", head(_Registry(), _REGISTRY_NAMES), columns
    rows = [_PeerGuardian().split(text) for _, text in content]
    named = sum(
        bool(r[0] and r[1:] and items.try_item(r[1])) and not _NOTED_ENTRY.match(r[0]) for r in rows
    )
    if named and 2 * named >= len(content) - MAX_TITLES:
        return "P2P list", head(_PeerGuardian(), ["name", "range"]), Columns(1)
    return None


def _registry_item(start: str, value: str) -> items.Item:
    """IPv4 has a count, and IPv6 a length."""
    if not value:
        raise AddressError(
            "this is not a registry record", f"write {'|'.join(_REGISTRY_NAMES[:7])}"
        )
    return (items.with_length if ":" in start else items.with_count)(start, value)
