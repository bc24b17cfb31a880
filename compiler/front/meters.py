"""Checks meters."""

import re

from xdpp.common.diagnostics import Code, PolicyError, Reporter, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front import syntax
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.values import duration_of, number_of
from xdpp.model.packet import max_length
from xdpp.model.policy import DEFAULT_TRACK, Key, Meter, RateMeter, ScanMeter
from xdpp.model.prefix import Family
from xdpp.model.units import PERIODS, SECOND, SIZES, parse_quantity

KEYS = ("src", "dst", "sport", "dport")
_MOST_TRACKED = 2**24
_SMALL_PACKET = 576  # every IP host must take one this long
_LARGEST_AMOUNT = 10**17
_FASTEST = {False: (10**9, "1000000000/s"), True: (10**12, "8000gbit/s")}  # by counts_bytes


def check_meter(written: syntax.Meter, reporter: Reporter) -> Meter:
    keys = _keys(written.keys)
    track = DEFAULT_TRACK
    if written.track:
        track = number_of(written.track, "`track`", 1, _MOST_TRACKED)
    if written.period:
        rate = _rate(written, written.period, keys, track)
        if written.burst and rate.counts_bytes and rate.burst < _SMALL_PACKET:
            message = f"any packet longer than this burst of {rate.burst} bytes is always over"
            reporter.warn(Code.TINY_BURST, message, written.burst.span, "write `2kbyte` or more")
        return rate
    assert written.window is not None
    if [key.field for key in keys] != ["src"]:
        hint = f"write `{written.amount.text} ports in {written.window.text} per src`"
        raise error(Code.BAD_METER, "a scan meter counts by source alone", written.span, hint)
    threshold = number_of(written.amount, "a count of ports", 1, 255)
    return ScanMeter(threshold, duration_of(written.window), keys, track)


def _rate(written: syntax.Meter, unit: Word, keys: tuple[Key, ...], track: int) -> RateMeter:
    if unit.keyword not in PERIODS:
        near = unit.keyword[0] if unit.keyword[0] in PERIODS and unit.keyword != "ms" else None
        hint = f"write `/{near}`" if near else "write `/s`, `/m`, `/h` or `/d`"
        raise _bad(unit, f"`/{unit.text}` is not a period", hint)
    period = PERIODS[unit.keyword]
    amount, counts_bytes = _amount(written.amount)
    if amount == 0:
        hint = "write 1 or more; to drop everything, leave the meter out"
        raise _bad(written.amount, "a rate cannot be zero", hint)
    fastest, fastest_text = _FASTEST[counts_bytes]
    if amount * SECOND > fastest * period:
        raise _bad(written.amount, "this rate is too high to meter", f"the most is {fastest_text}")
    burst = max(amount, max_length(Family.IPV6)) if counts_bytes else amount
    if written.burst:
        burst, burst_counts_bytes = _amount(written.burst)
        example = "`burst 2mbyte`" if counts_bytes else "`burst 200`"
        if burst == 0:
            hint = f"write 1 or more, such as {example}, or leave `burst` out"
            raise _bad(written.burst, "a burst cannot be zero", hint)
        if burst_counts_bytes != counts_bytes:
            kind = "a size" if counts_bytes else "a number of packets"
            raise _bad(written.burst, f"this rate's burst must be {kind}", f"write {example}")
    return RateMeter(amount, period, burst, counts_bytes, keys, track)


def _amount(word: Word) -> tuple[int, bool]:
    """The amount, and whether it is in bytes."""
    if re.fullmatch(r"[0-9]+|0x[0-9a-f]+", word.keyword):
        return number_of(word, "a number of packets", 0, _LARGEST_AMOUNT), False
    size = parse_quantity(word.text, SIZES)
    if size is None or size > _LARGEST_AMOUNT:
        hint = "write a whole number of packets (`100`), or a size (`100mbit`) in "
        raise _bad(word, f"`{word.text}` is not a valid amount", hint + ", ".join(SIZES))
    return size, True


def _keys(written: tuple[syntax.MeterKey, ...]) -> tuple[Key, ...]:
    keys: dict[str, Key] = {}
    for each in written:
        name = each.name.keyword
        if name not in KEYS:
            hint = did_you_mean(name, KEYS, "the keys are " + ", ".join(KEYS))
            raise _bad(each.name, f"a meter cannot count by `{each.name.text}`", hint)
        if name in keys:
            raise _bad(each.name, f"the key `{name}` is named twice", "keep one")
        if each.lengths and not Key(name).is_address:
            raise _bad(each.lengths[0], "a port has no prefix length", f"write `per {name}`")
        lengths = (
            number_of(word, f"an IPv{family} prefix length, as in `src/24/48`", 0, family.bits)
            for word, family in zip(each.lengths, Family, strict=False)
        )
        keys[name] = Key(name, *lengths)
    return tuple(keys[name] for name in KEYS if name in keys)


def _bad(word: Word, message: str, hint: str) -> PolicyError:
    return error(Code.BAD_METER, message, word.span, hint)
