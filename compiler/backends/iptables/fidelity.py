"""Where iptables cannot do what a rule says, and where it does something slightly different."""

from collections.abc import Iterator
from typing import assert_never

from xdpp.artifact.meter_layout import byte_rate
from xdpp.artifact.netfilter_names import LONGEST_TIMEOUT
from xdpp.compiler.backends.iptables import meters
from xdpp.compiler.backends.iptables.searches import LONGEST_TEXT
from xdpp.compiler.backends.iptables.sets import Sets
from xdpp.model import conditions as c, fields, policy as model
from xdpp.model.prefix import Family
from xdpp.model.units import DURATIONS, SECOND

TOO_DEEP = "its condition needs more chains in a row than nf_tables allows"
REASSEMBLED = "{} turns on reassembly, which takes out a fragment header before they are counted"

_MICROSECOND, _LARGEST_BURST = 1000, 10**6
_BYTE_RATES = range(16, 2**32)


def obstacles(rule: model.Rule, family: Family) -> Iterator[str]:
    """Why the rule is unable."""
    meter, action = rule.meter, rule.action
    if isinstance(action, model.Redirect | model.Balance):
        yield "the raw table can pass or drop a packet, but cannot send it elsewhere"
    for test in c.walk(rule.condition):
        if isinstance(test, c.Reply):
            yield "the raw table comes before conntrack, and no chain sees what leaves after NAT"
        elif isinstance(test, c.In) and test.field is fields.VLAN:
            yield "the kernel takes a frame's tags off before the raw table"
        elif isinstance(test, c.Contains) and len(test.text) > LONGEST_TEXT:
            yield f"the `string` match looks for at most {LONGEST_TEXT} bytes"
    keys = [action.key] if isinstance(action, model.Remember) else []
    keys += meter.keys if isinstance(meter, model.ScanMeter) else ()
    if any(key.length(family) == 0 for key in keys):
        yield "an ipset cannot record a source as a /0"
    if not isinstance(meter, model.RateMeter):
        return
    if meter.counts_bytes:
        if byte_rate(meter) not in _BYTE_RATES:
            yield "hashlimit meters from 16 bytes to 4 GB a second"
    elif meter.amount * _MICROSECOND > meter.period or meter.amount >= 2**31:
        yield "hashlimit meters at most 1,000,000 packets a second, and 2,147,483,647 a period"
    elif meter.burst > _LARGEST_BURST:
        yield "hashlimit allows a burst of at most 1,000,000 packets"
    if meters.refill_time(meter) > DURATIONS["d"]:
        yield "hashlimit overflows if the burst takes more than a day to refill"


def differences(
    rule: model.Rule, family: Family, sets: Sets, reassembler: str | None
) -> Iterator[str]:
    """How the rule is approximate."""
    for test in c.walk(rule.condition):
        match test:
            case c.Established():
                yield (
                    "`established` is false for a SYN, and true for other TCP to a listener that "
                    "is bound to one address, and for ACKs to any listener in a SYN flood; for "
                    "UDP, the host must have sent first; it also turns on reassembly, so every "
                    "rule sees whole datagrams"
                )
            case c.In(fields.TCP_MSS):
                yield "an MSS is also found after the end of the options, or after a broken one"
            case c.In(fields.FRAGMENT) if reassembler:
                yield f"{reassembler} turns on reassembly, so no packet is seen as a fragment"
            case c.In(fields.LENGTH) if reassembler:
                yield f"{reassembler} turns on reassembly, so `length` is the whole datagram's"
            case c.In(fields.PAYLOAD_LENGTH) if reassembler:
                yield f"{reassembler} turns on reassembly, so the payload is the whole datagram's"
            case c.Contains():
                yield from _of_search(test, family)
            case c.SameAddress() | c.SamePort():
                pass  # exact
            case c.InDynamic(_, set_name) if sets.is_written(set_name):
                yield f"it reads `{set_name}`, which is filled approximately"
            case c.In() | c.InDynamic() | c.IsFamily() | c.Payload() | c.Reply():
                pass  # exact; or unable
            case c.Not() | c.And() | c.Or() | c.Shared():
                pass  # `walk` comes to what is inside
            case _:
                assert_never(test)
    if isinstance(rule.meter, model.RateMeter):
        yield from _of_rate(rule.meter, family)
    elif rule.meter:
        yield (
            "the window is in whole seconds, a port is counted again only a whole window later, "
            "and sources that find no room, or whose prefix is all zeros, are not counted"
        )
    yield from _of_action(rule.action)


def _of_search(test: c.Contains, family: Family) -> Iterator[str]:
    yield f"before Linux 6.7, the text may also be found past the first {test.within} bytes"
    if family is Family.IPV6:
        yield "after IPv6 extension headers, the search covers the whole packet"
    if test.nocase and not test.text.isascii():
        yield "`nocase` also folds the letters of Latin-1"


def _of_action(action: model.Action) -> list[str]:
    match action:
        case model.Decide() | model.Count() | model.Redirect() | model.Balance():
            return []  # exact; or unable
        case model.SynCookie():
            return ["it only passes; cookies are the kernel's own, under net.ipv4.tcp_syncookies"]
        case model.SynProxy():
            return [
                "netfilter answers the SYNs, as the first `synproxy` rule that their addresses and "
                "ports allow; and the MSS is not cut to the interface's MTU"
            ]
        case model.Steer():
            return ["it only passes, on the CPU that received the packet"]
        case model.Remember(duration=duration):
            return [
                "entries last whole seconds, a prefix of all zeros is not added, "
                "a full set forgets any entry or refuses the new one, "
                "and each family, length and duration can fill the set by itself",
                *["entries last 24 days at most"] * (duration > LONGEST_TIMEOUT * SECOND),
            ]
    assert_never(action)


def _of_rate(meter: model.RateMeter, family: Family) -> Iterator[str]:
    yield "buckets refill at each kernel tick"
    keys = meters.keys_of(meter, family)
    if not any(key.is_address for key in meter.keys):
        yield "IPv4 and IPv6 each get the whole rate"
    if len(keys) > 1:
        yield f"with {meters.MOST_KEYS:,} keys active, the packets of any new key are dropped"
    elif keys and keys[0].is_address:
        yield "addresses that find no room, or whose prefix is all zeros, are not metered"
    if meter.counts_bytes:
        yield (
            "lengths round up to 16 bytes, and the burst to whole seconds of the rate; "
            "beyond one second's worth, it refills only while the key is idle"
        )
        return
    interval = meter.period // (meter.amount * _MICROSECOND) * _MICROSECOND
    if interval * meter.amount * 1000 < meter.period * 999:
        yield f"the rate becomes {SECOND // interval:,}/s"
    if meters.packet_burst(meter) != meter.burst:
        yield f"the burst becomes {meters.packet_burst(meter):,}"
