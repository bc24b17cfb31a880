"""The properties that tie the forms of a policy together. Each raises AssertionError."""

import re
from random import Random

from tests.support.files import MemoryFiles, policy_of
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.commands.verify.frames import random_frame
from xdpp.commands.verify.timelines import play, random_timeline
from xdpp.common.diagnostics import PolicyError
from xdpp.compiler.backends.xdp.emit import translate
from xdpp.compiler.passes import optimize
from xdpp.compiler.pipeline import build_program, check_policy


def assert_result_or_diagnostic(text):
    """Whatever the text, it becomes C or gets errors that have a place and a hint."""
    try:
        policy = check_policy(
            "policy.xdpp", MemoryFiles({"policy.xdpp": text}), with_claims=False
        ).policy
    except PolicyError as failure:
        refusal = failure
    else:
        assert "int xdpp(" in translate(optimize.optimize(policy)).render()
        return
    assert any(found.is_error for found in refusal.diagnostics)
    assert all(found.hint and found.span.path for found in refusal.diagnostics)
    assert not re.search(r"viable alternative|mismatched input|[\0\x1b]", str(refusal))


def assert_same_on_frames(policy, engine, seed, count=300):
    reference, random = ReferenceEngine(policy), Random(seed)
    for _ in range(count):
        frame = random_frame(policy, random)
        assert engine.run(frame) == reference.run(frame), frame[:200].hex()
    assert engine.counters() == reference.counters()


def assert_same_over_time(policy, engine, seed, bursts=100):
    reference, steps = ReferenceEngine(policy), random_timeline(policy, Random(seed), bursts)
    for number, step in enumerate(steps):
        assert play(engine, [step]) == play(reference, [step]), f"step {number}: {step}"
    assert engine.counters() == reference.counters()


def optimized_engine(policy):
    return ReferenceEngine(optimize.optimize(policy).as_policy())


def optimizer_keeps_meaning(text, seed):
    policy = policy_of(text)
    assert_same_on_frames(policy, optimized_engine(policy), seed, count=150)


def kernel_equals_reference(text, seed, *, optimized=True):
    policy = policy_of(text)
    program = optimize.optimize(policy) if optimized else optimize.unoptimized(policy)
    assert_same_on_frames(policy, XdpEngine(build_program(program)), seed)


def kernel_equals_reference_over_time(text, seed):
    policy = policy_of(text)
    assert_same_over_time(policy, XdpEngine(policy), seed)
