import csv

import pytest

from tests.captures.build import read
from tests.support.files import DATA
from xdpp.captures import CaptureError
from xdpp.reference.frames import decode

NETLINK = "pp_microsecs_big_endian.pcap"
# tshark shows where a source route ends; a policy sees the header's own destination.
SOURCE_ROUTED = {("pp_ipv4-options.pcap", number): "10.0.0.138" for number in "67"}

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared data")


def endpoints(frame):
    packet = decode(frame.data)
    if packet is None:
        return ["-"] * 4
    ports = ["-" if port is None else str(port) for port in (packet.sport, packet.dport)]
    return [packet.family.format(packet.src), packet.family.format(packet.dst), *ports]


@pytest.mark.parametrize("name", sorted({p.name for p in DATA.glob("captures/*")} - {NETLINK}))
def test_every_frame_agrees_with_tshark(name):
    rows = csv.reader((DATA / "captures.tsv").read_text().splitlines(), delimiter="\t")
    frames, warnings = read((DATA / "captures" / name).read_bytes())
    expected = [
        [src, SOURCE_ROUTED.get((name, number), dst), *ports]
        for capture, number, src, dst, *ports in rows
        if capture == name
    ]
    assert [endpoints(frame) for frame in frames] == expected
    assert not warnings


def test_netlink_is_refused_by_name():
    with pytest.raises(CaptureError, match="netlink"):
        read((DATA / "captures" / NETLINK).read_bytes())
