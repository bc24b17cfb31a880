"""`-m string`, which searches from the IP header on, as tests of the payload."""

import re

from xdpp.compiler.importer.headers import Context, number
from xdpp.compiler.importer.terms import Difference, both, either, negated, unseen
from xdpp.model import conditions as c, fields
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition
from xdpp.model.names import TCP, UDP
from xdpp.model.packet import PAYLOAD_REACH, USUAL_REACH, Fragment, header_length
from xdpp.model.ranges import Ranges
from xdpp.rulesets.saved import Clause

_MOST_OFFSETS = 16
_TCP_OPTIONS = 40
_PROTOCOLS = {TCP: WORDS["tcp"], UDP: WORDS["udp"]}
_BEYOND_A_SEARCH = either(
    negated(c.WITH_PORTS),
    WORDS["fragment"],
    c.In(fields.PAYLOAD_LENGTH, Ranges.span(PAYLOAD_REACH + 1, fields.PAYLOAD_LENGTH.maximum)),
)


def string_test(clause: Clause, context: Context) -> Condition:
    option = clause.find("--string", "--hex-string")
    if not option or not option.value:
        raise ValueError("it has no text to search for")
    text = option.value.encode() if option.name == "--string" else _hex_string(option.value)
    nocase = bool(clause.find("--icase"))
    start, stop = number(clause.value("--from", "0")), number(clause.value("--to", "65535"))
    protocols = [context.protocol] if context.protocol else list(_PROTOCOLS)
    headers = {
        protocol: header_length(context.family, protocol, Fragment.WHOLE, has_mss=False)
        for protocol in protocols
        if protocol in _PROTOCOLS
    }
    tests = {
        protocol: _surely(text, nocase, start - size, stop - size, is_tcp=protocol == TCP)
        for protocol, size in headers.items()
    }
    surely = either(*(both(_PROTOCOLS[protocol], test) for protocol, test in tests.items()))
    if len(set(tests.values())) == 1:
        surely = next(iter(tests.values()))
    maybe: Condition = TRUE
    # Other bytes may be meant to match a header.
    if re.fullmatch(rb"[ -~]{4,}", text) or start >= max(headers.values(), default=0):
        maybe = either(_search(text, nocase, PAYLOAD_REACH), _BEYOND_A_SEARCH)
    cause = "`-m string` searches the whole packet, and xdpp 1,500 bytes of a TCP or UDP payload"
    if surely == FALSE:
        cause = "xdpp cannot search just where this `-m string` does"
    return negated(unseen(Difference(context.span, cause), surely, maybe), option.is_negated)


def _surely(text: bytes, nocase: bool, start: int, stop: int, *, is_tcp: bool) -> Condition:
    """`start` and `stop` count from the payload of a packet with no options."""
    if start <= 0:
        return _search(text, nocase, min(stop - _TCP_OPTIONS * is_tcp, PAYLOAD_REACH))
    offsets = range(start, min(stop - _TCP_OPTIONS * is_tcp, USUAL_REACH) - len(text) + 1)
    if len(offsets) > _MOST_OFFSETS:
        return FALSE
    return either(*(c.Payload(offset, text, b"\xff" * len(text)) for offset in offsets))


def _search(text: bytes, nocase: bool, within: int) -> Condition:
    fits = 0 < len(text) <= within
    return c.Contains(text.lower() if nocase else text, nocase, within) if fits else FALSE


def _hex_string(text: str) -> bytes:
    """As in `www|09|netfilter`."""
    parts = re.findall(r"\|([^|]*)\|?|\\?(.)", text, re.S)
    return b"".join(
        char.encode() or bytes.fromhex("".join(digits.split())) for digits, char in parts
    )
