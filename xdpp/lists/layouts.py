"""Makes rows of the lines that no delimiter alone would: registry records, P2P, runs of entries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from xdpp.lists import items
from xdpp.lists.columns import Columns
from xdpp.lists.dialects import Dialect, Row
from xdpp.lists.head import MAX_TITLES, Head
from xdpp.lists.lines import Line, is_comment_or_blank
from xdpp.model.prefix import AddressError

_REGISTRY_NAMES = ["registry", "cc", "type", "start", "value", "date", "status", "id"]
_RECORD = re.compile(r"(?i)[^|]*\|[^|]*\|\s*(?:ipv4|ipv6|asn)\s*\|[^|]*\|\s*[0-9]+\s*(?:\||$)")
_NO_ENTRY = re.compile(r"(?i)\d+(\.\d+)?\|[^|]*\|\d*\|\d+\||([^|]*\|){2}(\s*asn|[^|]*\|\s*\*)")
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


class Runs(Dialect):
    """Several entries a line, and nothing else. Each makes a row."""

    def rows(self, lines: Iterator[Line], more: Iterator[Line]) -> Iterator[Row]:
        for number, text in lines:
            for item in () if is_comment_or_blank(text) else self.split(text):
                yield Row(number, text if len(text) < 1000 else item, [item])

    def split(self, text: str, number: int = 0, more: Iterable[Line] = ()) -> list[str]:
        text = re.split("#|//" if self.delimiter == ";" else "#|//|;", text, maxsplit=1)[0]
        cells = (items.join_masks(Dialect().split(cell)) for cell in re.split("[,;|]", text))
        return [item for cell in cells for item in cell if item]


def known_layout(content: Sequence[Line]) -> tuple[Head, Columns] | None:
    """`content` has no comments."""

    def head(dialect: Dialect, names: list[str]) -> Head:
        rows = (Row(*line, cells) for line in content if (cells := dialect.split(line[1])))
        titles = takewhile(lambda row: not items.mentions_address(row.text), rows)
        return Head(dialect, list(islice(titles, MAX_TITLES)), [], names, has_header=False)

    if any(_RECORD.match(text) for _, text in content[: MAX_TITLES + 2]):
        registry = _Registry(layout="registry file")
        return head(registry, _REGISTRY_NAMES), Columns(3, 4, combine=_registry_item)
    rows = [row for _, text in content if len(row := _PeerGuardian().split(text)) == 2 and row[0]]
    named = sum(1 for name, item in rows if items.try_item(item) and not _NOTED_ENTRY.match(name))
    if named and 2 * named >= len(content) - MAX_TITLES:
        return head(_PeerGuardian(layout="P2P list"), ["name", "range"]), Columns(1)
    return None


def _registry_item(start: str, value: str) -> items.Item:
    """IPv4 has a count, and IPv6 a length."""
    if not value:
        raise AddressError("this is not a registry record", f"write {'|'.join(_REGISTRY_NAMES)}")
    return (items.with_length if ":" in start else items.with_count)(start, value)


def has_runs(head: Head) -> bool:
    """Rows of equal width are columns instead, and a pair may be the two ends of a range."""
    delimiter, rows = head.dialect.delimiter, head.rows
    lines = [Runs(delimiter).split(row.text) for row in rows]
    widest, words = max(map(len, lines), default=0), [word for line in lines for word in line]
    # One mistyped entry must be blamed as such, but a column of words means a table.
    others = sum(not items.try_item(word) for word in words)
    if widest < 2 or others >= len(lines) + (len(words) > 3) or 4 * others >= len(words):
        return False
    if head.has_header and len(head.names) in {len(row.cells) for row in rows} - {1}:
        return False
    if widest == 2 and delimiter == ";" and " ;" in rows[0].text:
        return False  # the second may be a comment
    pairs = [line for line in lines if widest == 2 == len(line) and items.bare_address(line[0])]
    ranges = [item for pair in pairs if (item := items.sound(items.with_end, *pair))]
    if len(lines) == 1:
        return not any(map(items.is_aligned, ranges))
    is_wrapped = delimiter == "," and not any(row.cells[-1] for row in rows[:-1])
    is_ragged = any(len(line) < widest for line in lines)
    return (is_ragged or is_wrapped) and not ranges and all(all(row.cells[:-1]) for row in rows)
