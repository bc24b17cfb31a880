"""Faults that other filters and rule generators have had, on every engine."""

import pytest

from tests.reference.test_frames import UDP, extension, fragment, ipv4, ipv6
from tests.support.files import policy_of
from tests.support.network import frame_of, wait_until
from xdpp.commands.engines import IptablesEngine, ReferenceEngine, XdpEngine
from xdpp.model.prefix import Family, Prefix

TO4, TO6 = "203.0.113.1", "2001:db8::1"


@pytest.fixture(
    params=[
        ReferenceEngine,
        pytest.param(XdpEngine, marks=pytest.mark.kernel),
        pytest.param(IptablesEngine, marks=pytest.mark.kernel),
    ]
)
def start(request):
    return lambda text, **files: request.param(policy_of(text, **files))


def verdicts(engine, *frames):
    return [
        engine.run(frame_of(each) if isinstance(each, str) else each).verdict for each in frames
    ]


def addressed(frame):
    """Gives a hand-built frame documentation addresses."""
    start = frame.index(b"\x45" if b"\x08\x00\x45" in frame else b"\x60", 14)
    if frame[start] == 0x45:
        return frame[: start + 12] + frame_of(f"gre 198.18.0.1 > {TO4}")[26:] + frame[start + 20 :]
    return frame[: start + 8] + frame_of(f"gre 2001:db8::7 > {TO6}")[22:] + frame[start + 40 :]


def test_zero_padded_octets_are_decimal(start):
    engine = start(
        'set s = file "s" + { 198.018.000.010 }\nrule r: drop if src in s', s="198.051.100.077\n"
    )
    sources = ("198.51.100.77", "198.18.0.10", "198.51.100.63", "198.18.0.8")
    assert (
        verdicts(engine, *(f"gre {each} > {TO4}" for each in sources))
        == ["drop"] * 2 + ["pass"] * 2
    )


def test_prefixes_and_ranges_hold_what_is_inside_them(start):
    engine = start("""
        rule hosts: drop if src in { 2001:db8:abcd:12::/64, 198.18.0.1, 198.51.100.0/24 }
        rule ports: drop if dport in 1000-2000
    """)
    inside = [
        f"gre 2001:db8:abcd:12::1 > {TO6}",
        f"gre 198.18.0.1 > {TO4}",
        f"gre 198.51.100.9 > {TO4}",
    ]
    outside = [f"gre 2001:db8:abcd:13::1 > {TO6}", f"gre 198.18.0.2 > {TO4}"]
    assert verdicts(engine, *inside, f"udp 198.18.0.2:9 > {TO4}:1500") == ["drop"] * 4
    assert verdicts(engine, *outside, f"udp 198.18.0.2:9 > {TO4}:2001") == ["pass"] * 3


@pytest.mark.parametrize(("port", "verdict"), [(80, "drop"), (81, "pass")])
def test_tags_and_extension_headers_change_no_verdict(start, port, verdict):
    frames = [
        *(ipv4(17, UDP, *tags) for tags in ((), (0x8100,), (0x88A8, 0x8100))),
        ipv6(17, UDP, 0x8100),
        ipv6(0, extension(60) + extension(17, 1) + UDP),
        ipv6(44, fragment(17, 0) + UDP),
    ]
    assert (
        verdicts(start(f"rule r: drop if dport == {port}"), *map(addressed, frames))
        == [verdict] * 6
    )


def test_a_later_fragment_has_no_ports(start):
    engine = start("rule r: drop if udp and dport == 80\nrule other: drop if udp and dport != 80")
    later = ipv4(17, UDP, fragment=185), ipv6(44, fragment(17, 185 << 3) + UDP)
    assert verdicts(engine, *map(addressed, later)) == ["pass", "pass"]


def test_a_reply_without_the_df_bit_passes_a_syncookie_policy(start):
    engine = start("rule web: syncookie always if tcp\ndefault drop")
    replies = (f"tcp 198.18.0.1:80 > {TO4}:4000 {flags}" for flags in ("syn|ack", "ack"))
    assert verdicts(engine, *replies) == ["pass", "pass"]


def test_a_ban_of_a_network_outlives_a_host_inside_it(start):
    engine = start("dynamic set bans\nrule r: drop if src in bans")
    engine.add("bans", [Prefix(Family.IPV4, 0xC6120000, 20)], 3600 * 10**9)
    engine.add(
        "bans", [Prefix(Family.IPV4, 0xC6120001, 32), Prefix(Family.IPV4, 0xC6130001, 32)], 10**9
    )
    engine.wait(10**9)
    wait_until(
        lambda: verdicts(engine, f"gre 198.19.0.1 > {TO4}") == ["pass"]
    )  # iptables keeps real time
    sources = ("198.18.0.1", "198.18.0.0", "198.18.15.255", "198.18.16.0")
    assert verdicts(engine, *(f"gre {each} > {TO4}" for each in sources)) == ["drop"] * 3 + ["pass"]
