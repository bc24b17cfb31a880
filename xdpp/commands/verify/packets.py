"""Random packets for one policy: for each rule, and just to either side of each boundary."""

from random import Random
from typing import assert_never

from hypothesis import strategies as st

from xdpp.model import conditions as c
from xdpp.model.fields import DETAIL_FIELDS, DPORT, Field
from xdpp.model.names import ACK, SYN, TCP, UDP
from xdpp.model.packet import (
    PAYLOAD_REACH,
    Fragment,
    Packet,
    header_length,
    icmp_protocol,
    max_length,
)
from xdpp.model.policy import Policy
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import EXTENSION_HEADERS
from xdpp.reference.interpreter import can_reply

# A few hosts, in a few networks, so that meters and dynamic sets see the same keys again.
_HOSTS = {
    Family.IPV4: [0xC6120000 + offset for offset in (1, 2, 3, 0x101, 0x10001)],
    Family.IPV6: [(0x20010DB8 << 96) + offset for offset in (1, 2, 3, 1 << 64, 1 << 80)],
}


def packets(policy: Policy) -> st.SearchStrategy[Packet]:
    return st.randoms(use_true_random=False).map(lambda random: random_packet(policy, random))


def random_packet(policy: Policy, random: Random) -> Packet:
    draft = _Draft(random)
    for _ in range(random.randint(0, 2)):
        draft.satisfy(random.choice(policy.rules).condition, should_hold=True)
    return draft.packet()


class _Draft:
    """Field values that are wished for. `packet` makes them fit together."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._family = random.choice(FAMILIES)
        self._addresses: dict[tuple[str, Family], int] = {}
        self._values: dict[str, int] = {}
        self._payload = bytearray()
        self._established = self._reply = self._same_address = self._same_port = False

    def satisfy(self, condition: c.Condition, should_hold: bool) -> None:
        random = self._random
        match condition:
            case c.And(terms) | c.Or(terms):
                needs_all = isinstance(condition, c.And) == should_hold
                for term in terms if needs_all or not terms else [random.choice(terms)]:
                    self.satisfy(term, should_hold)
            case c.Not(term):
                self.satisfy(term, not should_hold)
            case c.Shared(term):
                self.satisfy(term, should_hold)
            case c.IsFamily(family):
                self._family = family if should_hold else self._family
            case c.In(field, values):
                self._choose_value(field, values, should_hold != (random.randint(0, 5) == 5))
            case c.Payload():
                self._choose_payload(condition, should_hold != (random.randint(0, 5) == 5))
            case c.Contains():
                self._choose_text(condition, should_hold != (random.randint(0, 5) == 5))
            case c.SameAddress():
                self._same_address = should_hold
            case c.SamePort():
                self._same_port = should_hold
                self._need_protocol(DPORT.protocols)
            case c.Established():
                self._established = should_hold
            case c.Reply():
                self._reply = should_hold
                if should_hold:
                    self.satisfy(c.CAN_REPLY, should_hold)
            case c.InDynamic():
                pass  # the few hosts meet the sets by themselves
            case _:
                assert_never(condition)

    def packet(self) -> Packet:
        random, family = self._random, self._family

        def value(attribute: str, *usual: int) -> int:
            return self._values[attribute] if attribute in self._values else random.choice(usual)

        proto = value("proto", TCP, UDP, TCP, UDP, icmp_protocol(family), 47)
        fragment = Fragment(value("fragment", *[0] * 10, 1, 2))
        if family is Family.IPV6 and proto in EXTENSION_HEADERS:
            fragment = Fragment.LATER
        has_header = fragment is not Fragment.LATER
        is_tcp, has_ports = has_header and proto == TCP, has_header and proto in (TCP, UDP)
        is_icmp = has_header and proto == icmp_protocol(family)
        mss = self._values.get("tcp_mss") if is_tcp else None
        headers = header_length(family, proto, fragment, mss is not None)
        wanted = value("length", headers + value("payload_length", len(self._payload)))
        length = min(max(wanted, headers), max_length(family))
        payload = bytes(self._payload).ljust(PAYLOAD_REACH, b"\0")[
            : min(length - headers, PAYLOAD_REACH)
        ]
        src, dst = (
            self._addresses.get((name, family), random.choice(_HOSTS[family]))
            for name in ("src", "dst")
        )
        details = {f: value(f.attribute, f.usual or 0) for f in DETAIL_FIELDS.values()}
        packet = Packet(
            *(family, src, dst, proto, length),
            fragment=fragment,
            sport=value("sport", 4000, 4001) if has_ports else None,
            dport=value("dport", 80, 22, 53, 81, 443, 1024, 1025) if has_ports else None,
            tcp_flags=value("tcp_flags", ACK, SYN) if is_tcp else None,
            tcp_mss=mss,
            icmp_type=value("icmp_type", 8, 128) if is_icmp else None,
            icmp_code=value("icmp_code", 0) if is_icmp else None,
            payload=payload if has_ports else b"",
            established=has_ports and self._established,
            vlan=self._values.get("vlan"),
        )
        if self._same_address:
            packet = packet.having("dst", src)
        if self._same_port:
            packet = packet.having("sport", packet.dport)
        for field in (each for each in details if each.is_in(packet)):
            packet = packet.having(field.attribute, details[field])
        return packet.having("reply", self._reply and can_reply(packet))

    def _choose_value(self, field: Field, values: Ranges, is_inside: bool) -> None:
        random, value = self._random, 0
        if values:
            index = 2 * random.randrange(values.span_count)
            first, last = int(values.bounds[index]), int(values.bounds[index + 1]) - 1
            middle = first + (last - first) * random.randint(0, 64) // 64
            value = random.choice([first, last, middle] if is_inside else [first - 1, last + 1])
        value = min(max(value, 0), field.maximum)
        self._family = field.family or self._family
        if field.is_address:
            self._addresses[field.attribute, self._family] = value
        else:
            self._values[field.attribute] = value
            self._need_protocol(field.protocols)

    def _choose_payload(self, test: c.Payload, should_match: bool) -> None:
        self._need_protocol(DPORT.protocols)
        self._payload = self._payload.ljust(test.end, b"\0")
        noise = self._random.choice([0, 0xFF])
        masked = zip(test.value, test.mask, strict=True)
        self._payload[test.offset : test.end] = (byte | noise & ~bits for byte, bits in masked)
        if not should_match and self._random.randint(0, 1):
            del self._payload[test.end - 1 :]
        elif not should_match:
            self._payload[self._random.randrange(test.offset, test.end)] ^= 1

    def _choose_text(self, test: c.Contains, should_match: bool) -> None:
        random = self._random
        self._need_protocol(DPORT.protocols)
        last = test.within - len(test.text)
        start = random.choice([0, last, random.randint(0, last)])
        text = bytearray(test.text.upper() if test.nocase and random.randint(0, 1) else test.text)
        match None if should_match else random.choice(["late", "short", "case", "bit"]):
            case "late":
                start = last + 1
            case "short":
                del text[-1]
            case "case" | "bit" as change:
                text[random.randrange(len(text))] ^= 0x20 if change == "case" else 1
        self._payload = self._payload.ljust(start, b"\0")
        self._payload[start : start + len(text)] = text

    def _need_protocol(self, protocols: tuple[int, ...]) -> None:
        if protocols and self._values.get("proto") not in protocols:
            self._values["proto"] = self._random.choice(protocols)
