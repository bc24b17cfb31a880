"""Rules after NAT see other destinations than XDP does. This words them by what arrived."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from xdpp.common.diagnostics import Span
from xdpp.compiler.importer.terms import Difference, Over, both, either, negated, replaced, unseen
from xdpp.model import conditions as c
from xdpp.model.conditions import FALSE, TRUE, Condition
from xdpp.model.prefix import parse_address
from xdpp.rulesets.saved import Clause, SavedRule

TARGETS = ("DNAT", "REDIRECT", "NETMAP")
_ENDPOINT = re.compile(r"(?:\[(.*)]|(.*:.*:.*)|([^:]*))(?::(.*))?")


class _Translation(NamedTuple):
    condition: Condition
    values: tuple[tuple[str, int | None], ...]  # each field that it writes; None if not one value


class Nat:
    def __init__(self) -> None:
        self._translations: list[_Translation] = []
        self._after = cache(_after)

    @property
    def translated(self) -> Condition:
        return either(*(each.condition for each in self._translations))

    def add(self, condition: Condition, target: Clause) -> None:
        address, port = "any", target.value("--to-ports") or target.value("--to-port")
        if target.name == "DNAT":
            found = _ENDPOINT.fullmatch(_destination(target))
            assert found
            address, port = found[1] or found[2] or found[3], found[4]
        values: dict[str, int | None] = {}
        if address:
            values["dst"] = None
            with suppress(ValueError):
                values["dst"] = parse_address(address)[1]
        if port:
            values["dport"] = int(port) if port.isdecimal() else None
        self._translations.append(_Translation(condition, tuple(values.items())))

    def as_arrived(self, condition: Condition, span: Span) -> Condition:
        cases = [
            (each.condition, after)
            for each in self._translations
            if (after := self._after(condition, each.values, span)) != condition
        ]
        untouched = negated(either(*(translated for translated, _ in cases)))
        return either(*(both(*case) for case in cases), both(condition, untouched))


def stays_local(target: Clause) -> bool:
    """Any other address is taken to be another host's."""
    return target.name == "REDIRECT" or _destination(target).startswith(("127.", "[::1]", "::1"))


def spares(condition: Condition) -> bool:
    """Whether it tests only what a packet keeps on its way through NAT to FORWARD."""
    return all(
        (isinstance(test, c.In) and test.field.attribute in ("src", "proto"))
        or (isinstance(test, c.InDynamic) and test.address == "src")
        for test in c.walk(condition)
        if not c.children(test) and test != TRUE
    )


def may_change_source(rule: SavedRule) -> bool:
    is_mapped = rule.target.name == "NETMAP" and rule.chain not in ("PREROUTING", "OUTPUT")
    return is_mapped or rule.target.name in ("MASQUERADE", "SNAT")


def _destination(target: Clause) -> str:
    return target.value("--to-destination") or target.value("--to")


def _after(
    condition: Condition, values: tuple[tuple[str, int | None], ...], span: Span
) -> Condition:
    written = dict(values)

    def change(test: Condition, _: bool) -> Condition:
        name = test.field.attribute if isinstance(test, c.In) else ""
        if isinstance(test, c.InDynamic):
            name = test.address
        elif isinstance(test, Over):
            name = next((key.field for key in test.meter.keys if key.field in written), "")
        if name not in written:
            return test
        if isinstance(test, c.In) and test.field.attribute and (value := written[name]) is not None:
            return TRUE if value in test.values else FALSE
        return unseen(Difference(span, "it tests what NAT writes, and XDP comes before NAT"))

    return replaced(condition, change)
