"""Interfaces and kinds of address, which a rule can name and a packet does not show."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from xdpp.common.diagnostics import Span
from xdpp.compiler.importer.terms import (
    BEHIND,
    Difference,
    Unseen,
    both,
    either,
    hidden_field,
    negated,
    unseen,
)
from xdpp.model import conditions as c, fields
from xdpp.model.conditions import FALSE, TRUE, Condition
from xdpp.model.prefix import Family, parse_range
from xdpp.model.ranges import Ranges
from xdpp.rulesets.saved import Ruleset, SavedRule
from xdpp.rulesets.words import Option

_MULTICAST = {Family.IPV4: "224.0.0.0/4", Family.IPV6: "ff00::/8"}
_ANOTHER = "\0"


class Choice:
    """One of several things, and XDP cannot tell which."""

    def __init__(self, things: Sequence[str]) -> None:
        self._things, self._field = things, hidden_field("choice", len(things))

    def test(self, holds: Callable[[str], bool], why: Difference) -> Condition:
        chosen = [number for number, thing in enumerate(self._things) if holds(thing)]
        if len(chosen) in (0, len(self._things)):
            return TRUE if chosen else FALSE
        return Unseen(self._field, Ranges.of(*chosen), why=why)


class Interfaces:
    def __init__(self, ruleset: Ruleset, devices: Sequence[str]) -> None:
        ways_in, ways_out = (_named(ruleset, option) for option in ("-i", "-o"))
        if devices:  # XDP also sees the frames of their VLANs
            vlan = "|".join(["vlan.*", *(rf"{re.escape(device)}\..*" for device in devices)])
            ways_in = [*devices, *(name for name in ways_in if re.fullmatch(vlan, name))]
        self._devices, self._in, self._out = devices, Choice(ways_in), Choice(ways_out)

    def test(self, option: Option, span: Span, *, is_routed: bool) -> Condition:
        pattern, holds = option.value, partial(_fits, option.value)
        if option.name == "-o":
            why = Difference(span, "XDP comes before routing, and cannot test `-o`")
            test = self._out.test(holds, why) if is_routed else negated(FALSE, pattern == "+")
        elif self._devices:
            cause = (
                "one policy sees the packets of several interfaces or VLANs, and `-i` parts them"
            )
            test = self._in.test(holds, Difference(span, cause, f"import for each, or {BEHIND}"))
        else:
            cause = f"it is not known whether packets arrive on `{pattern}`"
            test = self._in.test(holds, Difference(span, cause, "name the interface with `--dev`"))
        return negated(test, option.is_negated)


class AddressTypes:
    """`--dst-type`, for packets that are on their way to this host or through it."""

    def __init__(self, family: Family, *, is_local: bool, is_routed: bool) -> None:
        local = ["LOCAL", "BROADCAST"][: 1 + (family is Family.IPV4)]
        self._choice = Choice(local if is_local else ["UNICAST", *local * (not is_routed)])
        item, self._family = parse_range(_MULTICAST[family])[0], family
        field = fields.ADDRESS_FIELDS["dst"][family]
        self._multicast = c.In(field, Ranges.span(item.first, item.last))

    def test(self, option: Option, span: Span) -> Condition:
        types = option.value.upper().split(",")
        why = Difference(span, "XDP cannot tell this host's addresses from others, or broadcasts")
        if self._family is Family.IPV6:  # there a local address is unicast, and a list means "and"
            if types not in (["LOCAL"], ["UNICAST"], ["MULTICAST"]):
                return unseen(why)
            types += ["LOCAL"] * ("UNICAST" in types)
        named = self._choice.test(types.__contains__, why)
        if "MULTICAST" in types:
            return negated(either(named, self._multicast), option.is_negated)
        return negated(both(named, negated(self._multicast)), option.is_negated)


def _named(ruleset: Ruleset, option: str) -> list[str]:
    """One of each kind that the rules tell apart. No packet from outside uses `lo`."""
    written = (found.value for rule in ruleset.rules() if (found := rule.find(option)))
    names = (re.sub(r"\+$", _ANOTHER, name) for name in written if name != "lo")
    return list(dict.fromkeys([*names, _ANOTHER]))


def other_interfaces(rules: Iterable[SavedRule], devices: Sequence[str]) -> list[str]:
    """Those that the rules let something in by, if they are known not to be the policy's."""
    options = (rule.find("-i") for rule in rules if rule.target.name not in ("DROP", "REJECT"))
    names = dict.fromkeys(each.value for each in options if each and not each.is_negated)
    others = (name for name in names if name != "lo" and not any(_fits(name, e) for e in devices))
    return list(others) if devices else []


def _fits(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("+") else name == pattern
