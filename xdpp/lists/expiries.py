"""Reads the expiries that `xdpp set list` prints beside its entries, as text or as JSON."""

import re
from contextlib import suppress
from typing import BinaryIO

from xdpp.lists.text import read_text
from xdpp.model.prefix import AddressError, Prefix, parse_range
from xdpp.model.units import LONGEST_DURATION, SECOND

Expiries = dict[Prefix, int | None]  # in nanoseconds from now
_ITEM, _SECONDS = rb"([0-9a-fA-F:./]{2,50})", rb"(\d{1,20}(?:\.\d+)?)"
_FORMS = (
    re.compile(_ITEM + rb"[ \t]*# expires in " + _SECONDS + rb"s\b"),
    re.compile(rb'{(?=[^{}]*"prefix":\s*"' + _ITEM + rb'")[^{}]*"expires_in":\s*' + _SECONDS),
)


def read_expiries(stream: BinaryIO) -> dict[Prefix, int]:
    """The list has been read once, so it is known to be text."""
    text, found = b"".join(read_text(stream)), dict[Prefix, int]()
    for form in _FORMS if b"expires" in text else ():
        for item, seconds in form.findall(text):
            with suppress(AddressError):
                prefix = next(parse_range(item.decode())[0].prefixes())
                left = min(round(float(seconds) * SECOND), LONGEST_DURATION)
                found[prefix] = max(left, found.get(prefix, 0))
    return found
