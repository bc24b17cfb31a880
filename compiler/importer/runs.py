"""Joins neighbouring rules that differ only in an address.

    -A INPUT -s 192.0.2.1 -j DROP
    -A INPUT -s 192.0.2.9 -j DROP
    -A INPUT -s 198.51.100.0/24 -j DROP

becomes one rule that tests a set.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from xdpp.compiler.importer.headers import address_range
from xdpp.compiler.importer.terms import Listed
from xdpp.model import fields
from xdpp.model.conditions import TRUE, Condition
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.printer import format_range
from xdpp.model.ranges import Ranges
from xdpp.rulesets.saved import STATEFUL, SavedRule

_SHORTEST = 3
_SIDES = {"src": ("-s", "--src-range"), "dst": ("-d", "--dst-range")}

Run = tuple[SavedRule, Condition]  # a rule, and a test that was taken out of it


def join_runs(rules: list[SavedRule], family: Family) -> list[Run]:
    runs: list[Run] = [(rule, TRUE) for rule in rules]
    for side in _SIDES:
        runs = list(_joined(runs, side, family))
    return runs


def _joined(runs: list[Run], side: str, family: Family) -> Iterator[Run]:
    split = [(run, _split(run, side, family)) for run in runs]
    for shape, group in groupby(split, lambda each: each[1] and _shape(each[1][0])):
        members = list(group)
        if not shape or len(members) < _SHORTEST:
            yield from (run for run, _ in members)
            continue
        parts = [part for _, part in members if part]
        first = parts[0][0]
        shared = first.comments if all(r.comments == first.comments for r, _ in parts) else ()
        items = tuple((format_range(i), "" if shared else "; ".join(r.comments)) for r, i in parts)
        values = Ranges.from_spans((item.first, item.last) for _, item in parts)
        listed = Listed(fields.ADDRESS_FIELDS[side][family], values, items=items)
        yield first._replace(comments=shared, alike=len(parts) - 1), listed


def _shape(rule: SavedRule) -> object:
    return rule.matches, rule.target, rule.is_goto


def _split(run: Run, side: str, family: Family) -> tuple[SavedRule, AddressRange] | None:
    rule, taken = run
    option = rule.find(*_SIDES[side])
    if taken != TRUE or not option or option.is_negated:
        return None
    others = tuple(each for each in rule.matches if each.options != (option,))
    if len(others) == len(rule.matches) or any(each.name in STATEFUL for each in others):
        return None
    with suppress(ValueError):  # it is reported with its own rule
        if item := address_range(option.value, family):
            return rule._replace(matches=others), item
    return None
