"""XDP comes before NAT, and the rules of the filter table after it."""

import pytest

from tests.compiler.importer.support import DNS, SSH, Import, saved

PUBLISHED = """*nat
:ports - [0:0]
-A PREROUTING -m addrtype --dst-type LOCAL -j ports
-A POSTROUTING -s 192.0.2.0/24 ! -o br0 -j MASQUERADE
-A ports ! -i br0 -p tcp --dport 22 -j DNAT --to-destination 192.0.2.2:80
-A ports -p udp --dport 53 -j REDIRECT --to-ports 5353
COMMIT
"""


def test_a_published_port_and_the_replies_to_guests_get_past_input():
    made = Import(PUBLISHED + saved("-A INPUT -p udp --dport 5353 -j ACCEPT", "DROP"))
    assert all(map(made.passes, (SSH, DNS, f"{SSH}2 reply")))
    assert not any(map(made.passes, (f"{SSH}2", f"{DNS}4")))
    assert "before NAT" in made.diagnostics[-1].message
    assert "forwarded traffic" in made.text


def test_forward_is_judged_by_the_port_that_arrives():
    rules = """
    -A FORWARD -s 198.19.0.0/16 -j DROP
    -A FORWARD -d 192.0.2.2/32 -o br0 -p tcp --dport 80 -j ACCEPT
    """
    made = Import(PUBLISHED + saved(rules, "DROP", chain="FORWARD"), chain="FORWARD")
    assert made.passes(SSH)
    assert not any(map(made.passes, (SSH.replace("198.18", "198.19"), SSH.replace(":22", ":80"))))


def test_nat_leaves_replies_as_they_are():
    redirect = saved("-A PREROUTING -p udp -j REDIRECT --to-ports 9", "ACCEPT", "nat", "PREROUTING")
    for rules in (
        saved("-A INPUT -p udp --dport 9 -j DROP"),
        saved("-A INPUT -p udp --dport 53 -j ACCEPT", "DROP"),
    ):
        made = Import(redirect + rules)
        assert [made.passes(DNS), made.passes(f"{DNS} reply")] == [False, True]


def forwarding(nat, rules, policy="DROP", tool="iptables"):
    tables = f"*nat\n{nat}\nCOMMIT\n" + saved(rules, policy, chain="FORWARD", tool=tool)
    return Import(tables, chain="FORWARD")


TO_GUEST = "-A PREROUTING -d 203.0.113.1 -p tcp --dport 22 -j DNAT --to-destination 192.0.2.2:80"
GUEST = "-A FORWARD -s 192.0.2.2 -j ACCEPT\n-A FORWARD -d 192.0.2.2 -j ACCEPT"


@pytest.mark.parametrize(
    ("rule", "policy"),
    [("--ctstate DNAT -j ACCEPT", "DROP"), ("! --ctstate DNAT -j DROP", "ACCEPT")],
)
def test_the_dnat_state_holds_though_nat_changes_what_its_rule_tests(rule, policy):
    made = forwarding(TO_GUEST, f"-A FORWARD -m conntrack {rule}", policy)
    assert [made.passes(SSH), made.passes(f"{DNS} reply"), made.passes(DNS)] == [True, True, False]


def test_later_packets_have_the_dnat_state_before_the_nat_table():
    rule = "-A PREROUTING -p tcp ! --syn -m conntrack ! --ctstate DNAT -j DROP"
    made = Import(f"*mangle\n{rule}\nCOMMIT\n*nat\n{TO_GUEST}\nCOMMIT\n")
    assert made.passes(f"{SSH} ack")


def test_an_icmp_error_follows_its_flow_through_nat():
    made = forwarding(TO_GUEST, GUEST)
    assert made.passes("icmp 198.18.0.1 > 203.0.113.1 type 3 code 4")
    assert not made.passes("icmp 198.18.0.1 > 203.0.113.1 type 8")


@pytest.mark.parametrize(
    "target", ["MASQUERADE", "SNAT --to 203.0.113.1", "NETMAP --to 203.0.113.1"]
)
def test_what_comes_back_through_source_nat_passes(target):
    made = forwarding(f"-A POSTROUTING -s 192.0.2.2 -j {target}", GUEST)
    packets = f"{DNS} reply", "gre 198.18.0.1 > 203.0.113.1", DNS
    assert list(map(made.passes, packets)) == [True, True, False]


def test_what_nat_takes_away_from_the_chain_lists_no_source():
    rules = """
    -A FORWARD -p udp -m recent --rcheck --seconds 60 -j DROP
    -A FORWARD -m recent --set -j ACCEPT
    """
    made = forwarding("-A PREROUTING -p tcp -j REDIRECT --to-ports 80", rules, "ACCEPT")
    assert [made.passes(SSH), made.passes(DNS), made.passes(DNS)] == [True, True, False]


@pytest.mark.parametrize(("state", "table"), [("UNTRACKED", "raw"), ("DNAT", "nat")])
def test_a_state_whose_table_the_file_lacks(state, table):
    rule = f"-A INPUT -p udp -m conntrack --ctstate {state} -j ACCEPT"
    listed, whole = Import(f"-P INPUT DROP\n{rule}"), Import(saved(rule, "DROP"))
    assert [listed.passes(DNS), listed.passes(SSH), whole.passes(DNS)] == [True, False, False]
    assert any(f"does not show the {table} table" in text for _, text in listed.warnings)
    assert any(f"has no {table} table" in each.message for each in whole.diagnostics)


@pytest.mark.parametrize("nat", ["-A POSTROUTING -j MASQUERADE", TO_GUEST])
def test_what_a_helper_expects_is_translated_too(nat):
    rule = "-A FORWARD -d 192.0.2.2 -m state --state RELATED{} -j ACCEPT"
    assert forwarding(nat, rule.format(" -m helper --helper tftp")).passes(DNS)
    assert not forwarding(nat, rule.format("")).passes(DNS)


def test_a_rule_for_related_tcp_is_meant_for_a_helper():
    made = Import(saved("-A INPUT -p tcp --dport 22 -m state --state RELATED -j ACCEPT", "DROP"))
    assert [made.passes(SSH), made.passes(f"{SSH}2"), made.is_exact] == [True, False, False]


@pytest.mark.parametrize(
    ("there", "passed"), [("2001:db8::2", [80]), ("[2001:db8::2]:80", [80, 81])]
)
def test_an_ipv6_destination_is_read_whole(there, passed):
    made = forwarding(
        f"-A PREROUTING -p tcp --dport 80:81 -j DNAT --to-destination {there}",
        "-A FORWARD -d 2001:db8::2 -p tcp --dport 80 -j ACCEPT",
        tool="ip6tables",
    )
    packet = "tcp [2001:db8::9]:9 > [2001:db8:1::1]:{}"
    assert [port for port in (80, 81, 82) if made.passes(packet.format(port))] == passed


def test_a_redirected_rule_keeps_its_protocol():
    rules = """
    -A INPUT -m state --state ESTABLISHED -j ACCEPT
    -A INPUT -p tcp --syn --dport 53 -j ACCEPT
    """
    nat = "*nat\n-A PREROUTING -p tcp --dport 22 -j REDIRECT --to-ports 53\nCOMMIT\n"
    made = Import(nat + saved(rules, "DROP"))
    assert list(map(made.passes, (SSH, DNS, DNS.replace(":53", ":22")))) == [True, False, False]


def test_a_blocked_source_stays_blocked_through_nat():
    nat = f"{TO_GUEST}\n-A POSTROUTING -j MASQUERADE"
    made = forwarding(nat, f"-A FORWARD -s 198.18.0.1 -j DROP\n{GUEST}")
    packets = (
        "udp {}:9 > 203.0.113.1:9 reply",
        "gre {} > 203.0.113.1",
        "icmp {} > 203.0.113.1 type 3",
    )
    assert not any(made.passes(each.format("198.18.0.1")) for each in packets)
    assert all(made.passes(each.format("198.18.0.2")) for each in packets)
