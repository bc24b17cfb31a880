"""Other firewalls' rules are read into plain data, alike from either tool."""

import json
import pickle

from xdpp.rulesets import iptables, nftables
from xdpp.rulesets.model import network_range

SAVED = """*filter
:INPUT DROP [0:0]
:ssh - [0:0]
-A INPUT ! -s 192.0.2.0/24 -p tcp -m tcp --dport 22 -j ssh
-A ssh -m recent --rcheck -j ACCEPT
COMMIT
"""


def match(protocol, field, right, op="=="):
    left = {"payload": {"protocol": protocol, "field": field}}
    return {"match": {"op": op, "left": left, "right": right}}


def listed():
    place = {"family": "ip", "table": "t"}
    base = {"name": "in", "type": "filter", "hook": "input", "prio": 0, "policy": "drop"}
    stranger = match("ip", "saddr", {"prefix": {"addr": "192.0.2.0", "len": 24}}, "!=")
    expr = [stranger, match("tcp", "dport", 22), {"jump": {"target": "ssh"}}]
    items = [{"chain": place | base}, {"chain": place | {"name": "ssh"}}]
    return json.dumps(
        {"nftables": [*items, {"rule": place | {"chain": "in", "handle": 2, "expr": expr}}]}
    )


def meaning(hook):
    (rule,) = hook.chains[hook.name]
    matches = {each.key: (each.values, each.is_negated) for each in rule.matches}
    return hook.point, hook.policy.action, rule.action, rule.target, matches


def test_one_rule_reads_alike_from_both_tools():
    (old,), (new,) = iptables.read_hooks(SAVED, "iptables", 4), nftables.read_hooks(listed(), set())
    wanted = {
        "src": ((network_range("192.0.2.0/24"),), True),
        "protocol": (("tcp",), False),
        "dport": (((22, 22),), False),
    }
    for hook in (old, new):
        *start, matches = meaning(hook)
        assert start == ["input", "drop", "jump", "ssh"]
        assert {key: matches[key] for key in wanted} == wanted


def test_a_match_that_is_not_known_stays_in_its_rule():
    (hook,) = iptables.read_hooks(SAVED, "iptables", 4)
    assert [each.key for each in hook.chains["ssh"][0].matches] == ["unknown"]


def test_a_ruleset_holds_no_closure():
    hooks = [*iptables.read_hooks(SAVED, "iptables", 4), *nftables.read_hooks(listed(), set())]
    assert pickle.loads(pickle.dumps(hooks)) == hooks
