"""Worked examples of the tests that signatures use."""

import pytest

from tests.support.analysis import outcome_of, read

UDP, TCP = "udp 192.0.2.1:7 > 192.0.2.2:9", "tcp [2001:db8::1]:7 > [2001:db8::2]:9"
PING, PIECE = "icmp 192.0.2.1 > 192.0.2.2", "udp 192.0.2.1 > 192.0.2.2 fragment later length 99"


def after(count, text):
    return f'{UDP} payload "{"." * count}{text}"'


# A condition, the packets that meet it, and some that do not.
CASES = [
    ('payload contains "abc"', [after(0, "abc"), after(253, "abc")], [after(254, "abc"), PIECE]),
    ('payload contains "abc" within 1500', [after(1497, "abc")], [after(1498, "abc")]),
    ('payload contains "abc" within 4', [after(1, "abc")], [after(2, "abc"), after(0, "ABC")]),
    ('payload contains "aB@" within 9 nocase', [after(1, "Ab@")], [after(1, "Ab`")]),
    ('payload contains hex "61 e0" nocase', [after(0, r"A\xe0")], [after(0, r"a\xc0")]),
    ('payload contains hex "0000"', [f"{UDP} length 30"], [f"{UDP} length 30 cut 1", PING]),
    ("payload.length == 2", [f"{UDP} length 30 cut 0", f"{TCP} options 12 length 74"], [UDP]),
    ("payload.length != 2", [UDP, f"{TCP} mss 9"], [PING, PIECE]),
    ("tcp.window < 9", [f"{TCP} window 8"], [TCP, UDP]),
    ("vlan != 7", [f"{PING} vlan 0", f"{PIECE} vlan 4095"], [f"{UDP} vlan 7", UDP]),
    ("not vlan == 7", [UDP], [f"{UDP} vlan 7"]),
    ("dst == src", ["icmp6 2001:db8::1 > 2001:db8::1"], [TCP, PING]),
    ("src != dst", [TCP, PIECE], ["icmp 192.0.2.1 > 192.0.2.1"]),
    ("sport == dport", ["udp 192.0.2.1:7 > 192.0.2.2:7"], [UDP, PING, PIECE]),
    ("sport != dport", [UDP], ["udp 192.0.2.1:7 > 192.0.2.2:7", PING, PIECE]),
]


@pytest.mark.parametrize(("condition", "inside", "outside"), CASES)
def test_the_reference(condition, inside, outside):
    policy = read(f"rule r: drop if {condition}")
    deciders = [outcome_of(policy, each)[1] for each in inside + outside]
    assert deciders == ["r"] * len(inside) + ["default"] * len(outside)


def test_the_new_words_are_still_names():
    text = """
        let vlan = udp
        let contains = dport == 9
        set within = { 7 }
        rule nocase: drop if vlan and contains and sport in within
    """
    assert outcome_of(read(text), UDP) == ("drop", "nocase")
