"""What a list of rules costs in iptables and in nftables, which only real frames can show."""

import statistics
from collections.abc import Callable

from bench.flood.sender import FLAT_OUT, Sender
from bench.flood.testbed import Testbed
from bench.rule_lists import FORGED, Row, flows_for
from xdpp.compiler.model.names import ACK, TCP
from xdpp.compiler.model.packet import Packet
from xdpp.compiler.model.prefix import Family
from xdpp.compiler.reference.frames import encode

_SECONDS, _ROUNDS, _FRAMES = 0.3, 3, 20_000


def costs(rows: list[Row]) -> dict[str, float]:
    """The ns that the receiving thread spends on a frame, in all. Every frame is dropped."""
    frames = []
    for src, dst, proto, sport, dport in flows_for(rows)[:_FRAMES].tolist():
        if FORGED.range.first <= src <= FORGED.range.last:
            flags = ACK if proto == TCP else None
            packet = Packet(
                Family.IPV4, src, dst, proto, 46, sport=sport, dport=dport, tcp_flags=flags
            )
            frames.append(encode(packet))
    return {
        "iptables": _cost(frames, lambda bed: _iptables(bed, rows)),
        "nftables": _cost(frames, lambda bed: _nftables(bed, rows)),
    }


def _cost(frames: list[bytes], install: Callable[[Testbed], None]) -> float:
    with Testbed() as bed:
        install(bed)
        bed.host.receive_in_a_thread(bed.folder)
        sender, found = Sender(bed.folder, frames), []
        for _ in range(_ROUNDS):
            time, polled = bed.host.receiving_nanoseconds(), bed.host.frames_polled()
            sender.finish(sender.start(bed, FLAT_OUT, _SECONDS))
            polled = bed.host.frames_polled() - polled
            found.append((bed.host.receiving_nanoseconds() - time) / polled)
    return statistics.median(found)


def _iptables(bed: Testbed, rows: list[Row]) -> None:
    lines = (
        f"-A PREROUTING -s {r.src} -p {_name(r)} --dport {r.dport[0]}:{r.dport[1]} -j DROP"
        for r in rows
    )
    text = "\n".join(["*raw", ":PREROUTING DROP", *lines, "COMMIT\n"])
    bed.host.run("iptables-legacy-restore", given=text)


def _nftables(bed: Testbed, rows: list[Row]) -> None:
    lines = (
        f"ip saddr {r.src} {_name(r)} dport {r.dport[0]}-{r.dport[1]} counter drop" for r in rows
    )
    hook = "type filter hook prerouting priority raw; policy drop;"
    bed.host.run(
        "nft", "-f", "-", given="\n".join(["table ip t { chain c {", hook, *lines, "}\n}"])
    )


def _name(row: Row) -> str:
    return "tcp" if row.proto == TCP else "udp"
