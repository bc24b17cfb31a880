from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.support.analysis import SAMPLE, read
from tests.support.files import ROOT
from xdpp.compiler.formatter.layout import WIDTH, format_policy
from xdpp.compiler.front.parser import tokens_and_comments
from xdpp.compiler.front.source import Source
from xdpp.testing.policy_text import PolicyWriter


def formatted(text):
    return format_policy(Source("policy.xdpp", text))


def scrambled(text, random, with_comments):
    gaps = [" ", " ", " ", "  ", "\t", "\n", "\r\n "]
    gaps += ["\n\n\n", " # after {\n", "\n # above \n", "\n\n#\n\n"] * with_comments
    tokens, _ = tokens_and_comments(Source("", text))
    return "".join(random.choice(gaps) + token.text for token in tokens)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").rglob("*.xdpp")), ids=lambda p: p.stem)
def test_the_examples_are_in_the_layout(path):
    assert formatted(path.read_text()) == path.read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SAMPLE, SAMPLE),
        ("", ""),
        ("let First=FRAGMENT\nFIRST or First", "let First = fragment first or First\n"),
        ("\ufeff\n\n# only\r\n\r\n\r\n#this  \r\n\n", "# only\n\n#this\n"),
        (
            "RULE Web : DROP IF TCP AND(DPORT IN{80 443,}OR My)OVER 5 / S PER SRC / 24/48,DST",
            "rule Web: drop if tcp and (dport in { 80, 443 } or My) over 5/s per src/24/48, dst\n",
        ),
        (
            'set a={ } set bb=file"X"where"n"> - 5',
            'set a  = {}\nset bb = file "X" where "n" > -5\n',
        ),
        (
            "set a = { 1 # one\n\n # two\n 2 3\n # end\n}",
            "set a = {\n  1,  # one\n\n  # two\n  2, 3,\n  # end\n}\n",
        ),
        (
            'test "T"{TCP [ ::1 ] : 1>[::2]:2 SYN | ACK=>PASS by A wait 1S}',
            'test "T" {\n  tcp [::1]:1 > [::2]:2 syn|ack => pass by A\n  wait 1s\n}\n',
        ),
    ],
)
def test_layout(text, expected):
    assert formatted(text) == expected


def test_long_lines_are_wrapped():
    ports = " ".join(map(str, range(200)))
    text = f"set a = {{ {ports} }} rule b: drop if " + " or ".join(["dport in a"] * 40)
    assert max(map(len, formatted(text).split("\n"))) <= WIDTH


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_formatting_keeps_meaning_and_comments_and_settles_at_once(seed):
    random = Random(seed)
    plain = PolicyWriter(random, stateful=True).policy(5)
    text = scrambled(plain, random, with_comments=True)
    once = formatted(text)
    assert formatted(once) == once
    assert read(once) == read(plain)
    assert once.count("#") == text.count("#")


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.booleans())
def test_every_statement_settles_at_once(seed, with_comments):
    once = formatted(scrambled(SAMPLE, Random(seed), with_comments))
    assert formatted(once) == once
    assert with_comments or once == SAMPLE.replace("\n\n", "\n").partition("\n")[2]
