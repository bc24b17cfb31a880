"""What a packet costs."""

import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

from bench import report, subjects, traffic
from bench.harness import Subject, load, measure
from bench.report import Target, packet_row, row
from bench.traffic import DROP, PASS, SAMPLES, always
from xdpp.compiler.backends.xdp import set_groups
from xdpp.model.addresses import AddressSet, prefixes_of
from xdpp.model.names import TCP, UDP
from xdpp.model.prefix import Family, Prefix
from xdpp.model.ranges import Ranges
from xdpp.runtime.datapaths.xdp.exchanges.table import TCP_OPEN, Flow, Table
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.linux.system import NetworkNamespace

_EXCHANGES, _KEY_BYTES = 200_000, {4: 12, 6: 36}

TEN_RULES = """
rule admins:     pass if src in 192.0.2.0/28
rule private:    drop if src in { 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16 }
rule fragments:  drop if fragment
rule xmas:       drop if tcp.flags has fin|psh|urg
rule no-flags:   drop if tcp.flags == none
rule reflection: drop if udp and sport in { 19, 123, 1900 }
rule ssh:        drop if tcp and dport == 22
rule web:        pass if tcp and dport in { 80, 443 }
rule dns:        pass if udp and dport == 53
rule ping:       pass if icmp.type == echo-request
default drop
"""


def blocklist(title: str, family: Family, members: Ranges, ratio: float | None) -> None:
    prefixes = list(prefixes_of(family, members))
    under_test = {"xdpp": subjects.blocklist(prefixes), "trie": subjects.trie(family, prefixes)}
    _hits_and_misses(
        f"{title}, {len(prefixes):,} prefixes", family, members, under_test, Target("trie", ratio)
    )


def single_addresses(members: Ranges) -> None:
    hosts = [each for each in prefixes_of(Family.IPV4, members) if each.length == 32]
    if hosts and (other := subjects.xdp_filter(hosts)):
        under_test = {"xdpp": subjects.blocklist(hosts), "xdp-filter": other}
        only_hosts = AddressSet.of(host.range for host in hosts).ipv4
        title = f"Its {len(hosts):,} single addresses"
        _hits_and_misses(title, Family.IPV4, only_hosts, under_test, Target("xdp-filter"))


def ten_rules() -> None:
    random = np.random.default_rng(3)
    under_test = {"xdpp": subjects.xdpp(TEN_RULES)}
    # protocol, source port, destination port
    kinds = np.array(
        [
            (TCP, 0, 443),
            (TCP, 0, 80),
            (UDP, 0, 53),
            (TCP, 0, 22),
            (UDP, 123, 4000),
            (UDP, 0, 54),
            (TCP, 0, 81),
        ]
    )
    sources = random.integers(1 << 24, 224 << 24, SAMPLES)
    is_private = (sources >> 24 == 10) | (sources >> 20 == 0xAC1) | (sources >> 16 == 0xC0A8)
    for title, choices in (
        ("random sources and ports", [0]),
        ("seven kinds of packet, shuffled", range(7)),
    ):
        kind = random.choice(choices, SAMPLES)
        protocols, sports, dports = kinds[kind].T
        sports = np.where(sports, sports, random.integers(32768, 61000, SAMPLES))
        passes = (kind < 3) & ~is_private | (sources >> 4 == 0xC000020)
        verdicts = np.where(passes, PASS, DROP).astype(np.uint8).tobytes()
        mix = traffic.ipv4_traffic(sources, protocols, sports, dports, verdicts)
        packet_row(f"Ten small rules, {title}", measure(mix, under_test), Target("empty", 1.6))


def rate_limit() -> None:
    def under_test() -> dict[str, Subject]:
        limit = subjects.xdpp("rule limit: drop over 100/s per src")
        return {"xdpp": limit, "lru": subjects.lru_limiter(100)}

    flood = traffic.from_sources(Family.IPV4, _random_sources(SAMPLES), always(PASS))
    packet_row("Per-source limit, spoofed flood", measure(flood, under_test()), Target("lru", 5))
    one = traffic.from_sources(Family.IPV4, [0xC6120001] * SAMPLES, always(DROP), leeway=0.001)
    packet_row(
        "Per-source limit, one source over", measure(one, under_test()), Target("empty", 1.6)
    )


def dynamic_set() -> None:
    sources = _random_sources(SAMPLES + 50_000)
    others = traffic.from_sources(Family.IPV4, sources[:SAMPLES], always(PASS))
    no_rules = {"xdpp": subjects.xdpp("default pass")}
    packet_row("No rules: parse and count", measure(others, no_rules), Target("empty"))
    instance = subjects.load_policy("dynamic set banned\nrule banned: drop if src in banned")
    under_test = {"xdpp": Subject(instance.program)}
    packet_row("Dynamic set, empty", measure(others, under_test), Target("empty"))
    banned = sources[SAMPLES:]
    LiveSet(instance, "banned").add(
        [Prefix(Family.IPV4, each, 32) for each in banned], 3600 * 10**9
    )
    packet_row("Dynamic set of 50,000, misses", measure(others, under_test), Target("empty"))
    listed = traffic.from_sources(Family.IPV4, Random(5).choices(banned, k=SAMPLES), always(DROP))
    packet_row("Dynamic set of 50,000, hits", measure(listed, under_test), Target("empty"))


def feed() -> None:
    """The same addresses and prefixes in a dynamic set, for an hour, and in a static one."""
    prefixes = traffic.clustered_list(Family.IPV4, 148_000)
    members = AddressSet.of(prefix.range for prefix in prefixes).ipv4
    instance = subjects.load_policy("dynamic set feed size 200000\nrule feed: drop if src in feed")
    LiveSet(instance, "feed").add(prefixes, 3600 * 10**9)
    under_test = {"xdpp": Subject(instance.program), "static": subjects.blocklist(prefixes)}
    for kind, sources in (("hits", traffic.hits(members)), ("random", _random_sources(SAMPLES))):
        is_member = members.bounds.searchsorted(sources, side="right") % 2
        verdicts = np.where(is_member, DROP, PASS).astype(np.uint8).tobytes()
        times = measure(traffic.from_sources(Family.IPV4, sources, verdicts), under_test)
        packet_row(f"Dynamic set of 148,000, {kind}", times, Target("static", 1.5))


def ban_flood() -> None:
    """The set is full, so each ban also evicts one. So does each insert of the limiter."""
    text = "dynamic set bans\nrule banned: drop if src in bans\nrule trap: ban bans for 1h if udp"
    flood = traffic.from_sources(Family.IPV4, _random_sources(SAMPLES), always(DROP))
    limiter = Subject(subjects.lru_limiter(100).program, passes_all=True)
    times = measure(flood, {"xdpp": subjects.xdpp(text), "lru": limiter})
    packet_row("Every packet bans a new source", times, Target("lru", 2))


def scan_flood() -> None:
    ports = np.random.default_rng(7).integers(1, 65536, SAMPLES)
    flood = traffic.ipv4_traffic(np.array(_random_sources(SAMPLES)), UDP, 4000, ports, always(PASS))
    under_test = {"xdpp": subjects.xdpp("rule scans: drop over 20 ports in 10s per src")}
    packet_row("Scan meter, spoofed flood", measure(flood, under_test), Target("empty", 3))


def ack_flood() -> None:
    """Forged ACKs at a listener. While it sends cookies, each is checked for one."""
    ports = np.random.default_rng(7).integers(1024, 65536, SAMPLES)
    sources = np.array(_random_sources(SAMPLES))
    flood = traffic.ipv4_traffic(sources, TCP, ports, 443, always(DROP), leeway=1e-5)
    under_test = {"xdpp": subjects.xdpp("rule acks: drop if tcp and not syn and not established")}
    with NetworkNamespace().entered(), socket.create_server(("", 443)):
        packet_row("ACK flood at a listener", measure(flood, under_test), Target("empty"))
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        Path("/proc/sys/net/ipv4/tcp_syncookies").write_text("2")
        socket.create_connection(("127.0.0.1", 443)).close()
        packet_row("ACK flood during a SYN flood", measure(flood, under_test), Target("empty"))


def full_example() -> None:
    """examples/web.xdpp, with a large blocklist and some bans, on the ACKs of open connections."""
    blocked = traffic.clustered_list(Family.IPV4, 125_000)
    with tempfile.TemporaryDirectory() as folder:
        examples = shutil.copytree(Path(__file__).parents[1] / "examples", Path(folder, "examples"))
        (examples / "lists/blocklist.txt").write_text("".join(f"{each}\n" for each in blocked))
        instance = subjects.load_file(examples / "web.xdpp")
    listed = AddressSet.of(prefix.range for prefix in blocked).ipv4
    allowed = [each for each in _random_sources(SAMPLES + 50_000) if each not in listed]
    bans = [Prefix(Family.IPV4, each, 32) for each in allowed[-1000:]]
    LiveSet(instance, "offenders").add(bans, 3600 * 10**9)
    ports = np.random.default_rng(7).integers(32768, 61000, SAMPLES)
    mix = traffic.ipv4_traffic(np.array(allowed[:SAMPLES]), TCP, ports, 443, always(PASS))
    times = measure(mix, {"xdpp": Subject(instance.program)})
    packet_row("The web example, established traffic", times, Target("empty", 2.5))


def several_sets() -> None:
    for family, count in ((Family.IPV4, 3000), (Family.IPV6, 3000)):
        prefixes = traffic.clustered_list(family, 8 * count)
        members = AddressSet.of(prefix.range for prefix in prefixes)[family]
        text = "".join(
            f"rule r{n}: drop if src in {{ {' '.join(map(str, prefixes[n::8]))} }}\n"
            for n in range(8)
        )
        under_test = {"xdpp": subjects.xdpp(text)}
        with patch.object(set_groups, "MOST_SETS", 0):
            under_test["apart"] = subjects.xdpp(text)
        title = f"Eight IPv{family} sets of {count:,} prefixes"
        _hits_and_misses(title, family, members, under_test, Target("apart"))


def _hits_and_misses(
    title: str, family: Family, members: Ranges, under_test: dict[str, Subject], target: Target
) -> None:
    for kind, sources, verdict in (
        ("hits", traffic.hits, DROP),
        ("near misses", traffic.near_misses, PASS),
    ):
        mix = traffic.from_sources(family, sources(members), always(verdict))
        packet_row(f"{title}, {kind}", measure(mix, under_test), target)


def _random_sources(count: int) -> list[int]:
    return Random(4).sample(range(1 << 24, 224 << 24), count)


def replies() -> None:
    """Misses are from the same peers, and their next ports."""
    random = np.random.default_rng(9)
    for family in Family:
        instance = subjects.load_policy("rule replies: pass if reply\ndefault drop")
        peers = random.integers(1 << 24, 224 << 24, _EXCHANGES) << (0 if family == 4 else 30)
        ports = random.integers(32768, 61000, _EXCHANGES)
        # The IPv6 frame of `flow_traffic` is to ::1, and from the address 1 of each /64.
        ends = (
            traffic.SERVER << 32 | peer if family == 4 else 1 << 128 | peer << 64 | 1
            for peer in peers.tolist()
        )
        table = Table(instance)
        table.start(None)
        table.add(
            Flow(family, TCP_OPEN, addresses, port << 16 | 443)
            for addresses, port in zip(ends, ports.tolist(), strict=True)
        )
        one_read = Subject(load(f"ONE_READ {_EXCHANGES * _KEY_BYTES[family]}")[0], passes_all=True)
        chosen = random.integers(0, _EXCHANGES, SAMPLES)
        for kind, sport, verdict in (("hits", 443, PASS), ("misses", 444, DROP)):
            columns = np.broadcast_arrays(peers[chosen], traffic.SERVER, TCP, sport, ports[chosen])
            mix = traffic.flow_traffic(family, np.column_stack(columns), always(verdict))
            times = measure(mix, {"xdpp": Subject(instance.program), "read": one_read})
            title = f"`reply` among {table.status().held:,} IPv{family} exchanges, {kind}"
            packet_row(title, times, Target("empty", 2.5))
    size = table.layout.size
    row(
        "Its default table",
        "",
        "",
        "",
        f"{size / 1e6:.1f} MB",
        report.verdict("32 MB", size <= 32e6),
    )
