"""What a list of rules costs in iptables and in nftables, which only real frames can show."""

import re
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial

from bench.flood.filters import Counter
from bench.flood.sender import FLAT_OUT, FRAME_BYTES, Sender
from bench.flood.testbed import Testbed
from bench.rule_lists import FORGED, Row, flows_for
from xdpp.model.names import ACK, TCP
from xdpp.model.packet import Packet
from xdpp.model.prefix import Family
from xdpp.reference.frames import encode

_SECONDS, _ROUNDS, _FRAMES = 0.3, 3, 20_000
_DRAINING_SECONDS = 0.1


def costs(rows: list[Row]) -> dict[str, float]:
    """The ns that the receiving thread spends on a frame, in all. Every frame is dropped."""
    frames = [_frame(*flow) for flow in flows_for(rows)[:_FRAMES].tolist() if _is_forged(flow[0])]
    installers = {"iptables": _iptables, "nftables": _nftables}
    return {name: cost(frames, partial(each, rows=rows)) for name, each in installers.items()}


def _is_forged(source: int) -> bool:
    return FORGED.range.first <= source <= FORGED.range.last


def _frame(src: int, dst: int, proto: int, sport: int, dport: int) -> bytes:
    flags, length = (ACK, 40) if proto == TCP else (None, 28)
    packet = Packet(Family.IPV4, src, dst, proto, length, sport=sport, dport=dport, tcp_flags=flags)
    return encode(packet).ljust(FRAME_BYTES, b"\0")


def cost(frames: list[bytes], install: Callable[[Testbed], Counter]) -> float:
    with Testbed() as bed:
        counted = install(bed)
        bed.host.receive_in_a_thread(bed.folder)
        sender, found = Sender(bed.folder, frames, len(frames[0])), []
        for _ in range(_ROUNDS):
            before, polled = bed.host.receiving_nanoseconds(), bed.host.frames_polled()
            sender.finish(sender.start(bed, FLAT_OUT, _SECONDS))
            time.sleep(_DRAINING_SECONDS)
            polled = bed.host.frames_polled() - polled
            found.append((bed.host.receiving_nanoseconds() - before) / polled)
        if not 0.99 <= counted() / bed.host.frames_polled() <= 1:
            raise SystemExit(f"the rules met {counted():,} of {bed.host.frames_polled():,} frames")
    return statistics.median(found)


def _iptables(bed: Testbed, rows: list[Row]) -> Counter:
    lines = (
        f"-A PREROUTING -s {r.src} -p {_name(r)} --dport {r.dport[0]}:{r.dport[1]} -j DROP"
        for r in rows
    )
    return raw_rules(lines, bed)


def raw_rules(lines: Iterable[str], bed: Testbed) -> Counter:
    """A last one drops what they leave."""
    text = "\n".join(["*raw", *lines, "-A PREROUTING -j DROP", "COMMIT\n"])
    bed.host.run("iptables-legacy-restore", given=text)
    return lambda: _sum(r"(?m)^\[(\d+)", bed.host.run("iptables-legacy-save", "--counters"))


def _nftables(bed: Testbed, rows: list[Row]) -> Counter:
    lines = [
        f"ip saddr {r.src} {_name(r)} dport {r.dport[0]}-{r.dport[1]} counter drop" for r in rows
    ]
    lines = ["type filter hook prerouting priority raw;", *lines, "counter drop"]
    bed.host.run("nft", "-f", "-", given="\n".join(["table ip t { chain c {", *lines, "}\n}"]))
    return lambda: _sum(r"packets (\d+)", bed.host.run("nft", "list", "table", "ip", "t"))


def _sum(pattern: str, listing: str) -> int:
    return sum(map(int, re.findall(pattern, listing)))


def _name(row: Row) -> str:
    return "tcp" if row.proto == TCP else "udp"
