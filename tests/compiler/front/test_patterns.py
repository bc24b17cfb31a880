import re
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from xdpp.common.diagnostics import Reporter
from xdpp.compiler.front.parser import parse_policy, parse_tree, tokens_and_comments
from xdpp.compiler.front.patterns import statements_of
from xdpp.compiler.front.quick_parser import QuickParser
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.tree import TreeReader
from xdpp.testing.policy_text import policies

ODD = """\
rule a: drop if fragment  first and src in { 10.0.0.0 / 8, ::1 } or not not (ttl < 5)
rule b: drop if tcp rule c: pass if udp
rule d: drop if tcp
  and dport == 1 over 5/s per src/24/48, dport
rule e: drop if tcp
rule f: drop if dport in
rule
rule g: drop if tcp.flags has syn|ack # why
rule h: syncookie
  always
rule i: syncookie
"""


def assert_same_as_the_parser(text):
    source = Source("policy.xdpp", text)
    reader = TreeReader(source)
    found = list(statements_of(tokens_and_comments(source)[0], reader, {}))
    assert repr(found) == repr(reader.policy(parse_tree(source)[0]))


def varied(text, random):
    """The same forms, with words of other lengths in other columns."""
    text = re.sub(
        r"(?<= )[0-9]+(?= )", lambda _: str(random.randrange(10 ** random.randrange(6))), text
    )
    return re.sub(" ", lambda _: " " * random.randint(1, 2), text)


@settings(max_examples=60)
@given(policies(stateful=True), st.integers())
@pytest.mark.slow
def test_a_pattern_gives_what_the_parser_would(text, seed):
    text += f"\n{ODD}"
    assert_same_as_the_parser(text + varied(text, Random(seed)) + text)


def test_each_form_is_parsed_once(monkeypatch):
    starts, parse = [], QuickParser.statement_at
    monkeypatch.setattr(QuickParser, "statement_at", lambda *at: starts.append(at) or parse(*at))
    assert_same_as_the_parser("".join(f"rule r{n}: drop if dport == {n}\n" for n in range(99)))
    assert len(starts) == 2  # the last has no rule after it


def test_so_it_is_after_a_syntax_error(monkeypatch):
    text = "".join(f"rule r{n}: drop if dport == {n}\n" for n in range(99))
    whole = parse_policy(Source("policy.xdpp", text), Reporter())
    starts, parse = [], QuickParser.statement_at
    monkeypatch.setattr(QuickParser, "statement_at", lambda *at: starts.append(at) or parse(*at))
    *found, _ = parse_policy(Source("policy.xdpp", f"{text}rule last: drop if"), Reporter())
    assert (found, len(starts)) == (whole, 4)  # the form and the fault, in each of two passes
