"""Reads a capture in whichever format it has."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from xdpp.captures.frame import CapturedFrame, CaptureError
from xdpp.captures.pcap import VARIANTS, read_pcap
from xdpp.captures.pcapng import SECTION_MAGIC, read_pcapng
from xdpp.captures.source import CutOff, Source, open_source

_UNPACKERS = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zX": "xz",
    b"BZh": "bzip2",
    b"\x04\x22\x4d\x18": "lz4",
}
_SHORTEST_HEADER = 24


def read_capture(stream: BinaryIO, warn: Callable[[str], None]) -> Iterator[CapturedFrame]:
    """The frames, in file order. Iterating raises `CaptureError` where the rest is unreadable."""
    count = 0
    try:
        for frame in _read_frames(open_source(stream)):
            count += 1
            yield frame
    except CutOff:
        warn(f"the capture is cut off after {count:,} whole packet{'' if count == 1 else 's'}")


def _read_frames(source: Source) -> Iterator[CapturedFrame]:
    try:
        header = source.peek(_SHORTEST_HEADER)
    except CutOff:
        raise _cut_in_header() from None
    magic = header[:4]
    if magic != SECTION_MAGIC and magic not in VARIANTS:
        raise _not_a_capture(magic)
    if len(header) < _SHORTEST_HEADER:
        raise _cut_in_header()
    return read_pcapng(source) if magic == SECTION_MAGIC else read_pcap(source)


def _cut_in_header() -> CaptureError:
    return CaptureError("the capture is cut off inside its header", "copy or capture it again")


def _not_a_capture(magic: bytes) -> CaptureError:
    for start, tool in _UNPACKERS.items():
        if magic.startswith(start):
            return CaptureError(
                f"the capture is packed with {tool}", f"unpack it first, with `{tool} -d`"
            )
    message = "this is not a pcap or pcapng capture" if magic else "the capture is empty"
    return CaptureError(message, "give a pcap or pcapng file, as `tcpdump -w FILE` writes")
