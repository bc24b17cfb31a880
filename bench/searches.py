"""`payload contains` over 256 bytes: one against iptables' `string` match, and ten against one."""

from dataclasses import replace
from functools import partial
from random import Random

from bench import netfilter, subjects
from bench.flood.sender import forged_sources, text_frame
from bench.harness import measure
from bench.report import heading, row, verdict
from bench.traffic import DROP, PASS, payload_traffic

# What SIP scanners call themselves. The first stands alone in the policy of one.
_AGENTS = [
    *("sipvicious", "friendly-scanner", "sipcli", "sip-scan", "sundayddr", "sipsak"),
    *("VaxSIPUserAgent", "pplsip", "SIVuS-agent", "smap-scanner"),
]
_PHONES = ["Linphone/5.2", "Yealink T46S", "Asterisk PBX 20", "Grandstream GXP2170", "baresip v3.8"]
_SIZE, _PAYLOADS = 256, 1024
_COPIES = 20  # of the iptables rule, so that veth's own cost is a small part


def run() -> None:
    heading("`payload contains`, over 256 bytes", "No search, ns", "One", "Ten", "Ten to one")
    under_test = {
        "none": subjects.xdpp("rule r: count if payload.length == 0"),
        **{name: subjects.xdpp(_policy(count)) for name, count in (("one", 1), ("ten", 10))},
    }
    under_test["none"] = replace(under_test["none"], passes_all=True)
    random = Random(0)
    ordinary = [_request(random, random.choice(_PHONES)) for _ in range(_PAYLOADS)]
    cases = {
        "SIP requests": (ordinary, PASS),
        "Random bytes": ([random.randbytes(_SIZE) for _ in range(_PAYLOADS)], PASS),
        "A scanner's requests": ([_request(random, _AGENTS[0]) for _ in range(_PAYLOADS)], DROP),
    }
    added = {}
    for title, (payloads, outcome) in cases.items():
        times = measure(payload_traffic(payloads, bytes([outcome]) * _PAYLOADS), under_test)
        ratio, added[title] = times["ten"] / times["one"], times["one"] - times["none"]
        cells = (f"{times[name]:.0f}" for name in under_test)
        row(title, *cells, f"{ratio:.2f}; {verdict('2', ratio <= 2)}")
    _against_iptables(ordinary, added["SIP requests"])


def _against_iptables(payloads: list[bytes], ours: float) -> None:
    heading("One search of a SIP request", "iptables adds, ns", "xdpp adds, ns", "Target")
    frames = list(map(text_frame, forged_sources(len(payloads)), payloads))
    floor = netfilter.cost(frames, partial(netfilter.raw_rules, []))
    for algorithm in ("bm", "kmp"):
        rule = f"-A PREROUTING -m string --string {_AGENTS[0]} --algo {algorithm} --from 28 -j DROP"
        theirs = netfilter.cost(frames, partial(netfilter.raw_rules, [rule] * _COPIES)) - floor
        theirs /= _COPIES
        row(f"`--algo {algorithm}`", f"{theirs:.0f}", f"{ours:.0f}", verdict("less", ours < theirs))


def _policy(count: int) -> str:
    agents = enumerate(_AGENTS[:count])
    return "".join(f'rule r{n}: drop if payload contains "{agent}"\n' for n, agent in agents)


def _request(random: Random, agent: str) -> bytes:
    user, host = random.randrange(100, 10**5), f"198.18.{random.randrange(256)}.7"
    lines = [
        f"{random.choice(['REGISTER', 'INVITE', 'OPTIONS'])} sip:{user}@example.com SIP/2.0",
        f"Via: SIP/2.0/UDP {host}:5060;branch=z9hG4bK{random.randbytes(6).hex()}",
        f"From: <sip:{user}@example.com>;tag={random.randbytes(4).hex()}",
        f"User-Agent: {agent}",
        f"To: <sip:{user}@example.com>",
        f"Call-ID: {random.randbytes(16).hex()}@{host}",
        f"Contact: <sip:{user}@{host}:5060>",
    ]
    return "\r\n".join(lines).encode()[:_SIZE]
