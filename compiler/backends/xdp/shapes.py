"""Gives rules that differ only in their numbers one piece of code, with the numbers as data.

    payload(ctx, p, 4, 2) == 0x0100
    payload(ctx, p, 4, 2) == 0x8180

have the shape `payload(ctx, p, 4, 2) == record->data[0]`. A rule has three parts, each with a
shape: its residual, its meter and its action. `struct record` in walk.h names them.
"""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from xdpp.artifact.tables.table import Array, array_of

_HOLE = re.compile(r"\$(\d+)")
_FIELD_SHIFTS = {"residual": 16, "meter": 32, "action": 48}  # above the rule's number


class Holes:
    """Stands in for the numbers of one part of a rule, while that is translated."""

    def __init__(self) -> None:
        self.values: list[int] = []

    def __call__(self, value: int, text: str = "") -> str:
        self.values.append(value)
        return f"${len(self.values) - 1}"


class Part(NamedTuple):
    lines: tuple[str, ...]  # of C, with holes; none if the rule has no such part
    values: list[int]
    weight: int
    is_ending: bool = False  # an action that needs much of the stack, and so runs after the walk


Parts = dict[str, Part]
Shapes = dict[str, list[list[str]]]  # for each part, the lines of C of each


def records(rules: list[tuple[int, Parts]], repeats: list[int]) -> tuple[Shapes, Array, int]:
    """Rules come with their numbers. Each record is repeated so often, and has so many words."""
    columns = [np.array([number for number, _ in rules], "<u8")]
    shapes: Shapes = {}
    for name in ("meter", "action", "residual"):  # the residual's data can be long, and goes last
        users = defaultdict(list)
        for index, (_, parts) in enumerate(rules):
            users[parts[name].lines].append(index)
        first, shapes[name] = len(columns), []
        for number, (lines, indexes) in enumerate(users.items()):
            values = np.array([rules[index][1][name].values for index in indexes], "<u8")
            texts, place = [], first
            for column in values.T:
                if (column == column[0]).all():
                    texts.append(str(column[0]) if column[0] < 2**31 else f"{column[0]:#x}")
                    continue
                columns += [np.zeros(len(rules), "<u8")] * (place == len(columns))
                columns[place][indexes] = column
                texts.append(f"record->data[{place - 1}]")
                place += 1
            columns[0][indexes] |= np.uint64(number << _FIELD_SHIFTS[name])
            shapes[name].append([_filled(line, texts) for line in lines])
    endings = {parts["action"].lines: parts["action"].is_ending for _, parts in rules}.values()
    actions = list(zip(shapes["action"], endings, strict=True))
    shapes["action"] = [["return walk->decision;"] if ends else own for own, ends in actions]
    shapes["ending"] = [own if ends else [] for own, ends in actions]
    by_term = np.repeat(np.column_stack(columns), repeats, axis=0)
    return shapes, array_of("u64", "results", by_term), len(columns)


def _filled(line: str, texts: list[str]) -> str:
    return _HOLE.sub(lambda hole: texts[int(hole[1])], line)
