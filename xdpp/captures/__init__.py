"""Reads and writes packet captures."""

from xdpp.captures.frame import CapturedFrame, CaptureError
from xdpp.captures.reader import read_capture
from xdpp.captures.writer import PcapWriter

__all__ = ["CaptureError", "CapturedFrame", "PcapWriter", "read_capture"]
