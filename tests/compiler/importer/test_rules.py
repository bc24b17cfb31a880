"""What the imported policy looks like, and what it does with state and rates."""

import pytest

from tests.compiler.importer.support import DNS, SSH, Import, saved
from tests.support.files import checked
from xdpp.compiler import importer
from xdpp.compiler.formatter.layout import format_policy
from xdpp.compiler.front.source import Source
from xdpp.compiler.symbolic.bdd import OutOfBudget

ESTABLISHED = "-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n"
WEB_HOST = """
-A INPUT -i lo -j ACCEPT
-A INPUT -j blocked
-A INPUT -p tcp -m tcp --dport 22 -m comment --comment "SSH from the office" -j office
-A INPUT -p tcp -m multiport --dports 80,443 -j ACCEPT
-A INPUT -p icmp -m icmp --icmp-type 8 -j ACCEPT
-A INPUT -m limit --limit 3/min -j LOG
-A blocked -s 198.18.0.1/32 -m comment --comment spam -j DROP
-A blocked -s 198.18.0.7/32 -j DROP
-A blocked -s 198.19.0.0/16 -j DROP
-A office -s 192.0.2.9/32 -j RETURN
-A office -s 192.0.2.0/24 -j ACCEPT
"""


def test_a_policy_reads_as_a_person_would_write_it():
    made = Import(saved(WEB_HOST, "DROP"))
    assert made.is_exact
    assert "  198.18.0.1,  # spam\n" in made.text
    assert "# SSH from the office\nrule ssh-from-the-office:" in made.text
    assert made.statements[-7:] == [
        "rule ipv6: pass if ipv6",
        "rule drop-blocked: drop if src in blocked",
        "rule ssh-from-the-office: pass if tcp and dport == 22 and src in 192.0.2.0/24"
        " and src != 192.0.2.9",
        "rule allow-http-https: pass if tcp and dport in { 80, 443 }",
        "rule allow-echo-request: pass if icmp.type == echo-request",
        "rule fragments: pass if fragment later",
        "default drop log",
    ]
    assert format_policy(Source("", made.text)) == made.text
    assert not {each.code.slug for each in checked(made.text).warnings} - {
        *("drops-packet-too-big", "drops-dhcp", "drops-replies")  # as the ruleset does
    }


def test_a_rule_of_both_families_is_written_once():
    rules = "-A INPUT -p tcp --dport 22 -j ACCEPT\n-A INPUT -p udp --dport {} -j ACCEPT"
    both = saved(rules.format(68), "DROP") + saved(rules.format(546), tool="ip6tables")
    assert Import(both).statements == [
        "rule allow-ssh: pass if tcp and dport == 22",
        "rule allow-dhcp: pass if ipv4 and udp and dport == 68",
        "rule fragments: pass if ipv4 and fragment later",
        "rule allow-dhcp6: pass if ipv6 and udp and dport == 546",
        "rule allow-rest: pass if ipv6",
        "default drop",
    ]


@pytest.mark.parametrize(
    ("rules", "policy", "line"),
    [
        ("-A INPUT -p tcp -m mark --mark 1 -j DROP", "ACCEPT", 0),
        ("-A INPUT -p tcp -m mark --mark 1 -j ACCEPT", "DROP", 0),
        ("-A INPUT -p tcp -m mark ! --mark 1 -j c\n-A c -j DROP", "ACCEPT", 0),
        ("-A INPUT -j c\n-A c -p tcp -m time --weekdays Mon -j RETURN\n-A c -j DROP", "ACCEPT", 1),
        ("-A INPUT -p tcp -j NFQUEUE --queue-num 1", "DROP", 0),
        ("-A INPUT -s 198.18.0.0/255.255.0.255 -j DROP", "ACCEPT", 0),
        ("-A INPUT -p tcp -m tcp --dport 22 --tcp-option 8 -j DROP", "ACCEPT", 0),
        ("-A INPUT -m set --match-set missing src -j DROP", "ACCEPT", 0),
        ("-A INPUT -p tcp -m limit --limit 1/s -j DROP", "ACCEPT", 0),
        ("-A INPUT -i eth0 -j DROP\n-A INPUT -i eth0.7 -p udp -j DROP", "ACCEPT", 0),
    ],
)
def test_what_xdp_cannot_test_passes_and_stays_as_a_comment(rules, policy, line):
    made, rule = Import(saved(rules, policy)), rules.splitlines()[line]
    assert made.passes(SSH)
    assert not made.is_exact
    assert rule in dict(made.warnings)
    assert any(each.startswith("#") and each.endswith(rule) for each in made.text.splitlines())


def test_an_inexact_pass_keeps_its_other_conditions():
    made = Import(
        saved("-A INPUT -p tcp --dport 22 -m mac --mac-source 2:0:0:0:0:1 -j ACCEPT", "DROP")
    )
    assert [made.passes(SSH), made.passes(DNS)] == [True, False]


def test_a_drop_that_an_inexact_pass_hides_is_reported():
    made = Import(saved("-A INPUT -m mark --mark 1 -j ACCEPT\n-A INPUT -p udp -j DROP"))
    assert "inexact rule above" in dict(made.warnings)["-A INPUT -p udp -j DROP"]


@pytest.mark.parametrize(
    ("devices", "passes", "is_exact"),
    [(["eth0"], False, True), (["eth1"], True, True), (["ens3"], False, True), ([], True, False)],
)
def test_dev_settles_interfaces(devices, passes, is_exact):
    made = Import(
        saved("-A INPUT -i eth1 -j ACCEPT\n-A INPUT -i lo -j ACCEPT", "DROP"), devices=devices
    )
    assert (made.passes(SSH), made.is_exact) == (passes, is_exact)


def test_reject_drops_and_says_so():
    made = Import(saved("-A INPUT -p tcp -j REJECT --reject-with tcp-reset"))
    assert not made.passes(SSH)
    assert "answers the sender" in made.warnings[0][1]


@pytest.mark.parametrize(
    "rules",
    [
        "-A INPUT -p udp -m limit --limit 2/sec --limit-burst 4 -j ACCEPT\n-A INPUT -p udp -j DROP",
        "-A INPUT -p udp -j c\n-A c -m limit --limit 120/m --limit-burst 4 -j RETURN\n-A c -j DROP",
        "-A INPUT -p udp -m hashlimit --hashlimit-above 2/sec --hashlimit-burst 4 "
        "--hashlimit-name a -j c\n-A c -m limit -j LOG\n-A c -j DROP",
    ],
)
def test_a_limit_becomes_one_meter(rules):
    made = Import(saved(rules))
    assert made.is_exact
    assert [made.passed(DNS, 9), made.wait(1), made.passed(DNS, 9)] == [4, None, 2]
    assert made.passed(SSH, 9) == 9


def test_hashlimit_keeps_its_keys():
    rule = "-A INPUT -p udp -m hashlimit --hashlimit-above 9/sec --hashlimit-name a {} -j DROP"
    for tool, options, meter in (
        ("iptables", "--hashlimit-mode dstport,srcip --hashlimit-srcmask 24", "src/24/64, dport"),
        ("ip6tables", "--hashlimit-mode srcip", "src/32/128"),
    ):
        made = Import(saved(rule.format(options), tool=tool))
        assert made.statements[-2].endswith(f"drop if udp over 9/s burst 5 per {meter}")


def test_a_limit_that_other_packets_share_is_not_exact():
    made = Import(saved("-A INPUT -p udp -m limit --limit 2/s -m udp --dport 53 -j ACCEPT", "DROP"))
    assert "use up this limit too" in made.warnings[0][1]


def test_a_flood_that_iptables_drops_above_cannot_use_up_a_limit():
    rules = """
    -A INPUT -m state --state INVALID -j DROP
    -A INPUT -p tcp --dport 22 -m limit --limit 1/hour --limit-burst 2 -j ACCEPT
    """
    made = Import(saved(rules, "DROP"))
    made.passed(f"{SSH} syn|ack", 9)
    assert made.passed(f"{SSH} syn", 9) == 2


def test_established_passes_replies_and_nothing_new():
    made = Import(saved(ESTABLISHED + "-A INPUT -p tcp --dport 22 --syn -j ACCEPT", "DROP"))
    error = "icmp 198.18.0.1 > 203.0.113.1 type 3 code 4"
    assert all(map(made.passes, (f"{SSH} syn", f"{SSH} established", f"{DNS} reply", error)))
    assert not any(map(made.passes, (f"{SSH} ack", DNS, "icmp 198.18.0.1 > 203.0.113.1")))


def test_a_flow_that_was_let_in_goes_on_though_no_socket_shows_it():
    limit = "-m state --state NEW -m limit --limit 1/hour"
    made = Import(saved(f"{ESTABLISHED}-A INPUT -p udp --dport 53 {limit} -j ACCEPT", "DROP"))
    assert made.passed(DNS, 20) == 20
    assert "#   rule limit-dns: pass if udp and dport == 53 under 1/h burst 5\n" in made.text
    rules = (ESTABLISHED + "-A INPUT -p tcp --dport 22 --syn -j ACCEPT").replace("INPUT", "FORWARD")
    assert Import(saved(rules, "DROP", chain="FORWARD"), chain="FORWARD").passes(f"{SSH} ack")


def test_a_limit_before_conntrack_is_kept():
    limit = "-A PREROUTING -p udp -m hashlimit --hashlimit-above 9/s --hashlimit-name a -j DROP"
    made = Import(saved(limit, table="raw", chain="PREROUTING") + saved(ESTABLISHED))
    assert made.passed(DNS, 20) == 5


@pytest.mark.parametrize(
    ("tool", "scanner", "neighbour"),
    [("iptables", "198.18.0.1", "198.18.0.2"), ("ip6tables", "[2001:db8::1]", "[2001:db8::2]")],
)
def test_a_recent_list_bans_one_address_for_its_time(tool, scanner, neighbour):
    rules = """
    -A INPUT -m recent --rcheck --seconds 60 --name scan -j DROP
    -A INPUT -m recent --remove --name scan
    -A INPUT -p tcp --dport 23 -m recent --set --name scan -j LOG
    -A INPUT -p tcp --dport 23 -j DROP
    """
    made = Import(saved(rules, tool=tool))
    assert made.is_exact

    def passes(source, port):
        return made.passes(f"tcp {source}:4000 > {neighbour}:{port}")

    assert [passes(scanner, 80), passes(scanner, 23), passes(scanner, 80)] == [True, False, False]
    assert passes(neighbour, 80)
    made.wait(61)
    assert passes(scanner, 80)


def test_port_knocking_works_or_else_the_port_is_open():
    rules = """
    -A INPUT -p tcp --dport 22 -m recent --rcheck --seconds 9 --name knock -j ACCEPT
    -A INPUT -p udp --dport 53 {} -m recent --set --name knock
    """
    made = Import(saved(rules.format(""), "DROP"))
    assert [made.passes(SSH), made.passes(DNS), made.passes(SSH)] == [False, False, True]
    assert Import(saved(rules.format("-m mark --mark 1"), "DROP")).passes(SSH)


def test_a_set_that_rules_fill_is_dynamic():
    rules = """
    -A INPUT -m set --match-set bad src -j DROP
    -A INPUT -p udp -j SET --add-set bad src
    -A INPUT -p udp -j DROP
    """
    made = Import(saved(rules), "create bad hash:ip timeout 60 netmask 24\n")
    assert made.is_exact
    assert not made.passes(DNS.replace("0.1:", "0.9:"))
    assert [made.passes(SSH), made.wait(61), made.passes(SSH)] == [False, None, True]


def test_timed_entries_are_not_frozen_into_the_policy():
    sets = (
        "create bad hash:ip timeout 600\nadd bad 198.18.0.1 timeout 9\nadd bad 198.18.0.2 timeout 0"
    )
    made = Import(saved("-A INPUT -m set --match-set bad src -j DROP"), sets)
    assert [made.passes(SSH), made.passes(SSH.replace("0.1:", "0.2:"))] == [True, False]
    assert "1 entry with a timeout" in made.warnings[0][1]


def test_a_string_is_searched_for_in_the_payload():
    search = '-A INPUT -p udp -m string --hex-string "|ff|Get" --algo bm {} -j DROP'
    anywhere, window = (Import(saved(search.format(e))) for e in ("--icase", "--from 30 --to 35"))
    for payload, verdicts in {
        "xx\\xffGet": [0, 0],
        "\\xffGet": [0, 1],
        "xx\\xffGET": [0, 1],
    }.items():
        assert [e.passes(f'{DNS} payload "{payload}"') for e in (anywhere, window)] == verdicts
    assert anywhere.passes(f'{DNS} payload "Get"')


def test_comments_and_names_stay_text():
    names = [
        "default",
        "link",
        "22",
        "é ü",
        'a\\" b',
        "xdpp: allow never-fires",
        "\x1b[2J\x0c\u2028x",
    ]
    rules = (
        f'-A INPUT -p tcp --dport {n} -m comment --comment "{e}" -j DROP'
        for n, e in enumerate(names)
    )
    made = Import(saved("RULES").replace("RULES", "\n".join(rules)))
    assert len(made.statements) == len(names) + 2
    assert made.text.replace("\n", "").isprintable()
    assert "xdpp:" not in made.text


def test_xdpps_own_chains_are_not_imported():
    assert Import(saved("-A INPUT -j xdpp.g1.filter\n-A xdpp.g1.filter -j DROP")).passes(SSH)


def test_a_ruleset_too_complex_to_simplify_means_the_same(monkeypatch):
    def give_up(_):
        raise OutOfBudget

    monkeypatch.setattr(importer, "Diagrams", give_up)
    limit = "-A INPUT -p udp -m hashlimit --hashlimit-upto 9/s --hashlimit-name a -j ACCEPT"
    made = Import(saved(WEB_HOST + limit, "DROP"))
    assert any("too complex" in each.message for each in made.diagnostics)
    sources = ("192.0.2.8", "192.0.2.9", "198.18.0.7")
    assert [made.passes(SSH.replace("198.18.0.1", each)) for each in sources] == [1, 0, 0]
    assert made.passed(DNS.replace("0.1:", "0.2:"), 9) == 5


@pytest.mark.parametrize(
    "rules",
    [
        "-A INPUT -m recent --rcheck --second 1 -j DROP\n-A INPUT -p tcp -m recent --set -j DROP",
        "-A INPUT -m recent --rcheck --mask 255.0.255.0 -j DROP\n"
        "-A INPUT -p tcp -m recent --set --mask 255.0.255.0 -j DROP",
        "-A INPUT -m hashlimit --hashlimit-above 1/h --hashlimit-mod srcip -j DROP",
        "-A other -m hashlimit --hashlimit-above 99/s --hashlimit-name a\n"
        "-A INPUT -m hashlimit --hashlimit-above 1/h --hashlimit-name a -j DROP",
        "-A INPUT -s 198.18.0.1,198.18.0.2 -m limit --limit 1/h -j ACCEPT\n-A INPUT -j DROP",
        "-A INPUT -p udp -m policy --dir in --proto esp -j ACCEPT\n-A INPUT -j DROP",
        "-A INPUT -i vlan7 -j ACCEPT\n-A INPUT -j DROP",
    ],
)
def test_a_setting_that_is_not_certain_is_not_guessed(rules):
    made = Import(saved(rules))
    made.passes(SSH)
    assert made.passed(DNS, 9) == 9
    assert not made.is_exact


def test_rules_for_other_interfaces_get_a_note():
    made = Import(saved("-A INPUT -i ens3 -j ACCEPT\n-A INPUT -i lo -j ACCEPT", "DROP"))
    assert "the rules for ens3 are taken not to apply" in [e.message for e in made.diagnostics]


@pytest.mark.parametrize(("option", "has_lapsed"), [("", True), ("--exist", False)])
def test_an_entry_is_renewed_only_where_iptables_renews_it(option, has_lapsed):
    rules = f"""
    -A INPUT -p udp -j SET --add-set bad src {option}
    -A INPUT -p udp -j DROP
    -A INPUT -m set --match-set bad src -j DROP
    """
    made = Import(saved(rules), "create bad hash:ip timeout 3")
    for _ in range(2):
        made.passes(DNS)
        made.wait(2)
    assert made.passes(SSH) == has_lapsed


def test_the_chains_policy_can_ban():
    rules = (
        "-A INPUT -m recent --rcheck -j DROP\n-A INPUT -p tcp -j ACCEPT\n-A INPUT -m recent --set"
    )
    made = Import(saved(rules, "DROP"))
    assert [made.passes(SSH), made.passes(DNS), made.passes(SSH)] == [True, False, False]


def test_a_limit_that_drops_above_established_is_kept():
    rules = "-A INPUT -p udp -m limit --limit 1/s -j ACCEPT\n-A INPUT -p udp -j DROP\n"
    assert Import(saved(rules + ESTABLISHED, "DROP")).passed(DNS, 9) == 5


def test_a_drop_that_a_drop_above_covers_is_no_loss():
    rules = (
        "-A INPUT -m state --state INVALID -j DROP\n-A INPUT -p tcp --tcp-flags ALL NONE -j DROP"
    )
    made = Import(saved(rules))
    assert not made.passes(f"{SSH} none")
    assert len(made.warnings) == 1


def test_a_set_for_a_rule_in_a_comment_draws_no_warning():
    rules = "-A INPUT -p tcp -m recent --rcheck --name knock -j ACCEPT"
    made = Import(saved(rules, "DROP"))
    assert "dynamic set knock" in made.statements
    assert "unused-set" not in {each.code.slug for each in checked(made.text).warnings}


def test_a_datagram_takes_one_token_however_many_pieces_it_has():
    made = Import(saved("-A INPUT -p udp -m limit --limit 1/s -j ACCEPT", "DROP"))
    assert made.passed("udp 198.18.0.1 > 203.0.113.1 fragment later", 9) == 9
    assert made.passed(DNS, 9) == 5


def test_hashlimit_by_port_gets_a_note_where_it_sees_fragments():
    rule = "-A INPUT -p udp -m hashlimit --hashlimit 9/s --hashlimit-mode dstport -j MARK"
    for tool, sees_fragments in (("iptables", False), ("ip6tables", True)):
        found = Import(saved(rule, tool=tool)).diagnostics
        assert any("later fragment" in each.message for each in found) == sees_fragments
