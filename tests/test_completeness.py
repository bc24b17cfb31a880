"""Every field, kind of test and action is in every stage. docs/contributing.md says how."""

import ast
import re
from dataclasses import replace
from functools import cache
from random import Random
from typing import get_args

import pytest

from tests.support.files import ROOT, policy_of
from xdpp.artifact.fidelity import EXACT
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.commands.explain import read_packet
from xdpp.commands.verify.frames import random_frame
from xdpp.compiler.backends.iptables import backend as iptables
from xdpp.compiler.passes.optimize import unoptimized
from xdpp.compiler.pipeline import BACKENDS
from xdpp.model import conditions
from xdpp.model.conditions import FALSE, TRUE, In, walk
from xdpp.model.fields import DETAIL_FIELDS, FIELDS, Field
from xdpp.model.policy import BUILT_IN, Action, Count, Decide, Rule, Verdict
from xdpp.model.printer import format_action, format_condition, format_packet, format_rule
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import decode, encode
from xdpp.testing.policy_text import PolicyWriter

TESTS = [*FIELDS, *(kind for kind in get_args(conditions.Test) if kind is not In)]
ACTIONS = get_args(Action)
every_kind = pytest.mark.parametrize("kind", [*TESTS, *ACTIONS], ids=str)


@cache
def generated():
    """For each kind that the strategy makes: a policy's text, and a rule with that kind alone."""
    found = {}
    for seed in range(150):
        text = PolicyWriter(Random(seed), stateful=True, forwarding=True).policy(8)
        for rule in (rule for rule in policy_of(text).rules if rule.span != BUILT_IN):
            found.setdefault(type(rule.action), (text, Rule("x", rule.action)))
            for test in walk(rule.condition):
                if not isinstance(test, In):
                    found.setdefault(type(test), (text, Rule("x", Decide(Verdict.DROP), test)))
                elif test.values.span_count == 1 and test.values != test.field.domain:
                    plain = In(test.field, test.values)
                    found.setdefault(test.field, (text, Rule("x", Decide(Verdict.DROP), plain)))
    return found


def program_of(text, rule):
    policy = policy_of(text)
    return unoptimized(replace(policy, rules=(rule, policy.rules[-1])))


def code_of(backend, text, rule):
    """Without the comments, which quote the rule."""
    listing = "".join(backend.listings(program_of(text, rule)).values())
    return re.sub(r"^\s*(//|# ).*\n", "", listing, flags=re.M)


@every_kind
def test_the_strategy_makes_it(kind):
    assert kind in generated(), "add it to xdpp/testing/policy_text.py"


@every_kind
def test_it_prints_as_it_is_read(kind):
    text, rule = generated()[kind]
    (again,) = (r for r in policy_of(text + format_rule(rule)).rules if r.name == "x")
    assert format_rule(again) == format_rule(rule)
    assert type(again.action) is type(rule.action)
    assert kind in ACTIONS or kind in {getattr(t, "field", type(t)) for t in walk(again.condition)}


@pytest.mark.parametrize("backend", BACKENDS, ids=["xdp", "iptables"])
@every_kind
def test_each_back_end_has_code_for_it_or_says_that_it_has_none(backend, kind):
    text, rule = generated()[kind]
    if kind in ACTIONS:
        plain = [Count(), *(Decide(verdict) for verdict in (Verdict.PASS, Verdict.DROP))]
        others = [replace(rule, action=each) for each in plain if each != rule.action]
    else:
        others = [replace(rule, condition=each) for each in (TRUE, FALSE)]
    has_code = code_of(backend, text, rule) not in [code_of(backend, text, each) for each in others]
    if backend is iptables and not has_code:
        (said,) = (e for e in iptables.emit(program_of(text, rule)).fidelity if e.name == "x")
        assert said.fidelity != EXACT
    else:
        assert has_code


@pytest.mark.parametrize("field", DETAIL_FIELDS.values(), ids=str)
def test_a_frame_carries_the_field(field):
    ends = ["198.51.100.7:1 > 203.0.113.1:2", "[2001:db8::7]:1 > [2001:db8::1]:2"]
    texts = [f"{proto} {each}" for proto in ("tcp", "udp") for each in ends]
    texts += ["icmp 198.51.100.7 > 203.0.113.1", "icmp6 2001:db8::7 > 2001:db8::1"]
    packets = [each for each in map(read_packet, texts) if field.is_in(each)]
    assert packets
    for packet in (each.having(field.attribute, field.usual ^ 1) for each in packets):
        assert decode(encode(packet)) == packet == read_packet(format_packet(packet))


def test_no_two_fields_share_a_word_in_a_written_packet():
    assert list(DETAIL_FIELDS.values()) == [each for each in FIELDS if each.usual is not None]


@pytest.mark.kernel
def test_the_xdp_program_reads_every_field():
    """Counting rules decide nothing, so one program tries them all."""
    tests = [rule.condition for kind, (_, rule) in generated().items() if kind in FIELDS]
    tests += [In(each, Ranges.of(each.usual ^ 1)) for each in DETAIL_FIELDS.values()]
    policy = policy_of(
        "".join(f"rule r{n}: count if {format_condition(c)}\n" for n, c in enumerate(tests))
    )
    random, engines = Random(0), (ReferenceEngine(policy), XdpEngine(policy))
    for frame in (random_frame(policy, random) for _ in range(2000)):
        for engine in engines:
            engine.run(frame)
    assert engines[0].counters() == engines[1].counters()


@every_kind
def test_a_table_in_the_docs_has_it(kind):
    _, rule = generated()[kind]
    text = format_action(rule.action) if kind in ACTIONS else format_condition(rule.condition)
    word = kind.name if isinstance(kind, Field) else text.split()[0]
    first_cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs/language.md").read_text(), re.M)
    assert any(re.search(rf"`{re.escape(word)}[ `]", cell) for cell in first_cells)


def open_matches(source):
    """The lines of each `match` over conditions or actions that does not end in `assert_never`."""
    names = {kind.__name__ for kind in (*get_args(conditions.Condition), *ACTIONS)}
    nodes = list(ast.walk(ast.parse(source)))
    blocks = [b for n in nodes for _, b in ast.iter_fields(n) if isinstance(b, list)]
    for block in blocks:
        for node, following in zip(block, [*block[1:], None], strict=False):
            if isinstance(node, ast.Match):
                patterns = (each for case in node.cases for each in ast.walk(case.pattern))
                classes = (ast.unparse(p.cls) for p in patterns if isinstance(p, ast.MatchClass))
                ending = ast.unparse([node.cases[-1].body[-1], following or ast.Pass()])
                is_over_model = names & {re.sub(r"^(c|model)\.", "", each) for each in classes}
                if is_over_model and "assert_never(" not in ending:
                    yield node.lineno


def test_every_match_over_the_model_ends_in_assert_never():
    folders = ("xdpp", "compiler", "runtime")
    paths = (path for each in folders for path in (ROOT / each).rglob("*.py"))
    assert [f"{path}:{line}" for path in paths for line in open_matches(path.read_text())] == []


def test_that_search_finds_a_match_that_does_not():
    source = "match action:\n    case model.Count():\n        pass\n"
    assert list(open_matches(source)) == [1]
    assert list(open_matches(source + "assert_never(action)")) == []
