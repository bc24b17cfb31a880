"""The matches that test a packet's headers. A value that cannot be read raises ValueError."""

import re
import socket
from collections.abc import Callable
from typing import NamedTuple

from xdpp.common.diagnostics import Span
from xdpp.compiler.importer.terms import Difference, both, either, negated, unseen, within
from xdpp.model import conditions as c, fields, names
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition
from xdpp.model.fields import Field
from xdpp.model.packet import icmp_protocol
from xdpp.model.prefix import AddressRange, Family, parse_address, parse_range
from xdpp.model.ranges import Ranges
from xdpp.rulesets.words import Option

_FLAGS = names.TCP_FLAGS | {"all": names.CLASSIC_FLAGS, "none": 0}
_ICMP_ALIASES = {
    Family.IPV4: {"ping": "8", "pong": "0", "ttl-exceeded": "11", "any": "255"},
    Family.IPV6: {"ping": "128", "pong": "129", "ttl-exceeded": "3"},
}
_ICMP_CODES = {  # by type, from code 0 on
    Family.IPV4: {
        3: "network-unreachable host-unreachable protocol-unreachable port-unreachable "
        "fragmentation-needed source-route-failed network-unknown host-unknown - "
        "network-prohibited host-prohibited tos-network-unreachable tos-host-unreachable "
        "communication-prohibited host-precedence-violation precedence-cutoff",
        5: "network-redirect host-redirect tos-network-redirect tos-host-redirect",
        11: "ttl-zero-during-transit ttl-zero-during-reassembly",
        12: "ip-header-bad required-option-missing",
    },
    Family.IPV6: {
        1: "no-route communication-prohibited beyond-scope address-unreachable port-unreachable "
        "failed-policy reject-route",
        3: "ttl-zero-during-transit ttl-zero-during-reassembly",
        4: "bad-header unknown-header-type unknown-option",
    },
}
# Needed to negate a test of flags, which never matches a later fragment.
_HAS_FLAGS = negated(WORDS["fragment later"])


class Context(NamedTuple):
    """What an option's meaning depends on."""

    span: Span
    family: Family
    protocol: int | None  # the rule's, unless negated
    hops: int  # that the kernel has taken off the TTL


def number(text: str, most: int = 2**32) -> int:
    if not re.fullmatch(r"(?i)0x[0-9a-f]{1,16}|[0-9]{1,20}", text):
        raise ValueError(f"`{text}` is not a number" if text else "a number is missing")
    value = int(text, 16) if text.lower().startswith("0x") else int(text)
    if not 0 <= value <= most:
        raise ValueError(f"{text} is not from 0 to {most}")
    return value


def protocol_number(text: str) -> int:
    """0 is any. To iptables, as to /etc/protocols, IP in IP is `ipencap`."""
    try:
        known = (names.PROTOCOLS | {"all": 0, "ipip": 94}).get(text.lower())
        if known is not None:
            return known
        return number(text, 255) if text.isdigit() else socket.getprotobyname(text)
    except OSError:
        raise ValueError("there is no such protocol") from None


def address_range(text: str, family: Family) -> AddressRange | None:
    """None for a mask with holes."""
    address, _, mask = text.partition("/")
    if mask and not mask.isdigit():
        holes = 2**family.bits - 1 - parse_address(mask)[1]
        if holes & holes + 1:
            return None
        text = f"{address}/{family.bits - holes.bit_length()}"
    found = parse_range(text)[0]
    if found.family is not family:
        raise ValueError(f"it is an IPv{found.family} address, and these are IPv{family} rules")
    return found


def icmp_test(text: str, family: Family) -> Condition:
    is_ipv4 = family is Family.IPV4
    kind = fields.ICMP_TYPE if is_ipv4 else fields.ICMP6_TYPE
    code = fields.ICMP_CODE if is_ipv4 else fields.ICMP6_CODE
    aliases = _ICMP_ALIASES[family] | {
        name: f"{of}/{number}"
        for of, listed in _ICMP_CODES[family].items()
        for number, name in enumerate(listed.split())
    }
    written, *codes = aliases.get(text.lower(), text.lower()).split("/", 1)
    value = kind.value_names[written] if written in kind.value_names else number(written, 255)
    if is_ipv4 and value == 255:
        return _HAS_FLAGS
    return both(c.In(kind, Ranges.of(value)), *(_equal(code, number(e, 255)) for e in codes))


def port_ranges(text: str, separator: str = ":", *, may_run_backwards: bool = False) -> Ranges:
    spans = [_span(each, _port, 65535, separator) for each in text.split(",")]
    forwards = [(first, last) for first, last in spans if first <= last]
    if forwards != spans and not may_run_backwards:
        raise ValueError("the range runs backwards")
    return Ranges.from_spans(forwards)


def _port(text: str) -> int:
    try:
        return number(text, 65535) if text[0].isdigit() else socket.getservbyname(text)
    except OSError:
        raise ValueError(f"there is no port named {text}") from None


def _span(text: str, read: Callable[[str], int], most: int, sign: str = ":") -> tuple[int, int]:
    low, is_range, high = text.partition(sign)
    if not text:
        raise ValueError("a number is missing")
    first = read(low) if low else 0
    last = (read(high) if high else most) if is_range else first
    return first, last


def _equal(field: Field, value: int) -> Condition:
    return c.In(field, Ranges.of(value))


def _among(field: Field, values: Ranges, option: Option) -> Condition:
    """Negated or not, it is false for a packet that lacks the field."""
    return within(field, field.domain - values if option.is_negated else field.domain & values)


def _addresses(option: Option, context: Context) -> Condition | None:
    low, is_range, high = option.value.partition("-")
    if is_range and "range" in option.name and parse_address(low) > parse_address(high):
        return negated(FALSE, option.is_negated)  # iptables takes it, with a warning
    found = [address_range(each, context.family) for each in option.value.split(",")]
    if None in found:
        return None
    field = fields.ADDRESS_FIELDS["src" if option.name.strip("-")[0] == "s" else "dst"]
    values = Ranges.from_spans((each.first, each.last) for each in found if each)
    test = TRUE if values == field[context.family].domain else c.In(field[context.family], values)
    return negated(test, option.is_negated)


def _protocol(option: Option, context: Context) -> Condition:
    protocol = protocol_number(option.value)
    return negated(_equal(fields.PROTO, protocol) if protocol else TRUE, option.is_negated)


def _ports(option: Option, context: Context) -> Condition | None:
    # The udp match alone takes a range that runs backwards, and finds no port in it.
    is_lax = context.protocol == names.UDP and option.name in ("--sport", "--dport")
    values = port_ranges(option.value, may_run_backwards=is_lax)
    if context.protocol is None:
        raise ValueError("it needs `-p tcp` or `-p udp`")
    if context.protocol not in fields.DPORT.protocols:
        return None
    ends = {"s": [fields.SPORT], "d": [fields.DPORT], "p": [fields.SPORT, fields.DPORT]}
    join = both if option.is_negated else either
    return join(*(_among(field, values, option) for field in ends[option.name[2]]))


def _tcp_flags(option: Option, context: Context) -> Condition:
    written = ("SYN,RST,ACK,FIN", "SYN") if option.name == "--syn" else option.values
    flags = [set(each.lower().split(",")) for each in written]
    if len(flags) != 2 or not flags[0] | flags[1] <= _FLAGS.keys():
        raise ValueError("it takes two lists of TCP flags")
    mask, wanted = (sum(bit for bit in names.TCP_FLAGS.values() if _has(e, bit)) for e in flags)
    test: Condition = c.In(fields.TCP_FLAGS, c.flag_values(mask, wanted))
    if wanted & ~mask:
        test = FALSE
    elif mask != names.CLASSIC_FLAGS and test != WORDS["syn"]:
        clear = (bit for bit in names.TCP_FLAGS.values() if bit & mask & ~wanted)
        test = both(all_set(wanted) if wanted else _HAS_FLAGS, *map(negated, map(all_set, clear)))
    return both(negated(test), _HAS_FLAGS) if option.is_negated else test


def _has(flags: set[str], bit: int) -> bool:
    return any(_FLAGS[name] & bit for name in flags)


def all_set(flags: int) -> Condition:
    return c.In(fields.TCP_FLAGS, c.flag_values(flags, flags))


def _icmp(option: Option, context: Context) -> Condition:
    if context.protocol != icmp_protocol(context.family):
        raise ValueError(f"it needs the ICMP of IPv{context.family} after `-p`")
    test = icmp_test(option.value, context.family)
    return both(negated(test), _HAS_FLAGS) if option.is_negated else test


def _ttl(option: Option, context: Context) -> Condition:
    value = number(option.value, 255) + context.hops
    low, high = {"lt": (0, value - 1), "gt": (value + 1, 255)}.get(option.name[-2:], (value, value))
    return _among(fields.TTL, Ranges.span(low, high), option)


def _length(option: Option, context: Context) -> Condition:
    low, high = _span(option.value, lambda text: number(text, 65535), 65535)
    high = fields.LENGTH.maximum if high == 65535 else high  # only jumbograms are longer
    return _among(fields.LENGTH, Ranges.span(low, high), option)


def _dscp(option: Option, context: Context) -> Condition | None:
    text = option.value.lower()
    if option.name == "--tos":
        value, _, mask = text.partition("/")
        if not value[:1].isdigit() or not mask or number(mask) & 3:
            return None
        classes = (each for each in range(64) if each << 2 & number(mask) == number(value))
        return _among(fields.DSCP, Ranges.of(*classes), option)
    known = (names.DSCP_CLASSES | {"be": 0}).get(text)
    return _among(fields.DSCP, Ranges.of(number(text, 63) if known is None else known), option)


def _mss(option: Option, context: Context) -> Condition:
    values = Ranges.span(*_span(option.value, lambda text: number(text, 65535), 65535))
    return negated(within(fields.TCP_MSS, values), option.is_negated)


def _fragment(option: Option, context: Context) -> Condition:
    return negated(WORDS["fragment later"], option.is_negated)


def of_whole_datagram(test: c.In, span: Span) -> Condition:
    """A test of `length` after reassembly. A datagram is at least as long as its first piece."""
    low = list(test.values.spans())[-1][0]
    is_open = test.values.last == fields.LENGTH.maximum
    surely = both(test, negated(WORDS["fragment"]))
    longer = within(
        fields.LENGTH, Ranges.span(low, fields.LENGTH.maximum) if is_open else Ranges.of()
    )
    shorter = within(fields.LENGTH, Ranges.span(0, test.values.last))
    cause = "iptables measures a fragmented datagram whole, and XDP sees only its pieces"
    why = Difference(span, cause, is_note=True)
    return unseen(why, either(surely, longer), either(test, both(WORDS["fragment"], shorter)))


# Each gives None for a value that xdpp cannot test.
OPTIONS: dict[str, Callable[[Option, Context], Condition | None]] = {
    **dict.fromkeys(("-s", "-d", "--src-range", "--dst-range"), _addresses),
    **dict.fromkeys(("--sport", "--dport", "--sports", "--dports", "--port", "--ports"), _ports),
    **dict.fromkeys(("--syn", "--tcp-flags"), _tcp_flags),
    **dict.fromkeys(("--icmp-type", "--icmpv6-type"), _icmp),
    **dict.fromkeys(("--ttl", "--ttl-eq", "--ttl-lt", "--ttl-gt"), _ttl),
    **dict.fromkeys(("--hl", "--hl-eq", "--hl-lt", "--hl-gt"), _ttl),
    **dict.fromkeys(("--dscp", "--dscp-class", "--tos"), _dscp),
    "-p": _protocol,
    "-f": _fragment,
    "--length": _length,
    "--mss": _mss,
}
# The modules whose options those are. Each matches everything if it has none.
MODULES = (
    *("", "tcp", "udp", "icmp", "icmp6", "icmpv6", "sctp", "dccp", "multiport", "iprange"),
    *("ttl", "hl", "dscp", "tos", "length", "tcpmss"),
)
