"""Finds numbers that were written with a thousands separator, which in braces makes two items.

`{ 1,000 }` is one, since no item starts with a zero. `{ 80,443 }` is none, since no port is 80443.
`{ 1,500 }` may be one for `length`, and is none for `ttl`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from xdpp.common.diagnostics import Code, Reporter, Span
from xdpp.compiler.front.syntax import Word
from xdpp.model.fields import LENGTH

_SEPARATOR = "[, \u00a0]"
_GROUPED = rf"[1-9][0-9]{{0,2}}(?:{_SEPARATOR}[0-9]{{3}})+"
_ITEM = re.compile(rf"({_GROUPED}|[0-9]{{1,5}})(?:-({_GROUPED}|[0-9]{{1,5}}))?")
_WITH_ZERO = re.compile(rf"\b[1-9][0-9]{{0,2}}(?:{_SEPARATOR}0[0-9]{{2}})+\b")
_IN_TEXT = re.compile(
    r"(?<![\w.:])[1-9][0-9]{0,2}(?:[,._'\u2019 \u00a0\u202f][0-9]{3})+(?![0-9.:])"
)
_COMPARED = re.compile(r"(\bin|[=!]=)\s*$", re.IGNORECASE)
# `{ 22,443 }` and `{ 53,123 }` are likelier to be two of these than one port.
_USUAL_PORTS = re.compile(
    r"\b(2[0-35]|53),(11[01]|123|13[5-9]|143|16[12]|179|389|44[35]|465|500|514|587|636|853|99[035])\b"
)


class Grouped(NamedTuple):
    """Some items that may be one."""

    span: Span
    required: int  # the value that a field must hold for that; zero if there is no other reading

    @property
    def text(self) -> str:
        return _text_at(self.span)


def grouped_numbers(items: Iterable[Word]) -> Iterator[Grouped]:
    for span in _runs(items):
        text = _text_at(span)
        item = _ITEM.fullmatch(text) if span.width < 30 else None
        ends = [int(_ungrouped(end)) for end in item.groups() if end] if item else []
        if ends and ends == sorted(ends) and ends[-1] <= LENGTH.maximum:
            if _WITH_ZERO.search(text) or _runs_backwards(text):
                yield Grouped(span, 0)
            elif not _USUAL_PORTS.search(text):
                yield Grouped(span, ends[-1])
            continue
        for found in _WITH_ZERO.finditer(text):
            yield Grouped(replace(span, column=span.column + found.start(), width=len(found[0])), 0)


def warn_of_grouped(numbers: Iterable[Grouped], highest: int, reporter: Reporter) -> None:
    for each in numbers:
        if each.required <= highest:
            apart = re.sub(_SEPARATOR, ", ", each.text)
            message = (
                f"`{each.text}` is read as separate items: numbers take no thousands separator"
            )
            hint = f"write `{_ungrouped(each.text)}`, or `{apart}` if they are separate"
            reporter.warn(Code.THOUSANDS_SEPARATOR, message, each.span, hint)


def separator_hint(word: Word) -> str | None:
    """For an error at a word that is part of such a number."""
    line, at = word.span.line_text, word.span.column - 1
    for found in _IN_TEXT.finditer(line, max(0, at - 30), at + 30):
        if found.start() <= at < found.end() and found[0].count(".") < 3:  # or it is an address
            number = _ungrouped(found[0])
            is_compared = _COMPARED.search(line, max(0, found.start() - 30), found.start())
            if is_compared and (int(number) > LENGTH.maximum or _USUAL_PORTS.search(found[0])):
                return None  # a list that lacks its braces
            return f"numbers take no thousands separator: write `{number}`"
    return None


def _runs_backwards(text: str) -> bool:
    return any(int(first) > int(last) for first, last in re.findall(r"([0-9]+)-([0-9]+)", text))


def _text_at(span: Span) -> str:
    return span.line_text[span.column - 1 : span.column - 1 + span.width]


def _ungrouped(text: str) -> str:
    return re.sub(r"[^0-9-]", "", text)


def _runs(items: Iterable[Word]) -> Iterator[Span]:
    """Each stretch of two or more numbers with only a separator between them."""
    for is_run, pairs in groupby(pairwise(items), key=lambda pair: _follows(*pair)):
        if is_run:
            run = list(pairs)
            yield run[0][0].span.to(run[-1][1].span)


def _follows(before: Word, item: Word) -> bool:
    gap = before.span.column + before.span.width
    if (item.span.line, item.span.column) != (before.span.line, gap + 1):
        return False
    if any(each.is_name or each.is_address for each in (before, item)):
        return False
    separator = item.span.line_text[gap - 1]
    return separator in ",\u00a0" or (separator == " " and item.text[0] == "0")
