"""The real kernel equals the reference, in verdict, rule and counters."""

from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.support.files import policy_of
from tests.support.properties import (
    assert_same_on_frames,
    kernel_equals_reference,
    kernel_equals_reference_over_time,
)
from tests.support.splits import split_kernel_equals_reference
from xdpp.commands.engines import XdpEngine
from xdpp.testing.policy_text import PolicyWriter, policies

pytestmark = pytest.mark.kernel
seeds = st.integers(0, 2**32)


@settings(max_examples=50)
@given(policies(), seeds)
def test_kernel_equals_reference(text, seed):
    kernel_equals_reference(text, seed)


@settings(max_examples=15)
@given(policies(), seeds)
def test_kernel_equals_reference_wherever_the_first_buffer_ends(text, seed):
    split_kernel_equals_reference(text, seed)


@settings(max_examples=12)
@given(policies(), seeds)
@pytest.mark.slow
def test_unoptimized_kernel_equals_reference(text, seed):
    kernel_equals_reference(text, seed, optimized=False)


@settings(max_examples=40)
@given(policies(stateful=True, most_rules=5), seeds)
def test_kernel_equals_reference_over_time(text, seed):
    kernel_equals_reference_over_time(text, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_long_policy_in_chunks_equals_reference(seed):
    text = PolicyWriter(Random(seed)).policy(least_rules=120, most_rules=120)
    # Counting rules hide none of the rules below them.
    policy = policy_of(text.replace(": drop", ": count", 35).replace(": pass", ": count", 35))
    assert_same_on_frames(policy, XdpEngine(policy), seed, count=1000)
