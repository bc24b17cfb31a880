"""Hypothesis strategies and engines, for properties of a policy. See docs/python.md."""

import os

from xdpp.compiler.model.packet import Packet
from xdpp.compiler.model.policy import Policy
from xdpp.compiler.model.printer import format_packet
from xdpp.engines import IptablesEngine, ReferenceEngine, XdpEngine
from xdpp.explaining import read_packet as parse_packet
from xdpp.policies import checked
from xdpp.testing.aiming import packets
from xdpp.testing.dressing import frames
from xdpp.testing.policy_text import policies
from xdpp.testing.sequences import play, timelines

__all__ = [
    "IptablesEngine",
    "Packet",
    "ReferenceEngine",
    "XdpEngine",
    "format_packet",
    "frames",
    "load",
    "packets",
    "parse_packet",
    "play",
    "policies",
    "timelines",
]


def load(path: str | os.PathLike[str]) -> Policy:
    """Raises PolicyError."""
    return checked(path).policy
