import io
import shutil
import subprocess

import pytest
from hypothesis import given, settings, strategies as st

from tests.captures.build import ETHERNET, read
from xdpp.captures import CapturedFrame, PcapWriter

FRAMES = st.builds(
    CapturedFrame, st.integers(0, 2**32 * 10**9 - 1), st.binary(max_size=60), st.integers(60, 9000)
)


def written(frames):
    stream = io.BytesIO()
    writer = PcapWriter(stream)
    for frame in frames:
        writer.write(frame)
    return stream.getvalue()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(FRAMES, max_size=5))
def test_frames_read_back(frames):
    assert read(written(frames)) == (frames, [])


def test_what_pcap_cannot_hold_is_clamped():
    frames, _ = read(written([CapturedFrame(-1, bytes(300_000), 300_000)]))
    assert frames == [(0, bytes(262_144), 300_000)]


@pytest.mark.skipif(not shutil.which("tcpdump"), reason="needs tcpdump")
def test_tcpdump_reads_it():
    capture = written([CapturedFrame(1_000_000_007, ETHERNET, len(ETHERNET))])
    command = ["tcpdump", "-n", "-tt", "--nano", "-r", "-"]
    shown = subprocess.run(command, input=capture, capture_output=True, check=True).stdout
    assert shown.startswith(b"1.000000007 IP 192.0.2.1.4000 > 192.0.2.2.53")
