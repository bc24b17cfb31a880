"""What the language's own words mean, in Markdown. A test holds each table complete."""

from xdpp.model import names
from xdpp.model.fields import FIELDS as MODEL_FIELDS

FIELDS = {
    "src": "The source address, IPv4 or IPv6.",
    "dst": "The destination address, IPv4 or IPv6.",
    "proto": "The IP protocol. In IPv6, the one that follows the extension headers.",
    "ttl": "The time to live; in IPv6, the hop limit.",
    "dscp": "The differentiated services code point: the top six bits of the traffic class.",
    "length": "The packet's length in bytes as its IP header claims it, that header included.",
    "sport": "The source port.",
    "dport": "The destination port.",
    "tcp.flags": f"The TCP flags: `{' '.join(names.TCP_FLAGS)}`. `has` asks that those named are "
    "set, and `==` that no other is, leaving ECE and CWR aside.",
    "tcp.mss": "The maximum segment size in the first MSS option, if there is one.",
    "tcp.window": "The TCP window as it is written, not scaled.",
    "payload.length": "The payload's length in bytes: `length`, less all headers and options.",
    "vlan": "The ID in the outer VLAN tag, if there is one. Most NICs strip it until told not to.",
    "icmp.type": "The ICMP type.",
    "icmp.code": "The ICMP code.",
    "icmp6.type": "The ICMPv6 type.",
    "icmp6.code": "The ICMPv6 code.",
}
CONDITIONS = {
    "ipv4": "The packet is IPv4.",
    "ipv6": "The packet is IPv6.",
    "tcp": "The packet is TCP: `proto == 6`.",
    "udp": "The packet is UDP: `proto == 17`.",
    "icmp": "The packet is ICMP: protocol 1 over IPv4.",
    "icmp6": "The packet is ICMPv6: protocol 58 over IPv6.",
    "fragment": "The packet is any piece of a fragmented datagram.",
    "fragment first": "The packet is the piece at offset 0, which has the ports.",
    "fragment later": "The packet is a piece past offset 0, so it has no ports and no payload.",
    "syn": "The packet is TCP with SYN set, and ACK, RST and FIN clear.",
    "established": "A local socket, not a listener, has both addresses and both ports; or the "
    "packet is the ACK that completes a SYN cookie.",
    "reply": "The packet belongs to an exchange that this host, or one behind it, began.",
    "payload": 'The bytes of a TCP or UDP payload, in one packet: `payload at 4 == "text"`, or '
    '`payload contains "text"`.',
}
ACTIONS = {
    "pass": "Lets the packet go on to the host.",
    "drop": "Drops the packet.",
    "count": "Counts the packet, and goes on to the next rule.",
    "ban": "Drops the packet, and adds its source to a dynamic set: `ban SET for 10m`.",
    "admit": "Passes the packet, and adds its source to a dynamic set: `admit SET for 1m`.",
    "syncookie": "Passes, but answers a SYN from XDP when the listener wants a cookie.",
    "synproxy": "Passes, but completes each TCP handshake before the server sees it.",
    "steer": "Hands the packet to another CPU's network stack: `steer cpus { 1-3 }`.",
    "redirect": 'Sends the frame out of another interface: `redirect "eth1"`.',
    "balance": "Sends the packet to one backend of a set, which replies to the client directly.",
}


def meaning_of(word: str) -> str | None:
    return _field(word) if word in FIELDS else CONDITIONS.get(word) or ACTIONS.get(word)


def value_names(field: str) -> dict[str, int]:
    if field == "tcp.flags":
        return {**names.TCP_FLAGS, "none": 0}
    return next((each.value_names for each in MODEL_FIELDS if each.name == field), {})


def _field(name: str) -> str:
    field = next(each for each in MODEL_FIELDS if each.name == name)
    sentences = [FIELDS[name]]
    if not field.is_address and name != "tcp.flags":
        sentences.append(f"From 0 to {field.maximum}.")
    if field.protocols:
        protocols = " and ".join(f"`{names.name_of(e, names.PROTOCOLS)}`" for e in field.protocols)
        sentences.append(f"Only {protocols} packets have it, and no later fragment does.")
    if field.can_be_absent:
        sentences.append("Without it, any comparison is false, even `!=` and `not in`.")
    return " ".join(sentences)
