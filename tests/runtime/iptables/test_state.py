"""Meters, dynamic sets and `established`, in real netfilter."""

import time

import pytest

from tests.support.iptables import deciders, engine_of
from tests.support.network import frame_of
from xdpp.model.prefix import parse_range
from xdpp.model.units import SECOND

pytestmark = pytest.mark.kernel

PASS = "default"


def udp(source, port=53, more=""):
    ends = f"[{source}]:9 > [2001:db8::2]" if ":" in source else f"{source}:9 > 203.0.113.1"
    return f"udp {ends}:{port} {more}"


def prefixes(*texts):
    return [next(parse_range(text)[0].prefixes()) for text in texts]


def test_a_meter_is_charged_once_however_many_terms_hold(variant):
    engine = engine_of("rule r: drop if udp or ttl > 1 or dport == 53 over 3/h per src", variant)
    for source, neighbour in (("198.18.0.1", "198.18.0.2"), ("2001:db8::1", "2001:db8:1::1")):
        assert deciders(engine, *[udp(source)] * 4, udp(neighbour)) == [PASS] * 3 + ["r", PASS]
    assert deciders(engine, udp("2001:db8::7")) == ["r"]
    engine.reset()
    assert (engine.counters(), deciders(engine, udp("198.18.0.1"))) == ({}, [PASS])


def test_under_and_port_keys(variant):
    engine = engine_of("rule r: pass under 1/h per dport", variant)
    ping = "icmp 198.18.0.1 > 203.0.113.1"
    packets = [udp("198.18.0.1"), udp("198.18.0.2"), udp("198.18.0.1", 54), ping]
    assert deciders(engine, *packets) == ["r", PASS, "r", PASS]


@pytest.mark.parametrize(("burst", "passed"), [("1kbyte", 2), ("5kbyte", 10)])
def test_a_meter_of_bytes(burst, passed):
    engine = engine_of(f"rule r: drop over 1kbyte/s burst {burst}")
    found = deciders(engine, *[udp("198.18.0.1", more="length 490")] * 20)
    assert passed <= found.count(PASS) <= passed + 2


def test_a_full_meter_refuses_no_new_source():
    engine = engine_of("rule r: drop over 1/h per src track 4")
    assert set(deciders(engine, *(udp(f"198.18.0.{n}") for n in range(200)))) == {PASS}


def test_a_fast_meter_keeps_its_rate_between_ticks():
    engine = engine_of("rule r: drop over 500000/s burst 1")
    assert set(deciders(engine, *[udp("198.18.0.1")] * 300)) == {PASS}


@pytest.mark.parametrize(
    ("hosts", "other"),
    [
        (("198.18.0.1", "198.18.0.2"), "198.18.1.1"),
        (("2001:db8::1", "2001:db8::5"), "2001:db8:1::1"),
    ],
)
def test_a_scan_counts_distinct_ports_of_one_prefix(variant, hosts, other):
    engine = engine_of("rule r: drop over 3 ports in 1m per src/24/64", variant)
    repeats = [udp(host, port) for port in (1, 2, 3, 1) for host in hosts]
    assert set(deciders(engine, *repeats)) == {PASS}
    assert deciders(engine, udp(hosts[0], 4), udp(hosts[1], 1), udp(other, 5)) == ["r", "r", PASS]


def test_entries_and_windows_end_on_time_and_buckets_do_not_refill_early():
    engine = engine_of("""
        dynamic set bans
        rule slow: drop if dport == 99 over 1/m
        rule banned: drop if src in bans
        rule scan: ban bans for 1s over 1 ports in 1s per src
    """)
    engine.add("bans", prefixes("198.19.0.0/24"), None)
    engine.add("bans", prefixes("198.19.0.1", "198.19.1.1"), SECOND)
    packets = [udp("198.18.0.1", 1), udp("198.18.0.1", 2), udp("198.19.0.1"), udp("198.19.1.1")]
    assert deciders(engine, *packets, packets[0]) == [PASS, "scan", *["banned"] * 3]
    assert deciders(engine, udp("198.18.5.5", 99)) == [PASS]
    time.sleep(1.1)
    assert deciders(engine, *packets[1:], udp("198.18.5.5", 99)) == [PASS, "banned", PASS, "slow"]


def test_a_dynamic_set_holds_everything_or_many_bans():
    engine = engine_of("""
        dynamic set bans size 3000
        rule banned: drop if src in bans
        rule r: ban bans for 1h if dport == 23
    """)
    sources = [f"198.18.{n // 250}.{n % 250}" for n in range(3000)]
    assert set(deciders(engine, *(udp(each, 23) for each in sources))) == {"r"}
    assert set(deciders(engine, *map(udp, sources))) == {"banned"}
    engine.reset()
    engine.add("bans", prefixes("::/0"), None)
    assert deciders(engine, udp("2001:db8::1"), udp(sources[0])) == ["banned", PASS]


def test_established_finds_a_socket(variant):
    engine = engine_of("rule open: pass if established", variant)
    for packet in (udp("198.18.0.1"), udp("2001:db8::1")):
        for frame in (frame_of(packet), frame_of(packet.replace("udp", "tcp"))):
            assert [engine.run(frame, established=e).rule for e in (True, False)] == ["open", PASS]
