"""`reply`, `track replies` and `synproxy`, as far as they go without a kernel."""

import pytest

import xdpp
from tests.cli.test_commands import run
from tests.support.files import policy_of
from tests.support.network import frame_of
from xdpp.captures import PcapWriter
from xdpp.captures.frame import CapturedFrame
from xdpp.commands.explain import read_packet
from xdpp.compiler.formatter.layout import format_policy
from xdpp.compiler.front.source import Source
from xdpp.compiler.pipeline import build_program, optimized_program
from xdpp.model.printer import format_packet, format_rule

POLICY = "rule replies: pass if reply\ndefault drop\n"
FROM4, FROM6 = "198.51.100.7 > 203.0.113.1", "2001:db8::7 > 2001:db8::1"
UDP = "udp 198.51.100.7:53 > 203.0.113.1:4000"


@pytest.mark.parametrize(
    ("packet", "verdict"),
    [
        (UDP, "drop"),
        (f"{UDP} established", "drop"),
        (f"{UDP} reply", "pass"),
        (f"{UDP} fragment first reply", "pass"),
        (f"udp {FROM4} fragment later reply", "drop"),
        (f"icmp {FROM4} reply", "pass"),
        (f"icmp {FROM4} type echo-request reply", "drop"),
        (f"icmp {FROM4} type time-exceeded reply", "pass"),
        (f"icmp6 {FROM6} type packet-too-big reply", "pass"),
        (f"gre {FROM4} reply", "drop"),
    ],
)
def test_which_packets_can_be_replies(policy_file, packet, verdict):
    assert xdpp.explain(policy_file(POLICY), packet).verdict == verdict
    assert read_packet(format_packet(read_packet(packet))) == read_packet(packet)


def test_an_assertion_holds_for_every_table_of_exchanges(policy_file):
    xdpp.check(policy_file(POLICY + 'assert "a": drop if icmp.type == 8 or fragment later'))
    with pytest.raises(xdpp.PolicyError) as raised:
        xdpp.check(policy_file(POLICY + 'assert "a": drop if udp'))
    assert "example: udp 198.51.100.7:4000 > 203.0.113.1:80 reply" in str(raised.value)


def test_the_new_words_break_no_policy():
    text = "let reply = udp\nlet Reply = tcp\nset mss = { 1 }\nset replies = { 2 }\n"
    text += "rule synproxy: drop if reply and dport in mss\nrule wscale:   drop if Reply\n"
    assert [format_rule(rule) for rule in policy_of(text).rules[1:3]] == [
        "rule synproxy: drop if udp and dport in mss",
        "rule wscale: drop if tcp",
    ]
    assert "drop if Reply" in format_policy(Source("p", text))


def test_track_replies_may_follow_a_meter():
    policy = policy_of(
        "rule a: drop over 1/s per src\ntrack replies 9\nrule b: drop over 1/s per src track 8"
    )
    assert (policy.exchanges.size, [rule.meter.track for rule in policy.rules[1:3]]) == (
        9,
        [65536, 8],
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("track replies 0", "`track replies`"),
        ("track replies 5000000", "4,?194,?304"),
        ("track replies 1 track replies 2", "two `track replies` lines"),
        ("track reply 100", "track replies N|`replies`"),
        ("rule a: synproxy wscale 15", "`wscale`"),
        ("rule a: synproxy mss 0", "`mss`"),
        ("rule a: synproxy mss", r"synproxy \[mss N\]"),
    ],
)
def test_bad_input(policy_file, text, said):
    with pytest.raises(xdpp.PolicyError, match=said):
        xdpp.check(policy_file(text))


def test_diff_sees_the_condition_the_size_and_the_options(policy_file):
    def changes(old, new):
        found = xdpp.diff(policy_file(old, "old.xdpp"), policy_file(new, "new.xdpp")).changes
        return [(each.kind, each.example.endswith(" reply")) for each in found]

    assert changes("default drop", POLICY) == [("passed", True)]
    assert changes(POLICY, f"track replies 9 {POLICY}") == [("replies", True)]
    assert changes(POLICY, f"track replies 262144 {POLICY}") == []
    assert changes("rule a: synproxy", "rule a: synproxy wscale 7 mss 1460") == []
    assert changes("rule a: synproxy", "rule a: synproxy wscale 8") == [("action", False)]


def test_the_fallback_says_what_it_does():
    program = optimized_program(policy_of(f"rule web: synproxy if dport == 80\n{POLICY}"))
    rules = build_program(program, with_xdp=False).manifest.iptables.rules
    found = {rule.name: rule.fidelity for rule in rules}
    assert (found["web"], found["replies"], found["default"]) == ("approximate", "unable", "exact")


def test_what_the_warnings_make_of_reply(policy_file):
    def warned(text):
        return {each.code.value: each.hint for each in xdpp.check(policy_file(text)).warnings}

    assert set(warned("rule web: synproxy if dport == 443\ndefault pass")) == {"W0817"}
    assert warned("rule web: synproxy if tcp and dport == 443") == {}
    assert "pass `reply`" in warned("default drop")["W0809"]
    assert set(warned(POLICY)) == {"W0807", "W0808"}
    assert set(warned(f"rule web: pass if tcp and dport == 80\n{POLICY}")) == {
        "W0806",
        "W0807",
        "W0808",
    }


@pytest.mark.parametrize("word", ["reply", "established"])
def test_a_capture_cannot_show_it(policy_file, tmp_path, word):
    capture = tmp_path / "one.pcap"
    with capture.open("wb") as stream:
        PcapWriter(stream).write(CapturedFrame(0, frame_of(UDP), 42))
    old, new = policy_file(f"rule a: drop if not {word}", "old.xdpp"), policy_file("default pass")
    with pytest.warns(xdpp.XdppWarning, match=f"`{word}` is taken as false"):
        assert [each.verdict for each in xdpp.replay(old, capture)] == ["drop"]
    assert f"`{word}` is taken as false" in "".join(
        run("diff", old, new, "--capture", capture, code=1)
    )
