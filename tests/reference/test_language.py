"""What policies mean, by hand-worked examples that owe nothing to the interpreter's code."""

import pytest

from tests.support.files import EXAMPLES, checked, policy_of
from tests.support.network import frame_of
from xdpp.commands import policy as policies
from xdpp.commands.engines import ReferenceEngine, XdpEngine

TCP4 = "tcp 192.0.2.7:4000 > 203.0.113.1:80"
UDP4 = "udp 192.0.2.7:4000 > 203.0.113.1:53"
TCP6 = "tcp [2001:db8::7]:4000 > [2001:db8::1]:80"
PING4, PING6 = "icmp 192.0.2.7 > 203.0.113.1", "icmp6 2001:db8::7 > 2001:db8::1"
LATER = "udp 192.0.2.7 > 203.0.113.1 fragment later"
LATER6 = "udp 2001:db8::7 > 2001:db8::1 fragment later"

# condition: (packets that meet it, packets that do not)
CONDITIONS = {
    "src == 192.0.2.7": ([TCP4], [TCP6, "gre 192.0.2.8 > 192.0.2.7"]),
    "src != 192.0.2.7": ([TCP6], [TCP4]),
    "src not in 0.0.0.0/0": ([TCP6], [TCP4]),
    "src in ::ffff:192.0.2.7": (["gre ::ffff:192.0.2.7 > ::1"], [TCP4]),
    "src in 192.000.002.007": ([TCP4], [TCP6]),
    "src in 097.110.168.122": (["gre 97.110.168.122 > 203.0.113.1"], [TCP4]),
    "dst in 2001:db8:abcd:12::/64": (
        ["gre ::1 > 2001:db8:abcd:12::1"],
        ["gre ::1 > 2001:db8:abcd:13::"],
    ),
    "src in { 192.0.2.7 198.51.100.0/24, }": ([TCP4, "gre 198.51.100.9 > 192.0.2.1"], [TCP6]),
    "src in 192.0.2.5-192.0.2.7": (
        [TCP4],
        ["gre 192.0.2.8 > 192.0.2.1", "gre 192.0.2.4 > 192.0.2.1"],
    ),
    "dport in 1000-2000": (["udp 192.0.2.7:9 > 192.0.2.1:1500"], [UDP4, LATER]),
    "dport != 53": ([TCP4], [UDP4, PING4, LATER]),
    "not dport == 53": ([TCP4, PING4, LATER], [UDP4]),
    "dport not in { 53 }": ([TCP6], [UDP4, PING6]),
    "dport >= 0": ([TCP4, f"{UDP4} fragment first"], [PING4, LATER]),
    "dport < 0": ([], [TCP4]),
    "dport == 0x50 and sport == 04000": ([TCP4], [UDP4]),
    "udp": ([UDP4, LATER], [TCP4]),
    "icmp": ([PING4], [PING6, "icmp 2001:db8::7 > 2001:db8::1"]),
    "icmp6": ([PING6], [PING4, "icmp6 192.0.2.7 > 203.0.113.1"]),
    "proto in { gre, ESP }": (["47 192.0.2.7 > 192.0.2.1", "esp ::1 > ::2"], [TCP4]),
    "icmp.type == echo-request": ([PING4], [PING6, f"{PING4} type 0", f"{PING4} fragment later"]),
    "icmp6.type == echo-request and icmp6.code != 1": ([PING6], [PING4, f"{PING6} code 1"]),
    "fragment": ([LATER, f"{TCP6} fragment first"], [TCP4, TCP6]),
    "fragment first": ([f"{UDP4} fragment first", f"{TCP6} fragment first"], [UDP4, TCP6, LATER]),
    "Fragment LATER": ([LATER, LATER6], [UDP4, TCP6, f"{UDP4} fragment first"]),
    "not fragment later": ([UDP4, TCP6, f"{TCP6} fragment first"], [LATER, LATER6]),
    "not fragment first": ([UDP4, TCP6, LATER, LATER6], [f"{TCP6} fragment first"]),
    "syn": ([f"{TCP4} syn", f"{TCP6} syn|psh|ece"], [f"{TCP4} syn|ack", f"{TCP4} syn|fin", UDP4]),
    "tcp.flags has syn|ack": ([f"{TCP4} syn|ack|psh"], [f"{TCP4} syn", UDP4]),
    "tcp.flags == syn": ([f"{TCP4} syn", f"{TCP4} syn|ece|cwr"], [f"{TCP4} syn|psh"]),
    "tcp.flags == none": ([f"{TCP4} none", f"{TCP4} ece"], [TCP4, UDP4]),
    "tcp.flags != none": ([TCP4], [f"{TCP4} none", UDP4]),
    "tcp.mss < 536": ([f"{TCP4} syn mss 535"], [f"{TCP4} syn mss 536", f"{TCP4} syn", UDP4]),
    "ttl <= 1 or dscp == 46": ([f"{TCP4} ttl 1", f"{TCP6} dscp 46"], [f"{TCP6} ttl 2 dscp 47"]),
    "length == 60": ([TCP6, f"{UDP4} length 60"], [TCP4]),
    'payload at 1 == "b\\x00\\n"': (
        [f'{TCP4} payload hex "61 62 00 0a"'],
        [f'{UDP4} payload "ab"'],
    ),
    'payload at 0 != "ab"': (
        [f'{UDP4} payload "ax"'],
        [f'{UDP4} payload "x"', f"{PING4} length 99", LATER],
    ),
    'payload at 0 == hex "ff" mask hex "0f"': (
        [f'{UDP4} payload hex "1f"'],
        [f'{UDP4} payload hex "fe"'],
    ),
    'payload at 255 == hex "00"': (
        [f"{UDP4} length 284"],
        [f"{UDP4} length 283", f"{UDP4} length 999 cut 255"],
    ),
    "not tcp and udp or ipv6": ([UDP4, TCP6], [TCP4, PING4]),
    "not (tcp or udp) and ipv4": ([PING4], [PING6, UDP4]),
}


@pytest.mark.parametrize(
    "engine", [ReferenceEngine, pytest.param(XdpEngine, marks=pytest.mark.kernel)]
)
def test_conditions(engine):
    rules = (
        f"rule c{number}: count if {condition}\n" for number, condition in enumerate(CONDITIONS)
    )
    running = engine(policy_of("".join(rules)))
    for number, (condition, packets) in enumerate(CONDITIONS.items()):
        for expected, texts in zip((1, 0), packets, strict=True):
            for text in texts:
                before = running.counters().get(f"c{number}", (0, 0))[0]
                running.run(frame_of(text))
                after = running.counters().get(f"c{number}", (0, 0))[0]
                assert after - before == expected, (condition, text)


def expand(text, name="s", **others):
    return list(policies.expand(policy_of(text, **others), name))


def test_sets_combine_from_left_to_right():
    parts = "set a = { 10.0.0.0/24 } set b = { 10.0.1.0/24, ::1 } set c = { 10.0.0.0/25 }\n"
    assert expand(parts + "set s = a + b except c") == ["10.0.0.128/25", "10.0.1.0/24", "::1/128"]
    assert expand(parts + "set s = a except c + c") == ["10.0.0.0/24"]
    assert expand(parts + "set s = a except (c + a)") == []
    assert expand("set s = {} + { 1-9 } except { 5 } except {}") == ["1-4", "6-9"]


def test_a_range_expands_to_the_fewest_prefixes():
    assert expand("set s = { 192.0.2.5-192.0.2.9 }") == [
        "192.0.2.5/32",
        "192.0.2.6/31",
        "192.0.2.8/31",
    ]
    assert expand("set s = { 0.0.0.0/1 128.0.0.0/1 ::/1 8000::/1 }") == ["0.0.0.0/0", "::/0"]


def test_host_bits_are_masked_with_a_warning():
    source = checked("set s = { 192.0.2.7/24 }\nrule r: drop if src in s")
    assert list(policies.expand(source.policy, "s")) == ["192.0.2.0/24"]
    assert [warning.code.value for warning in source.warnings] == ["W0301"]


def test_paths_are_relative_to_the_file_that_names_them():
    files = {"sub/more.xdpp": 'set s = file "é.txt"', "sub/é.txt": "192.0.2.1 # one\n"}
    assert expand('include "sub/more.xdpp"', **files) == ["192.0.2.1/32"]


def test_an_include_is_read_in_place():
    policy = policy_of('rule a: count\ninclude "b"\nrule c: count', b="rule b: count")
    assert [rule.name for rule in policy.rules] == ["link", "a", "b", "c", "default"]


# Each holds its own test block, so checking it is the test.
POLICIES = {
    "keywords are contextual": f"""
        set ports = {{ 80 }} set set = {{ 192.0.2.7 }} let drop = tcp let over = dport in ports
        rule syn: drop if drop and over and src in set
        rule rule: count log
        test "t" {{ {TCP4} => drop by syn  {UDP4} => pass by default }}""",
    "`first` and `later` are names, except after `fragment`": f"""
        let first = udp let later = fragment later set first = {{ 53 }} set fragment = {{ 80 }}
        rule later: drop if later
        rule fragment: drop if fragment first and dport in fragment
        rule first: drop if fragment and first and dport in first
        test "t" {{
          {LATER} => drop by later  {TCP4} fragment first => drop by fragment
          {UDP4} fragment first => drop by first  {UDP4} => pass
        }}""",
    "names come before their declarations": f"""
        rule r: drop if listed let listed = src in all set all = one set one = {{ 192.0.2.7 }}
        test "t" {{ {TCP4} => drop by r }}""",
    "a declared set wins over a value name": f"""
        set udp = {{ tcp }}
        rule r: drop if proto in udp
        rule other: drop if proto in icmp
        test "t" {{ {TCP4} => drop by r  {UDP4} => pass  {PING4} => drop by other }}""",
    "each field reads a value name its own way": f"""
        set pings = {{ echo-request }}
        rule r: drop if icmp.type in pings or icmp6.type in pings
        test "t" {{ {PING4} type 8 => drop  {PING6} type 128 => drop  {PING6} type 8 => pass }}""",
    "neighbour discovery comes first": f"""
        rule all: drop
        test "t" {{
          {PING6} type neighbor-solicitation ttl 255 => pass by link
          {PING6} type 135 ttl 254 => drop by all
          icmp6 fe80::1 > ff02::1 type 130 ttl 1 => pass by link
          {PING6} type 130 => drop
        }}""",
    "a policy's own link rule runs where it is written": f"""
        rule first: drop if ttl == 255 and src == 2001:db8::7
        rule link: pass if icmp6.type == 135
        default drop
        test "t" {{
          {PING6} type 135 ttl 255 => drop by first
          {PING6} type 135 => pass by link
          icmp6 ::2 > ::1 type 136 ttl 255 => drop by default
        }}""",
    "a bucket starts full, refills smoothly, and takes nothing when over": f"""
        rule r: drop over 10/s burst 3 per src
        test "t" {{
          {UDP4} times 3 => pass  {UDP4} times 50 => drop
          wait 99ms {UDP4} => drop  wait 1ms {UDP4} => pass  {UDP4} => drop
          wait 1h {UDP4} times 3 => pass  {UDP4} => drop
        }}
        test "each test starts empty" {{ {UDP4} => pass }}""",
    "a byte bucket needs the whole length": f"""
        rule small: drop if udp over 8kbit/s burst 1kbyte
        rule default-burst: drop if tcp over 1byte/s
        test "t" {{
          {UDP4} length 600 => pass  {UDP4} length 401 => drop  {UDP4} length 400 => pass
          {TCP6} length 65575 => pass  {TCP6} => drop
        }}""",
    "keys": f"""
        rule ports: drop if ttl == 1 over 1/d per dport
        rule hosts: drop if ttl == 2 over 1/d per src
        rule nets: pass if ttl == 3 under 1/d per src/24/48
        test "a packet without the key skips the rule" {{ {PING4} ttl 1 times 5 => pass }}
        test "families share a port" {{ {TCP4} ttl 1 => pass  {TCP6} ttl 1 => drop }}
        test "an IPv6 source is a /64" {{
          gre 2001:db8::1 > ::1 ttl 2 => pass  gre 2001:db8::2 > ::1 ttl 2 => drop
          gre 2001:db8:0:1::1 > ::1 ttl 2 => pass
        }}
        test "under" {{
          gre 192.0.2.1 > 192.0.2.1 ttl 3 => pass by nets
          gre 192.0.2.2 > 192.0.2.1 ttl 3 => pass by default
        }}""",
    "a scan counts TCP and UDP apart, within one window": """
        rule r: drop over 2 ports in 10s per src
        test "t" {
          tcp 192.0.2.7:9 > 192.0.2.1:53 times 9 => pass  wait 9s
          udp 192.0.2.7:9 > 192.0.2.1:53 => pass
          udp 192.0.2.7:9 > 192.0.2.1:54 => drop
          tcp 192.0.2.7:9 > 192.0.2.1:53 => drop
          icmp 192.0.2.7 > 192.0.2.1 => pass  wait 1s
          udp 192.0.2.7:9 > 192.0.2.1:54 => pass
        }""",
    "a ban takes the prefix of its meter": f"""
        dynamic set bans
        rule banned: drop if src in bans
        rule r: ban bans for 1m if udp over 1/d per src/20/32
        test "t" {{
          add bans 192.0.2.7 for 1s  wait 1s
          {UDP4} => pass  {UDP4} => drop by r
          gre 192.0.15.255 > 192.0.2.1 => drop by banned  gre 192.0.16.0 > 192.0.2.1 => pass
          {TCP4} => drop by banned  wait 1m  {TCP4} => pass
        }}""",
    "adding again keeps the later expiry": f"""
        dynamic set s
        rule r: drop if src in s
        test "t" {{ add s 192.0.2.7 for 1h  add s 192.0.2.7 for 1s  wait 59m  {TCP4} => drop }}""",
    "a full set gives up its own soonest entry, and never an operator's": """
        dynamic set s size 3
        rule in: drop if src in s
        rule long: ban s for 1h if ttl == 1
        rule short: ban s for 1m if ttl == 2
        test "t" {
          add s 192.0.2.1 for 1s
          gre 192.0.2.2 > 192.0.2.9 ttl 1 => drop  gre 192.0.2.3 > 192.0.2.9 ttl 2 => drop
          gre 192.0.2.4 > 192.0.2.9 ttl 1 => drop
          gre 192.0.2.1 > 192.0.2.9 => drop  gre 192.0.2.2 > 192.0.2.9 => drop
          gre 192.0.2.3 > 192.0.2.9 => pass  gre 192.0.2.4 > 192.0.2.9 => drop
        }""",
}


@pytest.mark.parametrize("name", POLICIES)
def test_policy_passes_its_own_tests(name):
    assert policy_of(POLICIES[name]).tests


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_as_people_type_it(ending):
    lines = [
        "\ufeff# Köln",
        "SET Web = { 80,\t443, } # ünd",
        "RULE a: DROP IF TCP AND DPort IN Web",
        "# end",
    ]
    typed = policy_of(ending.join(lines).encode())
    assert typed.rules == policy_of("rule a: drop if tcp and dport in { 80, 443 }").rules
    assert typed.rules[1].span.line == 3


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_has_tests_and_no_warning(path):
    source = policies.checked(path)
    assert (bool(source.policy.tests), source.warnings) == (True, ())
