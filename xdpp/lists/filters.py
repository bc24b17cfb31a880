"""Compares a cell or a JSON value as `where` asks."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from xdpp.lists.findings import quoted
from xdpp.lists.request import Filter
from xdpp.model.prefix import AddressError

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def holds(condition: Filter, cell: str) -> bool:
    """An empty cell has no number, so comparing it with one is false, as on an absent field."""
    compare = COMPARISONS[condition.operator]
    if isinstance(condition.value, str):
        return bool(compare(cell, condition.value))
    return bool(cell and compare(_number(cell), condition.value))


def describe_filters(filters: Iterable[Filter]) -> str:
    tests = [f"{_written(f.key)} {f.operator} {_written(f.value)}" for f in filters]
    return f"where {' and '.join(tests)}" if tests else ""


def _written(value: str | float) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value)


def _number(cell: str) -> float:
    text = cell.removesuffix("%").strip()
    if _INTEGER.fullmatch(text):
        return int(text)
    if _MAYBE_THOUSANDS.fullmatch(text):
        raise AddressError(
            f"the comma in {quoted(cell)} can mark thousands or decimals",
            "save numbers without thousands separators, and with a decimal point",
        )
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    raise AddressError(
        f"`where` compares {quoted(cell)} with a number",
        "name a column of numbers, or put the value in quotes to compare text",
    )
