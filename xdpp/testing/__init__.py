"""Hypothesis strategies and engines, for properties of a policy. See docs/python.md."""

import os

from xdpp.common.installation import require_compiler

require_compiler("`xdpp.testing`")

from xdpp.commands.engines import IptablesEngine, ReferenceEngine, XdpEngine
from xdpp.commands.explain import read_packet as parse_packet
from xdpp.commands.policy import checked
from xdpp.commands.verify.frames import frames
from xdpp.commands.verify.packets import packets
from xdpp.commands.verify.timelines import play, timelines
from xdpp.model.packet import Packet
from xdpp.model.policy import Policy
from xdpp.model.printer import format_packet
from xdpp.testing.policy_text import policies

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
