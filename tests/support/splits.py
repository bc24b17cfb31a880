"""Frames whose first buffer ends anywhere, as a driver may hand them over."""

from random import Random

from tests.support.files import policy_of
from tests.support.properties import assert_same_on_frames
from xdpp.commands.engines import XdpEngine


def split_kernel_equals_reference(text, seed):
    policy, random = policy_of(text), Random(seed)
    engine = XdpEngine(policy)
    engine.sandbox.split = lambda frame: random.randrange(
        min(len(frame), random.choice([1, 24, 64, 128, 3000]))
    )
    assert_same_on_frames(policy, engine, seed)
    assert engine.sandbox.split, "this kernel cannot split a frame"
