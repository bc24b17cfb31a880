"""A build holds its policy, in a form that every later xdpp must read."""

import json
from dataclasses import replace

from hypothesis import given, settings

from tests.support.files import ROOT, unreviewed
from tests.support.golden import assert_golden
from xdpp.artifact.stored_policy import dump_policy, load_policy
from xdpp.model.printer import format_rule
from xdpp.testing.policy_text import policies

EVERY_KIND = """
set web = { 203.0.113.11, 2001:db8:1::11 }
set ports = { 80, 443 }
dynamic set bans size 9
notrack if udp
rule link: count if not fragment or ipv4 and established log
rule a: ban bans for 1s if src in bans over 2 ports in 1s per src/24/48
rule b: syncookie if payload at 1 == "x" under 1kbit/s per dport
rule c: steer cpus { 1 } by src queue 8 if dport in ports
rule d: redirect "eth1" if dst not in web
rule e: balance web
"""


@settings(max_examples=40)
@given(policies(stateful=True, forwarding=True))
def test_a_policy_comes_back_as_it_was(text):
    policy = unreviewed(text)
    loaded = load_policy(*dump_policy(policy, ""))
    assert loaded == replace(policy, tests=(), assertions=())
    assert list(map(format_rule, loaded.rules)) == list(map(format_rule, policy.rules))


def test_the_stored_form_is_unchanged():
    """If this fails, the model was renamed: teach `load_policy` the old names too."""
    rules = json.loads(dump_policy(unreviewed(EVERY_KIND), "")[0])
    lines = [json.dumps(each) for part in rules.values() if isinstance(part, list) for each in part]
    lines += [json.dumps(rules[part]) for part in ("sets", "dynamic_sets")]
    assert_golden(ROOT / "tests/golden/stored-policy.jsonl", "\n".join(lines) + "\n")
