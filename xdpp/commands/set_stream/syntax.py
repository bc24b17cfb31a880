"""What one line of a stream asks for."""

import re
import socket
from functools import lru_cache

from xdpp.common.errors import XdppError
from xdpp.lists.findings import quoted
from xdpp.lists.items import parse_item, try_item
from xdpp.lists.lines import is_comment_or_blank
from xdpp.model.prefix import MAPPED, AddressError, Family, Prefix
from xdpp.model.units import DURATION_HINT, LONGEST_DURATION, SECOND, parse_duration
from xdpp.runtime.datapaths.sets import DELETE, Edit

_IPV4, _IPV6 = (Family.IPV4, socket.AF_INET, 32), (Family.IPV6, socket.AF_INET6, 128)
_LENGTHS = {str(length): length for length in range(129)}
_COMMENT = re.compile(r"#|//|(?:^|\s);|;\s*$")
_EXPIRY = re.compile(r"# expires in ([0-9]{1,20}(?:\.[0-9]+)?)s\b")
_FORMS = "write `add ITEM`, `add ITEM for DURATION` or `del ITEM`"

_duration = lru_cache(1024)(parse_duration)


class Syntax:
    def __init__(self, duration: int | None) -> None:
        self._duration = duration  # of an item that states none
        self.masked: list[str] = []  # a warning for each item that had host bits

    def _edits(self, text: str, duration: int | None) -> list[Edit]:
        try:
            item, was_masked = parse_item(text)
        except AddressError as failure:
            raise XdppError(str(failure), failure.hint) from None
        if was_masked:
            read = next(item.prefixes())
            self.masked.append(f"{quoted(text)} has host bits set, and is read as {read}")
        return [(prefix, duration) for prefix in item.entries()]

    def read(self, line: str) -> list[Edit]:
        """`[add] ITEM [for DURATION]` or `del ITEM`. Raises XdppError for a bad one."""
        match line.split(" "):
            case ["add", item] | [item] if prefix := _plain(item):
                return [(prefix, self._duration)]
            case ["del", item] if prefix := _plain(item):
                return [(prefix, DELETE)]
            case ["add", item, "for", time] if (prefix := _plain(item)) and _duration(time):
                return [(prefix, _duration(time))]
        return self._read_any(line)

    def _read_any(self, line: str) -> list[Edit]:
        if is_comment_or_blank(line) or not (words := _without_comment(line).split()):
            return []
        verb, duration = words[0].lower(), self._duration or _stated(line)
        if verb in ("add", "del"):
            del words[0]
        elif len(words) > 1 and verb.isalpha():
            raise XdppError(f"{quoted(words[0])} is neither `add` nor `del`", _FORMS)
        if len(words) > 1 and "for" in (words[-2].lower(), words[-1].lower()):
            if verb == "del":
                raise XdppError("`del` takes no duration", _FORMS)
            if not (duration := parse_duration(words[-1])):
                raise XdppError("`for` needs a duration after it", DURATION_HINT)
            del words[-2:]
        if len(words) > 1 and not try_item(" ".join(words)):
            raise XdppError(f"{quoted(' '.join(words))} is not one item", _FORMS)
        return self._edits(" ".join(words), DELETE if verb == "del" else duration)


def _plain(text: str) -> Prefix | None:
    """A quick way for a sound address or prefix, which nearly every item is."""
    address, slash, written = text.partition("/")
    family, kind, bits = _IPV6 if ":" in address else _IPV4
    try:
        number = int.from_bytes(socket.inet_pton(kind, address))
        length = _LENGTHS[written] if slash else bits
    except (OSError, ValueError, KeyError):
        return None
    if length != bits and (length > bits or number % (1 << bits - length)):
        return None
    if 0 <= number - MAPPED < 2**32:  # it makes two entries
        return None
    return tuple.__new__(Prefix, (family, number, length))


def _without_comment(line: str) -> str:
    has_mark = "#" in line or ";" in line or "//" in line
    return line[: found.start()] if has_mark and (found := _COMMENT.search(line)) else line


def _stated(line: str) -> int | None:
    """The expiry in a comment of `set list`."""
    found = _EXPIRY.search(line) if "#" in line else None
    return min(round(float(found[1]) * SECOND), LONGEST_DURATION) if found else None
