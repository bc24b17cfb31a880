"""Reads single values: numbers, durations, strings, bytes, addresses and flags."""

import os
import re

from xdpp.common.diagnostics import Code, Reporter, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front.syntax import Data, Word
from xdpp.compiler.front.thousands import separator_hint
from xdpp.model.fields import Field
from xdpp.model.names import TCP_FLAGS
from xdpp.model.prefix import AddressError, AddressRange, parse_range
from xdpp.model.units import DURATIONS, LONGEST_DURATION, parse_time

_NUMBER = re.compile(r"0x0*([0-9a-f]{1,20})|0*([0-9]{1,20})")
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)")
_ESCAPES = {b"\\": b"\\", b'"': b'"', b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_SERVICES = {"ssh": 22, "smtp": 25, "dns": 53, "domain": 53, "http": 80, "ntp": 123, "https": 443}


def number_of(word: Word, what: str, lowest: int, highest: int) -> int:
    match = _NUMBER.fullmatch(word.keyword)
    value = None if match is None else int(match[1], 16) if match[1] else int(match[2])
    if value is None or not lowest <= value <= highest:
        hint = f"write a whole number from {lowest} to {highest}"
        raise error(Code.BAD_NUMBER, f"`{word.text}` is not valid for {what}", word.span, hint)
    return value


def value_of(word: Word, field: Field) -> int:
    """A number, or a name that the field gives a meaning."""
    if word.is_address:
        message = f"`{field.name}` is a number, and `{word.text}` looks like an address"
        hint = separator_hint(word) or "addresses go with `src` and `dst`"
        raise error(Code.BAD_COMPARISON, message, word.span, hint)
    if not word.is_name:
        return number_of(
            word, f"`{field.name}`" if field.attribute else field.name, 0, field.maximum
        )
    if word.keyword in field.value_names:
        return field.value_names[word.keyword]
    hint = did_you_mean(word.text, field.value_names, "write a number")
    if word.keyword in _SERVICES and field.name.endswith("port"):
        hint = f"ports have no names; write {_SERVICES[word.keyword]}"
    raise error(
        Code.UNKNOWN_NAME, f"`{word.text}` is not a value of `{field.name}`", word.span, hint
    )


def span_of(item: Word, field: Field) -> tuple[int, int]:
    """A value, or `FIRST-LAST`."""
    if item.is_name or item.is_address or "-" not in item.text:
        return (value_of(item, field),) * 2
    first, last = (value_of(Word(text, item.span), field) for text in item.text.split("-"))
    if first > last:
        message = f"the range `{item.text}` runs backwards"
        raise error(Code.BAD_NUMBER, message, item.span, f"write {last}-{first}")
    return first, last


def addresses_of(item: Word, reporter: Reporter) -> AddressRange:
    if not item.is_address:
        hint = "write an address, a prefix or a range; host names are never resolved"
        raise error(Code.BAD_ADDRESS, f"`{item.text}` is not an address", item.span, hint)
    try:
        found, was_masked = parse_range(item.text)
    except AddressError as failure:
        raise error(Code.BAD_ADDRESS, str(failure), item.span, failure.hint) from None
    if was_masked:
        prefix = next(found.prefixes())
        reporter.warn(
            Code.HOST_BITS,
            f"`{item.text}` has host bits set, and is read as {prefix}",
            item.span,
            f"write {prefix} for the network, or {item.text.partition('/')[0]} for the one host",
        )
    return found


def duration_of(word: Word, *, may_be_zero: bool = False) -> int:
    duration = parse_time(word.text)
    if duration is None:
        hint = "write a whole number and a unit: 500ms, 10s, 5m, 2h or 1d"
    elif duration > LONGEST_DURATION:
        hint = f"the longest is {LONGEST_DURATION // DURATIONS['d']}d"
    elif duration == 0 and not may_be_zero:
        hint = "write 1ms or more"
    else:
        return duration
    raise error(Code.BAD_DURATION, f"`{word.text}` is not a valid duration", word.span, hint)


def flags_of(words: tuple[Word, ...]) -> int:
    if [word.keyword for word in words] == ["none"]:
        return 0
    flags = 0
    for word in words:
        if word.keyword not in TCP_FLAGS:
            hint = did_you_mean(word.text, TCP_FLAGS, f"the flags are {', '.join(TCP_FLAGS)}")
            raise error(Code.UNKNOWN_NAME, f"`{word.text}` is not a TCP flag", word.span, hint)
        flags |= TCP_FLAGS[word.keyword]
    return flags


def bytes_of(string: Word) -> bytes:
    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 3:
            return bytes.fromhex(match[1][1:].decode())
        if match[1] in _ESCAPES:
            return _ESCAPES[match[1]]
        raise error(
            Code.BAD_STRING,
            f"unknown escape `{match[0].decode(errors='replace')}`",
            string.span,
            r"the escapes are \\, \", \n, \r, \t and \xHH; in a path, write /",
        )

    return _ESCAPE.sub(unescape, string.text[1:-1].encode(errors="surrogateescape"))


def text_of(string: Word) -> str:
    return bytes_of(string).decode(errors="replace")


def path_of(string: Word) -> str:
    """Relative to the file that names it."""
    written = bytes_of(string)
    if not written or b"\0" in written:
        raise error(Code.BAD_STRING, "this is not a path", string.span, "name a file")
    return os.path.join(os.path.dirname(string.span.path), os.fsdecode(written))


def data_of(data: Data) -> bytes:
    if not data.is_hex:
        return bytes_of(data.string)
    try:
        return bytes.fromhex(text_of(data.string))
    except ValueError:
        hint = 'write pairs of hex digits, as in hex "ff 00"'
        raise error(Code.BAD_PAYLOAD, "this is not hex", data.string.span, hint) from None
