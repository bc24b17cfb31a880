"""Rules are fitted to the policy that they will join."""

from bench.suggest.attacks import ack_flood, syn_flood, two_at_once
from bench.suggest.trials import attacked

GUARDED = """
rule admins: pass if src in 192.0.2.0/28
rule web:    pass if tcp and dport == 443
assert "admins get in": pass if src in 192.0.2.0/28 and tcp
"""


def test_what_is_dropped_already_is_left_out(suggest, policy_file):
    # With this many rules, an index picks those to try.
    others = "".join(f"rule port-{n}: drop if dport == {n}\n" for n in range(600, 640))
    policy = policy_file(f"{others}rule big: drop if udp and (fragment or sport == 53)")
    report = suggest(attacked(two_at_once, 0.8, 4000, 1), "--policy", policy)
    assert ["syn" in text for text in report["texts"]] == [True]
    assert 0.3 < report["already_dropped"] < 0.5
    assert report["rules"][0]["before"] is None


def test_a_rule_goes_above_the_pass_that_shadows_it(suggest, policy_file):
    [rule] = suggest(attacked(syn_flood, 0.8, 2000, 1), "--policy", policy_file(GUARDED))["rules"]
    assert (rule["before"], rule["breaks"]) == ("web", [])
    assert rule["cautions"] == ['at the top of the policy, it would break "admins get in"']


def test_a_broken_assertion_is_named(suggest, policy_file):
    policy = policy_file(GUARDED + 'assert "the site is open": pass if tcp and dport == 443')
    [rule] = suggest(attacked(ack_flood, 0.8, 2000, 1), "--policy", policy)["rules"]
    assert rule["breaks"] == ["the site is open"]


def test_names_do_not_collide(suggest, policy_file):
    [first] = suggest(attacked(syn_flood, 0.8, 2000, 1))["rules"]
    policy = policy_file(f"rule {first['name']}: drop if proto == gre")
    [second] = suggest(attacked(syn_flood, 0.8, 2000, 1), "--policy", policy)["rules"]
    assert second["name"] != first["name"]
    assert second["text"].partition(":")[2] == first["text"].partition(":")[2]
