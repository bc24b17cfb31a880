"""Rules that add to a list or a set, where xdpp cannot add just as iptables does."""

import pytest

from tests.compiler.importer.support import DNS, SSH, Import, saved

CHECK = "-m recent --rcheck --seconds 60"


@pytest.mark.parametrize(
    ("rules", "policy"),
    [
        (
            "-A INPUT -p tcp -j SET --add-set a src\n-A INPUT -m set ! --match-set a src -j DROP",
            "ACCEPT",
        ),
        (
            f"-A INPUT {CHECK} -j DROP\n-A INPUT -p tcp -m recent --set\n"
            f"-A INPUT {CHECK} -j ACCEPT",
            "DROP",
        ),
    ],
)
def test_a_packet_is_in_the_set_that_it_has_just_added_to(rules, policy):
    made = Import(saved(rules, policy), "create a hash:ip timeout 60")
    assert (made.passes(SSH), made.is_exact) == (True, False)


def test_a_rule_that_tests_a_list_and_then_adds_to_it_is_exact():
    made = Import(saved("-A INPUT -p tcp -m recent ! --rcheck -m recent --set -j DROP"))
    assert [made.is_exact, made.passes(SSH), made.passes(SSH)] == [True, False, True]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_neither_of_two_writes_by_one_packet_is_lost(names):
    rules = f"""
    -A INPUT -p tcp --dport 22 {CHECK} --name a -j ACCEPT
    -A INPUT -p tcp --dport 222 {CHECK} --name b -j ACCEPT
    -A INPUT -p udp --dport 53 -m recent --set --name {names[0]}
    -A INPUT -p udp --dport 53 -m recent --set --name {names[1]}
    -A INPUT -p udp --dport 54 -m recent --set --name {names[1]}
    """
    made = Import(saved(rules, "DROP"))
    assert list(map(made.passes, (DNS, SSH, f"{SSH}2"))) == [False, True, True]
    assert any("only one set" in text for _, text in made.warnings)


@pytest.mark.parametrize(("target", "policy"), [("DROP", "ACCEPT"), ("ACCEPT", "DROP")])
def test_an_exception_with_a_timeout_errs_towards_passing(target, policy):
    sets = "create a hash:net timeout 0\nadd a 198.18.0.0/16\nadd a 198.18.0.1 timeout 99 nomatch"
    made = Import(saved(f"-A INPUT -m set --match-set a src -j {target}", policy), sets)
    assert (made.passes(SSH), made.is_exact) == (True, False)
    assert made.passes(SSH.replace("0.1:", "0.2:")) == (target == "ACCEPT")


def test_a_rule_does_not_ban_an_exception():
    rules = """
    -A INPUT -m set --match-set a src -j DROP
    -A INPUT -p udp -j SET --add-set a src
    -A INPUT -p udp -j DROP
    """
    made = Import(saved(rules), "create a hash:net timeout 60\nadd a 198.18.0.1 timeout 0 nomatch")
    assert [made.passes(DNS), made.passes(SSH)] == [False, True]


@pytest.mark.parametrize(
    ("kind", "adding"),
    [
        ("bitmap:ip range 192.0.2.0/24", ["--add-set a src"]),
        ("hash:ip", ["--add-set a src --exist", "--add-set a src --exist --timeout 1"]),
    ],
)
def test_no_ban_outlasts_the_entry_that_ipset_makes(kind, adding):
    rules = [f"-A INPUT -p udp --dport {53 + n} -j SET {each}" for n, each in enumerate(adding)]
    rules += ["-A INPUT -p udp -j DROP", "-A INPUT -m set --match-set a src -j DROP"]
    made = Import(saved("\n".join(rules)), f"create a {kind} timeout 600")
    assert not any(map(made.passes, (DNS, DNS.replace(":53", ":54"))))
    made.wait(2)
    assert (made.passes(SSH), made.is_exact) == (True, False)


@pytest.mark.parametrize("adding", ["-m recent --set", "-j c\n-A c -m recent --set"])
def test_a_source_that_is_added_and_removed_is_not_banned(adding):
    rules = f"-A INPUT {CHECK} -j DROP\n-A INPUT -p udp {adding}\n"
    rules += "-A INPUT -s 198.18.0.1 -m recent --remove\n-A INPUT -p udp -j DROP"
    made = Import(saved(rules))
    assert [made.passes(DNS), made.passes(SSH)] == [False, True]


@pytest.mark.parametrize(
    "rules",
    [
        f"-A INPUT {CHECK} -j DROP\n-A INPUT -m recent --set -j ACCEPT",
        f"-A INPUT -p udp --dport 53 -j ACCEPT\n-A INPUT -p udp -m recent --set -j ACCEPT\n"
        f"-A INPUT {CHECK} -j DROP",
    ],
)
def test_a_later_piece_of_a_datagram_is_neither_dropped_nor_listed(rules):
    made = Import(saved(rules))
    assert all(map(made.passes, (DNS, "udp 198.18.0.1 > 203.0.113.1 fragment later")))
    assert made.passes(SSH) == ("--dport" in rules)


def test_a_set_that_depends_on_one_that_lacks_sources_lacks_some_too():
    rules = f"""
    -A INPUT -p udp --dport 53 {CHECK} --name a -m recent --set --name b -j DROP
    -A INPUT -p tcp --dport 22 {CHECK} --name b -j ACCEPT
    -A INPUT -p udp --dport 54 -m mark ! --mark 1 -m recent --set --name a
    """
    made = Import(saved(rules, "DROP"))
    assert list(map(made.passes, (DNS.replace(":53", ":54"), DNS, SSH))) == [False, False, True]
