"""Properties of web.xdpp, as its owner might write them. Run them with pytest."""

import os
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

import pytest
from hypothesis import given, settings

from xdpp.testing import ReferenceEngine, XdpEngine, load, packets, play, timelines

POLICY = load(Path(__file__).with_name("web.xdpp"))
ADMINS = {4: int(ip_address("192.0.2.1")), 6: int(ip_address("2001:db8:a::1"))}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(timelines(POLICY), packets(POLICY))
def test_whatever_came_before_an_admin_gets_in(history, packet):
    from_admin = replace(packet, src=ADMINS[packet.family])
    assert play(ReferenceEngine(POLICY), [*history, from_admin])[-1].verdict == "pass"


@pytest.mark.skipif(os.geteuid() != 0, reason="loading a program needs root")
@settings(derandomize=True, deadline=None, max_examples=3)
@given(timelines(POLICY))
def test_the_kernel_does_as_the_reference_does(history):
    assert play(XdpEngine(POLICY), history) == play(ReferenceEngine(POLICY), history)
