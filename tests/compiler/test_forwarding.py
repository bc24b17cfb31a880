"""The three actions, in everything that needs no kernel."""

import hashlib
from collections import Counter
from random import Random

import pytest

import xdpp
from tests.support.files import checked, errors_of, policy_of
from tests.support.network import frame_of
from tests.support.properties import optimizer_keeps_meaning
from xdpp.artifact.stored_policy import dump_policy, load_policy
from xdpp.cli.diff_text import Terminal, render
from xdpp.commands.engines import ReferenceEngine
from xdpp.compiler.backends.xdp.capacity import check_source
from xdpp.compiler.backends.xdp.emit import translate
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.compiler.formatter.layout import format_policy
from xdpp.compiler.front.source import Source
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.model.printer import format_rule
from xdpp.model.spreading import NO_BACKEND, SLOTS, maglev_table, table_without
from xdpp.testing.policy_text import PolicyWriter

SETS = "set web = { 203.0.113.11-203.0.113.14 }\nset other = { 203.0.113.11 }\n"
ALL = (
    SETS
    + """
rule cpus: steer cpus { 1-3, 7 } by src queue 64 if udp
rule tap: redirect "eth1" if tcp and dport == 9
rule web: balance web if dst == 192.0.2.80
"""
)


def pool(count):
    return tuple(f"203.0.113.{number}" for number in range(1, count + 1))


def targets(text, packets):
    engine = ReferenceEngine(policy_of(text))
    return [engine.run(frame_of(each)).target for each in packets]


def test_rules_print_and_store_as_they_were_read():
    policy = policy_of(ALL)
    assert [format_rule(rule) for rule in policy.rules[1:4]] == ALL.splitlines()[3:]
    assert load_policy(*dump_policy(policy, "")).rules == policy.rules


def test_the_formatter_keeps_names_and_lowers_keywords():
    text = 'RULE a: STEER CPUS {1-3,7} BY Src QUEUE 64\nrule b: BALANCE Web\nrule c: Redirect "Eth"'
    assert " ".join(format_policy(Source("p", text)).split()) == (
        'rule a: steer cpus { 1-3, 7 } by src queue 64 rule b: balance Web rule c: redirect "Eth"'
    )


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("rule a: steer cpus {}", "E0402", "no CPU"),
        ("rule a: steer cpus { 3-1 }", "E0302", "backwards"),
        ("rule a: steer cpus { all-of-them }", "E0302", "a CPU"),
        ("rule a: steer cpus { 10.0.0.0/8 }", "E0302", "a CPU"),
        ("rule a: steer cpus { 0-99999 }", "E0302", "0 to 8191"),
        ("rule a: steer cpus { 1 } by flows", "E0402", "`flow`"),
        ("rule a: steer cpus { 1 } queue 0", "E0302", "1 to 16384"),
        ('rule a: redirect ""', "E0402", "interface"),
        ('rule a: redirect "a\\n*/"', "E0402", "interface"),
        ("rule a: balance webs\nset web = { 192.0.2.1 }", "E0201", "`web`"),
        ("rule a: balance s\nset s = { 80 }", "E0205", "holds numbers"),
        ("rule a: balance s\ndynamic set s", "E0205", "fixed set"),
        ("rule a: balance s\nset s = {}", "E0402", "empty"),
        ("rule a: balance s\nset s = { 2001:db8::/32 }", "E0402", "the most is 255"),
        ("rule a: balance s\nset s = { fe80::1 }", "E0402", "fe80::1"),
        (ALL + 'assert "x": pass if tcp', "E0603", "got forward by"),
        (ALL + 'assert "x": forward if dst == 192.0.2.80', "E0603", "got pass by cpus"),
        (ALL + 'test "x" { tcp 192.0.2.1:1 > 192.0.2.80:80 => pass }', "E0602", "got forward"),
    ],
)
def test_a_fault_is_named(text, code, words):
    (found,) = errors_of(text)
    assert (found.code.value, words in str(found)) == (code, True), str(found)


def test_an_assertion_can_claim_forward():
    checked(ALL + 'assert "x": forward if tcp and dst == 192.0.2.80\nassert "y": pass if udp')


@pytest.mark.parametrize(
    ("rules", "codes"),
    [
        ("rule a: balance web if tcp and dport == 80", ["W0815"]),
        ("rule a: balance web if dst == 192.0.2.80", []),
        ("rule a: balance web\nrule b: steer cpus { 1 }", ["W0801"]),
        # Neither rule is idle, though the default passes too.
        ("rule a: pass if src in web\nrule b: steer cpus { 1 }", []),
    ],
)
def test_warnings(rules, codes):
    warnings = checked("set web = { 203.0.113.11 }\n" + rules).warnings
    assert [each.code.value for each in warnings] == codes


@pytest.mark.parametrize(
    ("old", "new", "kind", "heading"),
    [
        ("pass", "balance web", "forwarded", "Newly forwarded"),
        ("drop", 'redirect "eth1"', "forwarded", "Newly forwarded"),
        ("balance web", "pass", "unforwarded", "No longer forwarded"),
        ("balance web", "drop", "unforwarded", "No longer forwarded"),
        ("balance web", "balance other", "target", "Sent elsewhere"),
        ('redirect "eth1"', 'redirect "eth2"', "target", "Sent elsewhere"),
        ("steer cpus { 1 }", "steer cpus { 2 }", "target", "Sent elsewhere"),
        ("pass", "steer cpus { 1 }", "action", "other action"),
    ],
)
def test_diff_names_the_kind_of_change(old, new, kind, heading):
    result = compare(*(policy_of(f"{SETS}rule a: {each} if udp") for each in (old, new)))
    assert [change.kind for change in result.changes] == [kind]
    assert heading in render(result, Terminal())


def test_diff_goes_by_the_backends_and_not_by_the_name_of_their_set():
    assert compare(policy_of(ALL), policy_of(ALL.replace("web", "site"))).equivalent
    fewer = compare(policy_of(ALL), policy_of(ALL.replace("113.14", "113.13")))
    assert [change.kind for change in fewer.changes] == ["target"]


def test_the_fallback_passes_for_steer_and_cannot_forward():
    manifest = build_program(optimize(policy_of(ALL)), with_xdp=False).manifest
    found = {rule.name: rule.fidelity for rule in manifest.iptables.rules}
    assert [found[name] for name in ("cpus", "tap", "web")] == ["approximate", "unable", "unable"]


def test_a_policy_with_none_of_them_has_none_of_their_code():
    plain = translate(optimize(policy_of("rule a: drop if udp")))
    assert plain.unit.targets.layout() is None
    assert not any(word in plain.render() for word in ("TALLIES", "steer", "redirect", "QUOTE"))


def test_their_maps_leave_room_for_as_many_dynamic_sets():
    sets = [f"dynamic set s{number} size 9\n" for number in range(129)]
    check_source(translate(optimize(policy_of(ALL + "".join(sets[:128])))))
    with pytest.raises(xdpp.PolicyError, match="at most 128 dynamic sets"):
        check_source(translate(optimize(policy_of(ALL + "".join(sets)))))


@pytest.mark.parametrize("seed", range(10))
def test_the_optimizer_keeps_each_packets_target(seed):
    optimizer_keeps_meaning(PolicyWriter(Random(seed), forwarding=True).policy(8), seed)


def test_a_flow_keeps_its_cpu_and_a_source_can_too():
    flows = [f"udp 198.51.100.7:{port} > 203.0.113.1:53" for port in range(1000, 1400)]
    by_flow = targets("rule a: steer cpus { 2-5 }", flows)
    assert by_flow == targets("rule a: steer cpus { 2-5 }", [f"{f} ttl 3 length 99" for f in flows])
    assert all(75 < Counter(by_flow)[f"cpu {cpu}"] < 125 for cpu in range(2, 6))
    assert len(set(targets("rule a: steer cpus { 2-5 } by src", flows))) == 1


def test_backends_of_the_packets_family_come_first():
    packets = ["tcp 198.51.100.7:1 > 192.0.2.80:80", "tcp [2001:db8::7]:1 > [2001:db8::80]:80"]
    rule = "\nrule a: balance s"
    both = targets("set s = { 203.0.113.1, 2001:db8:1::1 }" + rule, packets)
    assert both == ["203.0.113.1", "2001:db8:1::1"]
    assert targets("set s = { 203.0.113.1 }" + rule, packets) == ["203.0.113.1"] * 2


def test_the_table_and_the_hash_never_change():
    """Hosts that run different versions of xdpp must still agree."""
    assert hashlib.sha256(maglev_table(pool(5))).hexdigest()[:16] == "ceb114b7a5f612dd"
    flows = [f"tcp 198.51.100.7:{port} > 192.0.2.80:80" for port in range(1000, 1010)]
    assert "".join(each[-1] for each in targets(ALL, flows)) == "3323142423"


@pytest.mark.parametrize("count", [2, 10, 100])
def test_shares_are_even_and_removing_a_backend_moves_little_more_than_its_own(count):
    backends = pool(count)
    before = [backends[place] for place in maglev_table(backends)]
    assert set(Counter(before).values()) <= {SLOTS // count, SLOTS // count + 1}
    gone = backends[count // 2]
    rest = tuple(each for each in backends if each != gone)
    after = [rest[place] for place in maglev_table(rest)]
    needless = sum(old not in (new, gone) for old, new in zip(before, after, strict=True))
    assert needless < 0.01 * SLOTS


def test_a_backend_that_is_down_gives_up_its_own_slots_and_moves_no_other():
    backends = pool(4)
    whole, table = maglev_table(backends), table_without(backends, {backends[1]})
    assert {old for old, new in zip(whole, table, strict=True) if old != new} == {1}
    assert set(table) == {0, 2, 3}
    assert set(table_without(backends, backends)) == {NO_BACKEND}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "via ipip"),
        ("via ipip", "via vxlan 7"),
        ("via vxlan 7", "via vxlan 8"),
        ("via vxlan 7", "via vxlan 7 port 8472"),
        ("via ipip", "via ipip from 198.18.7.0/24"),
    ],
)
def test_diff_shows_a_changed_tunnel(old, new):
    before, after = (policy_of(f"{SETS}rule r: balance web {each} if tcp") for each in (old, new))
    (change,) = compare(before, after).changes
    assert (change.kind, new in change.new.text) == ("target", True)


def test_the_default_port_of_vxlan_is_no_change():
    texts = (f"{SETS}rule r: balance web via vxlan 7 {each}" for each in ("", "port 4789"))
    assert compare(*map(policy_of, texts)).equivalent
