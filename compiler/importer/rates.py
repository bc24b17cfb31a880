"""`-m limit`, `-m hashlimit` and the hit counts of `-m recent`, as meters."""

import re
from collections import defaultdict

from xdpp.common.diagnostics import Span
from xdpp.compiler.importer.headers import Context, number
from xdpp.compiler.importer.terms import (
    Difference,
    Over,
    both,
    either,
    hidden_field,
    negated,
    unseen,
)
from xdpp.model.conditions import WITH_PORTS, Condition
from xdpp.model.policy import DEFAULT_TRACK, Key, RateMeter
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges
from xdpp.model.units import PERIODS, SECOND
from xdpp.rulesets.saved import Clause, Ruleset

SHARED = "in iptables, other packets or rules use up this limit too"
HASHLIMIT_OPTIONS = " hashlimit-".join(
    (
        *("hashlimit", "upto", "above", "burst", "mode", "name", "srcmask", "dstmask"),
        *("htable-size", "htable-max", "htable-expire", "htable-gcinterval"),
    )
)
_UNITS = ("second", "minute", "hour", "day")
_BYTES = {"b": 1, "kb": 2**10, "mb": 2**20}
_KEYS = {"srcip": "src", "dstip": "dst", "srcport": "sport", "dstport": "dport"}
_USUAL_BURST, _LONGEST_PACKET, _FASTEST = "5", 65575, 10**9
_RATES = ("--hashlimit-upto", "--hashlimit-above", "--hashlimit")


def address_key(field: str, family: Family, length: int) -> Key:
    return Key(field, length) if family is Family.IPV4 else Key(field, ipv6_length=length)


def limit_test(clause: Clause, context: Context) -> Condition:
    amount, period = _rate(clause.value("--limit", "3/hour"), 10**4)
    burst = _count(clause.value("--limit-burst", _USUAL_BURST))
    meter = RateMeter(amount, period, burst, False, (), DEFAULT_TRACK)
    return negated(_over(meter, (context.span, clause), context.span))


def hashlimits_by_name(ruleset: Ruleset) -> dict[str, list[object]]:
    """The settings of each match. Those of one name share the first one's table."""
    found: dict[str, list[object]] = defaultdict(list)
    for each in (clause for rule in ruleset.rules() for clause in rule.matches):
        settings = {("rate" if e.name in _RATES else e.name, e.values) for e in each.options}
        found[each.value("--hashlimit-name")] += [settings] * (each.name == "hashlimit")
    return found


def hashlimit_test(
    clause: Clause, context: Context, by_name: dict[str, list[object]]
) -> Condition | None:
    if not (rate := clause.find(*_RATES)):
        raise ValueError("it has no rate")
    first, *others = by_name[clause.value("--hashlimit-name")]
    if any(each != first for each in others):
        return None
    span, keys, differences = context.span, _keys(clause, context.family), []
    if others:
        differences.append(Difference(span, SHARED))
    if (size := _size(rate.value.removesuffix("/s"))) is not None:
        burst = size + (_size(clause.value("--hashlimit-burst", "0b")) or 0)
        meter = RateMeter(size, SECOND, max(burst, _LONGEST_PACKET), True, keys, DEFAULT_TRACK)
        differences.append(
            Difference(span, "hashlimit rounds byte rates and bursts in its own way")
        )
    else:
        amount, period = _rate(rate.value, 10**6)
        burst = _count(clause.value("--hashlimit-burst", _USUAL_BURST))
        meter = RateMeter(amount, period, burst, False, keys, DEFAULT_TRACK)
        expiry = number(clause.value("--hashlimit-htable-expire", "0")) * 10**6 or period
        if burst * period > expiry * amount:
            cause = "hashlimit forgets a key that pauses, which refills its burst sooner than xdpp"
            hint = "raise the rate if clients send whole bursts with short pauses"
            differences.append(Difference(span, cause, hint, is_note=True))
    over: Condition = _over(meter, clause.value("--hashlimit-name"), span, *differences)
    if not all(key.is_address for key in keys):
        portless = unseen(Difference(span, "xdpp counts by port only for TCP and UDP"))
        over = either(both(WITH_PORTS, over), both(negated(WITH_PORTS), portless))
    return negated(over, (rate.name == "--hashlimit-above") == rate.is_negated)


def window_test(allowed: int, seconds: int, key: Key, span: Span) -> Condition:
    """A bucket of this size and rate is empty only if the window is full."""
    periods = sorted(PERIODS.values())
    period = next((e for e in periods if allowed * e % (seconds * SECOND) == 0), periods[-1])
    amount = -(-allowed * period // (seconds * SECOND))
    meter = RateMeter(amount, period, allowed, False, (key,), DEFAULT_TRACK)
    cause = "`--hitcount` shuts out a source that keeps trying, and a meter lets its rate through"
    return _over(meter, span, span, Difference(span, cause, says_effect=True))


def _over(meter: RateMeter, bucket: object, span: Span, *differences: Difference) -> Over:
    why = Difference(span, "this limit cannot be the one meter of a rule that drops the excess")
    subject, values = hidden_field("over"), Ranges.of(1)
    return Over(
        subject, values, why=why, varies=True, meter=meter, bucket=bucket, differences=differences
    )


def _rate(text: str, ticks: int) -> tuple[int, int]:
    """iptables keeps the interval between packets, in whole ticks of so many a second."""
    amount, _, written = text.lower().partition("/")
    if not (unit := next((each for each in _UNITS if each.startswith(written)), None)):
        raise ValueError("a rate is by second, minute, hour or day")
    period = PERIODS[unit[0]]
    ticks *= period // SECOND
    return ticks // max(ticks // _count(amount), 1), period


def _count(text: str) -> int:
    if not (value := number(text, _FASTEST)):
        raise ValueError("a rate or burst cannot be zero")
    return value


def _size(text: str) -> int | None:
    found = re.fullmatch(r"(\d{1,9})([km]?b)", text.lower())
    return int(found[1]) * _BYTES[found[2]] if found else None


def _keys(clause: Clause, family: Family) -> tuple[Key, ...]:
    modes = set(filter(None, clause.value("--hashlimit-mode").split(",")))
    if not modes <= _KEYS.keys():
        raise ValueError(f"the modes are {', '.join(_KEYS)}")
    keys = []
    for field in (field for mode, field in _KEYS.items() if mode in modes):
        length = number(clause.value(f"--hashlimit-{field}mask", str(family.bits)), family.bits)
        keys.append(address_key(field, family, length) if Key(field).is_address else Key(field))
    return tuple(keys)
