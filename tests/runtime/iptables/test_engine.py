"""Stateless rules in real netfilter, against the reference."""

from random import Random

import pytest
from hypothesis import given, settings, strategies as st

import xdpp
from tests.support.files import policy_of
from tests.support.iptables import assert_agrees, assert_same, deciders, engine_of
from tests.support.network import frame_of
from tests.support.properties import assert_same_over_time
from xdpp.captures import CapturedFrame, PcapWriter
from xdpp.commands.engines import BEFORE_RAW, IptablesEngine, XdpEngine
from xdpp.compiler.backends.iptables import conditions, headers, rules
from xdpp.compiler.backends.iptables.bytecode import Place
from xdpp.testing.policy_text import PolicyWriter, policies

pytestmark = pytest.mark.kernel

V4, V6 = "198.18.0.1:9 > 203.0.113.1", "[2001:db8::1]:9 > [2001:db8::2]"


def extended(packet, *kinds):
    """Puts IPv6 extension headers first. Each is 16 bytes long, or claims to be."""
    frame = bytearray(frame_of(packet))
    for kind in reversed(kinds):
        header = bytes([frame[20], 2 if kind == 51 else 1]).ljust(8 if kind == 44 else 16, b"\0")
        frame[54:54], frame[20] = header, kind
    frame[18:20] = (len(frame) - 54).to_bytes(2)
    return bytes(frame)


def agree(text, variant, frames):
    policy = policy_of(text)
    assert assert_same(policy, IptablesEngine(policy, variant), frames) == len(frames)


@settings(max_examples=12)
@given(policies() | policies(stateful=True), st.integers())
def test_random_policies_agree_on_all_three_engines(text, seed):
    policy = policy_of(text)
    assert all(assert_agrees(policy, variant, seed) > 50 for variant in ("nft", "legacy"))
    assert_same_over_time(policy, XdpEngine(policy), seed, bursts=30)


span = conditions._span
FAULTS = {
    "range end": (conditions, "_span", lambda first, last: span(first, max(first, last - 1))),
    "negation": (conditions, "negate", lambda formula: formula),
    "flags": (conditions.c, "flag_patterns", lambda values: [(2, 2)]),
    "later fragments": (headers, "OFFSET_BITS", 0),
    "options": (Place, "_skip_tcp", lambda self: [self._load(12)] * 5),
    "pass goes on": (rules, "_TARGETS", {**rules._TARGETS, "pass": ""}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(monkeypatch, fault):
    def search():
        for seed in range(40):
            assert_agrees(policy_of(PolicyWriter(Random(seed)).policy(8)), "legacy", seed)

    monkeypatch.setattr(*FAULTS[fault])
    headers.prologue.cache_clear()
    try:
        with pytest.raises(AssertionError, match=r"^[0-9a-f]{28}|^r[0-9]"):
            search()
    finally:
        headers.prologue.cache_clear()


def test_headers_are_found_behind_any_extension_headers(variant):
    text = """
        rule text: count if payload at 1 == hex "61 62 63 64 60" mask hex "ff ff ff 0f f0"
        rule code: count if icmp6.code in { 1, 3, 5, 7-9 }
        rule piece: count if fragment
        rule size: count if payload.length in { 5, 7-9 }
        rule same: count if sport == dport or tcp.window == 3
        rule ah: count if proto == 51
        rule odd: count if proto in { 0, 17, 44, 60 }
        rule port: drop if dport == 53 or syn
    """
    bare = "2001:db8::1 > 2001:db8::2"
    packets = [
        f'udp {V6}:53 payload "-abcde"',
        f'tcp {V6}:80 syn mss 99 payload "-abcde"',
        f'tcp {V6}:53 payload "-abcd" fragment first',
        f'udp {V6}:9 payload "1234567"',
        f"tcp {V6}:9 options 8 length 76",
        f"tcp {V6}:8 window 3",
        f"icmp6 {bare} code 8",
        *(f"{proto} {bare} fragment later length 99" for proto in ("udp", "tcp", 60, 51)),
        f"51 {bare}",
    ]
    random = Random(0)
    chains = [random.choices([43, 44, 60], k=count) for count in range(10) for _ in range(3)]
    chains += [[51], [60, 51], [51, 60], [44, 51]]
    agree(text, variant, [extended(packet, *kinds) for packet in packets for kinds in chains])


def test_a_search_covers_just_the_payload_behind_any_options(variant):
    text = f"""
        rule near: count if payload contains "abc" within 9
        rule any: count if payload contains "Ab" nocase
        rule header: count if payload contains hex "01 01"
        rule longest: count if payload contains "{"z" * 127}"
    """
    payloads = [*("." * n + "abc" for n in (0, 6, 7, 254, 255)), "aB", "z" * 127, "z" * 126]
    kinds = [("udp", V4, 40), ("tcp", V4, 80), ("udp", V6, 0), ("tcp", V6, 40)]
    packets = [
        f'{proto} {ends}:53 options {options} payload "{payload}"'
        for proto, ends, most in kinds
        for options in range(0, most + 1, 4)
        for payload in payloads
    ]
    agree(text, variant, list(map(frame_of, packets)))
    engine = engine_of('rule r: drop if payload contains "abc"', variant)
    behind = (extended(f'udp {V6}:53 payload "{each}"', 60, 43) for each in ("abc", "ab"))
    assert deciders(engine, *behind) == ["r", "default"]


def test_the_data_of_a_later_fragment_is_no_header(variant):
    frames = [bytearray(frame_of(f"tcp {ends}:53 syn fragment first")) for ends in (V4, V6)]
    frames[0][21] = frames[1][56] = 9
    agree("rule r: drop if dport == 53 or syn", variant, list(map(bytes, frames)))


def test_headers_cut_short_are_malformed_on_both_variants(variant):
    frames = []
    for ends, field, start in ((V4, 16, 14), (V6, 18, 54)):
        for proto in ("tcp", "udp"):
            frame = bytearray(frame_of(f"{proto} {ends}:53")[:-1])
            frame[field : field + 2] = (len(frame) - start).to_bytes(2)
            frames.append(bytes(frame))
    empty = bytearray(extended(f"udp {V6}:53", 60))
    empty[18:21], empty[56:58] = bytes(3), b"\x1e\x0c"  # no length, yet hop-by-hop options
    engine = engine_of("rule r: pass if dport == 53", variant)
    assert deciders(engine, *frames, bytes(empty)) == ["malformed"] * 5


def test_forty_ports_and_a_set_that_holds_everything(variant):
    ports = ", ".join(f"{n}-{n + 1}" if n % 9 else str(n) for n in range(3, 123, 3))
    text = f"""
        set all = {{ 0.0.0.0/0, ::/0 }}
        set most = all except {{ 198.18.0.2, 2001:db8::3 }}
        rule most: count if src in most
        rule r: drop if src in all and dport in {{ {ports} }}
    """
    ends = (V4, V6, V4.replace(".1:", ".2:"))
    agree(text, variant, [frame_of(f"udp {each}:{n}") for each in ends for n in range(130)])


def test_the_deepest_nesting_loads(variant):
    condition = "dport == 1"
    for n in range(30):
        condition = f"ttl != {n} and not (dscp == {n} or {condition})"
    packets = (f"udp {V6}:{n % 2} ttl {n} dscp {n * 7 % 64}" for n in range(64))
    agree(f"rule r: pass if {condition}\ndefault drop", variant, list(map(frame_of, packets)))


def test_long_names_stay_distinct(variant):
    stem = "n" * 300
    engine = engine_of(
        "".join(
            f"dynamic set {stem}{n}\n"
            f"rule {stem}{n}: ban {stem}{n} for 1m if dport == {n} under 1/h per src\n"
            for n in (1, 2)
        ),
        variant,
    )
    assert deciders(engine, f"udp {V4}:1", f"udp {V4}:2") == [f"{stem}1", f"{stem}2"]


def test_frames_as_captures_hold_them():
    engine = engine_of("rule huge: drop if length > 60000\nrule jumbo: drop if length > 8000")
    plain = frame_of(f"tcp {V4}:80 length 9000")
    six = frame_of(f"tcp {V6}:80 length 9000")
    tag = bytes.fromhex("81000007")
    cases = [
        (b"\x02\x11" * 6 + plain[12:], "jumbo"),
        (plain[:12] + tag * 2 + plain[12:], "jumbo"),
        (plain[:24] + bytes(2) + plain[26:], "jumbo"),
        (plain[:16] + bytes(2) + plain[18:], "huge"),
        (six[:18] + bytes(2) + six[20:], "huge"),
        (plain[:12] + b"\x08\x06" + bytes(28), "non-ip"),
        (plain[:12] + tag * 3 + plain[12:], BEFORE_RAW),
        (plain[:14] + b"\x55" + plain[15:], BEFORE_RAW),
        (plain[:100], BEFORE_RAW),
        (plain[:9], BEFORE_RAW),
    ]
    assert deciders(engine, *(frame for frame, _ in cases)) == [rule for _, rule in cases]
    assert not engine.can_send(frame_of("udp 198.18.0.1:9 > 224.0.0.1:9"))


def test_replay_fills_snapped_frames_and_refuses_unable_rules(policy_file, tmp_path):
    with (capture := tmp_path / "some.pcap").open("wb") as stream:
        writer = PcapWriter(stream)
        for frame in (frame_of(f"udp {V4}:53 length 900"), frame_of(f"udp {V6}:54")):
            writer.write(CapturedFrame(0, frame[:96], len(frame)))
    results = xdpp.replay(policy_file("rule r: drop if dport == 53"), capture, engine="iptables")
    assert [(each.verdict, each.rule) for each in results] == [("drop", "r"), ("pass", "default")]
    with pytest.raises(xdpp.XdppError, match="r: hashlimit meters at most"):
        list(xdpp.replay(policy_file("rule r: drop over 9000000/s"), capture, engine="iptables"))
