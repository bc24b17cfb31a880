"""Compares a cell or a JSON value as `where` asks."""

import re
from collections.abc import Callable, Iterable
from operator import eq, ge, gt, le, lt, ne
from typing import Any

from xdpp.lists.findings import Place, Unreadable, ambiguous, quoted
from xdpp.lists.request import Filter

_Compare = Callable[[Any, Any], Any]
COMPARISONS: dict[str, _Compare] = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_AS_PLAIN_NUMBERS = "save it without a thousands mark, or with fewer or more decimals"


def holds(test: Filter, cell: Place, has_decimals: bool = False) -> bool:
    """An empty cell has no number, so comparing it with one is false, as on an absent field."""
    compare, text = COMPARISONS[test.operator], cell.part.removesuffix("%").strip()
    if isinstance(test.value, str):
        return bool(compare(cell.part, test.value))
    if not cell.part or _INTEGER.fullmatch(text):
        return bool(text and compare(int(text), test.value))
    if not _DECIMAL.fullmatch(text):
        hint = "name a column of numbers, or put the value in quotes to compare text"
        raise Unreadable(f"`where` compares {quoted(text)} with a number", hint, cell)
    verdict = bool(compare(float(text.replace(",", ".")), test.value))
    if _MAYBE_THOUSANDS.fullmatch(text):
        message = f"{quoted(text)} is ambiguous: its mark can set off thousands or decimals"
        if "," in text:
            raise Unreadable(message, _AS_PLAIN_NUMBERS, cell)
        if not has_decimals and verdict != compare(int(text.replace(".", "")), test.value):
            raise ambiguous(message, _AS_PLAIN_NUMBERS, cell)
    return verdict


def has_decimal_point(text: str) -> bool:
    return "." in text and bool(_DECIMAL.fullmatch(text)) and not _MAYBE_THOUSANDS.fullmatch(text)


def combine(test: Filter, verdicts: Iterable[bool]) -> bool:
    """Of several values, one must match; for `!=`, all must differ."""
    return all(verdicts) if test.operator == "!=" else any(verdicts)


def describe_filters(filters: Iterable[Filter]) -> str:
    tests = [f"{written(f.key)} {f.operator} {written(f.value)}" for f in filters]
    return f"where {' and '.join(tests)}" if tests else ""


def written(value: str | float) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value)
