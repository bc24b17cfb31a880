"""Writes the small capture that the demo replays."""

import sys

from xdpp.captures import CapturedFrame, PcapWriter
from xdpp.commands.explain import read_packet
from xdpp.reference.frames import encode

TRAFFIC = {
    "tcp 198.51.100.7:4000 > 203.0.113.1:443 ack length 1500": 40,
    "tcp 192.0.2.3:4000 > 203.0.113.1:22 syn": 1,
    "tcp 198.51.100.9:4000 > 203.0.113.1:22 syn": 6,
    "icmp 198.51.100.200 > 203.0.113.1": 5,
    "tcp [2001:db8:bad::1]:4000 > [2001:db8:1::1]:443 syn": 12,
    "udp 198.18.0.1:123 > 203.0.113.1:4000 length 468": 100,
}

with open(sys.argv[1], "wb") as stream:
    capture = PcapWriter(stream)
    frames = [encode(read_packet(text)) for text, times in TRAFFIC.items() for _ in range(times)]
    for number, frame in enumerate(frames):
        capture.write(CapturedFrame(number * 10**6, frame, len(frame)))
