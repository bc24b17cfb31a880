"""What a pass over a list finds, whatever its shape."""

from collections.abc import Callable
from typing import NamedTuple

from xdpp.common.diagnostics import Code, Span
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.ranges import Integers


class Place(NamedTuple):
    """Cheaper than a Span, since every entry has one."""

    line: int
    text: str
    part: str = ""  # the piece of `text` to mark

    def span(self, path: str) -> Span:
        part = (self.part.strip() in self.text and self.part.strip()) or self.text.strip()
        return Span(path, self.line, self.text.find(part) + 1, max(1, len(part)), self.text)


WHOLE_FILE = Place(0, "")


class Entry(NamedTuple):
    range: AddressRange
    had_host_bits: bool
    place: Place


class Batch(NamedTuple):
    """Many entries of one family. IPv4 comes as integers, IPv6 as 16-byte strings."""

    family: Family
    firsts: Integers
    lasts: Integers
    had_host_bits: Integers
    place: Callable[[int], Place]  # by index


class Refusal(Exception):
    """An error that is not yet tied to a path or a clause."""

    def __init__(self, code: Code, message: str, hint: str, place: Place = WHOLE_FILE) -> None:
        super().__init__(message)
        self.code, self.hint, self.place = code, hint, place


class Unreadable(Refusal):
    """A line that `lenient` may skip."""

    def __init__(self, message: object, hint: str, place: Place) -> None:
        super().__init__(Code.BAD_LIST_ENTRY, str(message), hint, place)


Finding = Entry | Batch | Unreadable


def ambiguous(message: str, hint: str, place: Place = WHOLE_FILE) -> Refusal:
    return Refusal(Code.AMBIGUOUS_LIST, message, hint, place)


def quoted(text: object) -> str:
    """A file's own text, short enough for a message."""
    shown = str(text).strip()
    return f"`{shown[:57]}...`" if len(shown) > 60 else f"`{shown}`"
