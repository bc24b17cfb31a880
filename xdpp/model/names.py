"""Names for protocols, ICMP types and TCP flags. A number prints as its first name."""

ICMP, TCP, UDP, ICMP6 = 1, 6, 17, 58

PROTOCOLS = {
    "icmp": ICMP,
    "igmp": 2,
    "ipip": 4,
    "ipencap": 4,
    "tcp": TCP,
    "egp": 8,
    "udp": UDP,
    "dccp": 33,
    "ipv6": 41,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmp6": ICMP6,
    "icmpv6": ICMP6,
    "ipv6-icmp": ICMP6,
    "ipv6-nonxt": 59,
    "eigrp": 88,
    "ospf": 89,
    "etherip": 97,
    "pim": 103,
    "ipcomp": 108,
    "vrrp": 112,
    "l2tp": 115,
    "sctp": 132,
    "mh": 135,
    "udplite": 136,
    "mpls-in-ip": 137,
}

ICMP_ERRORS, ICMP6_ERRORS = (3, 11, 12), (1, 2, 3, 4)  # the types that quote a packet
ICMP_TYPES = {
    "echo-reply": 0,
    "destination-unreachable": 3,
    "source-quench": 4,
    "redirect": 5,
    "echo-request": 8,
    "router-advertisement": 9,
    "router-solicitation": 10,
    "time-exceeded": 11,
    "parameter-problem": 12,
    "timestamp-request": 13,
    "timestamp-reply": 14,
    "info-request": 15,
    "info-reply": 16,
    "address-mask-request": 17,
    "address-mask-reply": 18,
}

ICMP6_TYPES = {
    "destination-unreachable": 1,
    "packet-too-big": 2,
    "time-exceeded": 3,
    "parameter-problem": 4,
    "echo-request": 128,
    "echo-reply": 129,
    "mld-listener-query": 130,
    "mld-listener-report": 131,
    "mld-listener-done": 132,
    "router-solicitation": 133,
    "nd-router-solicit": 133,
    "router-advertisement": 134,
    "nd-router-advert": 134,
    "neighbor-solicitation": 135,
    "neighbour-solicitation": 135,
    "nd-neighbor-solicit": 135,
    "neighbor-advertisement": 136,
    "neighbour-advertisement": 136,
    "nd-neighbor-advert": 136,
    "redirect": 137,
    "nd-redirect": 137,
    "router-renumbering": 138,
    "mld2-listener-report": 143,
}

DSCP_CLASSES = {
    **{f"cs{rank}": rank << 3 for rank in range(8)},
    **{f"af{rank}{drop}": rank << 3 | drop << 1 for rank in range(1, 5) for drop in range(1, 4)},
    "ef": 46,
}

FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = (1 << bit for bit in range(8))
TCP_FLAGS = {
    "fin": FIN,
    "syn": SYN,
    "rst": RST,
    "psh": PSH,
    "ack": ACK,
    "urg": URG,
    "ece": ECE,
    "cwr": CWR,
}
CLASSIC_FLAGS = FIN | SYN | RST | PSH | ACK | URG  # the ones that `==` looks at


def name_of(number: int, names: dict[str, int]) -> str:
    return next((name for name, value in names.items() if value == number), str(number))


def flag_names(flags: int) -> str:
    return "|".join(name for name, bit in TCP_FLAGS.items() if flags & bit) or "none"
