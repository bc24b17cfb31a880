"""Debian's Linux 6.1 loads what we build, and agrees with the reference.

Its verifier refuses much that newer ones accept.
"""

import os
import re
from pathlib import Path
from random import Random

import pytest

from tests.old_kernel import forwarding
from tests.old_kernel.machine import run_cases
from tests.runtime.xdp import test_list_changes as lists
from tests.support import large
from tests.support.files import EXAMPLES, policy_of, unreviewed
from tests.support.network import frame_of
from xdpp.commands import policy as policies
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.commands.verify.frames import random_frame
from xdpp.commands.verify.timelines import play, random_timeline
from xdpp.compiler import pipeline
from xdpp.compiler.passes.optimize import optimize
from xdpp.model.packet import Packet
from xdpp.model.policy import Wait
from xdpp.reference.frames import encode
from xdpp.testing.policy_text import PolicyWriter

pytestmark = pytest.mark.kernel

BIG_SET = "".join(
    f"198.{18 + n % 2}.{n % 251}.{n % 241}\n10.{n % 199}.{n % 97}.0/24\n" for n in range(3000)
)
GUARDING = "rule replies: pass if reply\nrule web: synproxy if tcp and dport == 80\ndefault drop"


def clangs():
    """The oldest that is installed, and the newest."""
    names = (path.name for folder in os.get_exec_path() for path in Path(folder).glob("clang-*"))
    numbers = sorted(
        {int(name[6:]) for name in names if re.fullmatch(r"clang-\d+", name)} - set(range(14))
    )
    assert len(numbers) > 1 or not os.environ.get("CI"), "CI needs an old clang and a recent one"
    return f"clang-{numbers[0]}", f"clang-{numbers[-1]}"


def everyday_policies():
    found = {path.stem: policies.read(path).policy for path in EXAMPLES}
    return found | {"guarding": policy_of(GUARDING)}


def policies_for(is_old_clang):
    found = everyday_policies()
    found["big set"] = policy_of('set s = file "s"\nrule s: drop if src in s', s=BIG_SET)
    found["small sets"] = policy_of(large.small_sets())
    found["everything"] = unreviewed(large.every_feature())
    found["deepest"] = unreviewed(large.tables_in_one_chunk())
    found["five fields"] = unreviewed(large.five_tuples())
    found["effects"] = unreviewed(large.many_effects(100))
    found["a hundred sets"] = unreviewed(large.many_dynamic_sets())
    for number, shape in enumerate(lists.SHAPES):
        listed = "\n".join(map(str, lists.prefixes_of(shape)))
        text = lists.POLICIES["beside another" if number == 2 else "alone"]
        found[f"list {number}"] = policy_of(text, a=listed, b="10.0.0.1\n::5")
    found["signatures"] = unreviewed(large.signatures())
    found["searches"] = unreviewed(large.many_searches())
    for seed in range(8):
        writer = PolicyWriter(Random(seed + 100 * is_old_clang), stateful=seed % 2 == 1)
        found[f"generated {seed}"] = policy_of(writer.policy(10))
    if is_old_clang:
        texts = [
            large.many_rules(20_000),
            large.many_rules_in_code(),
            large.many_sets(),
            large.many_meters(),
            large.many_effects(20_000),
        ]
        found |= {f"large {index}": unreviewed(text) for index, text in enumerate(texts)}
    return found


def case_for(policy):
    """What the guest runs, and the outcomes that it must get."""
    random, reference = Random(1), ReferenceEngine(policy)
    timeline = random_timeline(policy, random, bursts=15)
    expected, steps = play(reference, timeline), []
    for step in timeline:
        if isinstance(step, Packet):
            steps.append(("frame", encode(step), step.established, step.reply))
        elif isinstance(step, Wait):
            steps.append(("wait", step.duration))
        else:
            steps.append(("add", step.set_name, step.prefixes, step.duration))
    for frame in (random_frame(policy, random) for _ in range(30)):
        if len(frame) >= 14:
            steps += [("frame", frame, False, False), ("wait", 1000)]
            expected.append(reference.run(frame))
            reference.wait(1000)
    build = pipeline.build_program(optimize(policy))
    XdpEngine(build)  # the running kernel takes it too
    return ("replay", build.files, steps), [[each.verdict.value, each.rule] for each in expected]


def test_linux_6_1_runs_the_examples(tmp_path):
    both = {name: case_for(policy) for name, policy in everyday_policies().items()}
    results = run_cases(
        {name: case for name, (case, _) in both.items()}, tmp_path, with_netfilter=True
    )
    for name, (_, outcomes) in both.items():
        assert results[name]["outcomes"] == outcomes, name


@pytest.mark.slow
def test_linux_6_1_loads_every_kind_of_policy_from_both_clangs(tmp_path, monkeypatch):
    cases, expected = {}, {}
    for index, clang in enumerate(clangs()):
        monkeypatch.setenv("XDPP_CLANG", clang)
        for name, policy in policies_for(is_old_clang=index == 0).items():
            cases[f"{name}, {clang}"], expected[f"{name}, {clang}"] = case_for(policy)
        for name, both in forwarding.cases_for(is_old_clang=index == 0).items():
            cases[f"{name}, {clang}"], expected[f"{name}, {clang}"] = both
    syn = bytearray(frame_of("tcp 198.18.0.1:4000 > 203.0.113.1:443 syn length 52"))
    syn[46], syn[54:] = 8 << 4, bytes([4, 2, 8, 10]) + bytes(8)  # SACK and timestamps
    syn[:6] = bytes(6)  # the loopback's MAC
    cases["operate"] = ("operate", cases[f"web, {clang}"][1], bytes(syn))
    for name in clangs():
        cases[f"replies, {name}"] = ("guard_a_guest", cases[f"guarding, {name}"][1])

    cases |= forwarding.live_cases()
    results = run_cases(cases, tmp_path, with_netfilter=True, packages=["numpy"])
    forwarding.assert_forwarded(results)
    for name, outcomes in expected.items():
        assert results[name]["outcomes"] == outcomes, name
    for name in clangs():
        assert results[f"replies, {name}"] == {
            "answers": [["asked"], ["asked"]],
            "proxied": ["hello", "hello"],
            "handshakes": [2, 2, 0],
            "exchanges": 2,
            "hooks": ["clsact", "clsact"],
            "left": [],
        }
    assert results["operate"] == {
        "answer": [3, 14 + 20 + 40],
        "entries": 2,
        "cookies": {"443": 1},
        "trial": [[1, 2], [2, 1]],
        "detached": ["lo"],
    }
