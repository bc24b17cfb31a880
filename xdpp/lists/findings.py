"""What a pass over a list finds, whatever its shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from xdpp.common.diagnostics import Code, Label, PolicyError, Span, error
from xdpp.lists.request import ListRequest
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.ranges import Integers

MOST_HELD = 4096  # parts of one structure, before a reader lets go of them


class Place(NamedTuple):
    """Cheaper than a Span, since every entry has one."""

    line: int
    text: str
    part: str = ""  # the piece of `text` to mark

    def span(self, path: str) -> Span:
        part = self.part.strip()
        if not part or part not in self.text:
            part = self.text.strip()
        return Span(path, self.line, self.text.find(part) + 1, max(1, len(part)), self.text)


WHOLE_FILE = Place(0, "")


class Entry(NamedTuple):
    range: AddressRange
    had_host_bits: bool
    place: Place


class Unreadable(NamedTuple):
    """A line that `lenient` may skip."""

    message: str
    hint: str
    place: Place


@dataclass(frozen=True)
class Batch:
    """Many entries of one family. IPv4 comes as integers, IPv6 as 16-byte strings."""

    family: Family
    firsts: Integers
    lasts: Integers
    had_host_bits: Integers
    rows: Integers
    place_of_row: Callable[[int], Place]

    def place(self, index: int) -> Place:
        return self.place_of_row(int(self.rows[index]))

    def ranges(self) -> Iterator[AddressRange]:
        bounds = np.stack((self.firsts, self.lasts), axis=1).ravel()
        is_wide = self.family is Family.IPV6
        numbers = (
            map(int.from_bytes, bounds.view("V16").tolist()) if is_wide else iter(bounds.tolist())
        )
        return (AddressRange(self.family, first, next(numbers)) for first in numbers)


Finding = Entry | Batch | Unreadable


class Reading(Protocol):
    """One way to read a list."""

    def findings(self) -> Iterator[Finding]: ...

    def describe(self) -> str:
        """For a person. Complete once the findings have run out."""


class Refusal(Exception):
    """An error that `lenient` does not forgive, not yet tied to a path or a clause."""

    def __init__(self, code: Code, message: str, hint: str, place: Place = WHOLE_FILE) -> None:
        super().__init__(message)
        self.code, self.hint, self.place = code, hint, place

    def for_request(self, request: ListRequest) -> PolicyError:
        span = self.place.span(request.path)
        return error(self.code, str(self), span, self.hint, *clause_labels(request))


def ambiguous(message: str, hint: str, place: Place = WHOLE_FILE) -> Refusal:
    return Refusal(Code.AMBIGUOUS_LIST, message, hint, place)


def clause_labels(request: ListRequest) -> tuple[Label, ...]:
    return (Label(request.span, "the list is read here"),) if request.span.line else ()


def quoted(text: object) -> str:
    """A file's own text, short enough for a message."""
    shown = str(text).strip()
    return f"`{shown[:57]}...`" if len(shown) > 60 else f"`{shown}`"
