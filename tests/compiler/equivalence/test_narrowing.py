from random import Random

import pytest

from bench.analysis import random_rules
from tests.compiler.test_sieve import tangled_policy
from tests.support.analysis import read
from xdpp.compiler.equivalence.diff import compare
from xdpp.compiler.equivalence.diff.narrowing import narrowed


@pytest.mark.parametrize("seed", range(30))
def test_the_shorter_versions_differ_as_the_whole_ones_do(seed, monkeypatch):
    tangled = tangled_policy(seed).replace("rule r", "rule t")
    lines = [*random_rules(20 + seed), *tangled.splitlines(keepends=True)]
    random, old = Random(seed), read("".join(lines))
    one, other, edited = random.sample(range(len(lines)), 3)
    lines[one], lines[other] = lines[other], lines[one]
    lines[edited] = lines[edited].replace("drop", "pass").replace("1/s", "2/s")
    new = read("".join(lines))

    def found():
        result = compare.compare(old, new)
        return result.equivalent, [
            (e.kind, e.traffic, e.unless, e.old, e.new, e.size, e.cause) for e in result.changes
        ]

    quickly = found()
    monkeypatch.setattr(compare, "narrowed", lambda *both: both)
    assert found() == quickly


def test_only_the_rules_near_an_edit_are_kept():
    text = "".join(f"rule r{n}: drop if dport == {n}\n" for n in range(50))
    old, _ = narrowed(read(text), read(f"rule new: pass if dport in 7-8\n{text}"))
    assert [rule.name for rule in old.rules] == ["r7", "r8", "default"]
