"""How the cost of a packet grows with the number of rules that a table alone cannot run."""

from collections.abc import Callable

import numpy as np

from bench import subjects
from bench.harness import Case, measure_in_turn
from bench.report import heading, row, verdict
from bench.traffic import DROP, PASS, SAMPLES, ipv4_traffic
from xdpp.model.names import UDP
from xdpp.runtime.linux.system import NetworkNamespace

_TARGETS = {10: None, 200: 2.5, 1000: 2.5, 10_000: 4}

# What follows the port in rule n, and whether that rule then drops the traffic.
_KINDS: dict[str, Callable[[int], tuple[str, bool]]] = {
    "A limit": lambda n: (f"over {10**8 + n}/s", False),
    "A limit `per src`, `track 256`": lambda n: (f"over {100 + n}/s per src track 256", False),
    "`log`": lambda n: ("log", True),
    "A payload test": lambda n: (f'and payload at 0 == hex "{n * (n % 2):08x}"', n % 2 == 0),
    "A dynamic set": lambda n: ("and src not in allowed", True),
    "`reply`": lambda n: ("and not reply", True),
    "`established`": lambda n: ("and not established", True),
}


def run() -> None:
    heading("Rules of a port and", "Count", "Empty, ns", "xdpp, ns", "Times 10 rules", "Target")
    for title, kind in _KINDS.items():
        with NetworkNamespace().entered():
            measured = measure_in_turn([_case(kind, count) for count in _TARGETS])
        for (count, most), times in zip(_TARGETS.items(), measured, strict=True):
            ratio = times["xdpp"] / measured[0]["xdpp"]
            cells = f"{count:,}", f"{times['empty']:.0f}", f"{times['xdpp']:.0f}", f"{ratio:.2f}"
            row(title, *cells, verdict(f"{most:g}", ratio <= most) if most else "")


def _case(kind: Callable[[int], tuple[str, bool]], count: int) -> Case:
    """Every source is new. Half of the packets go to a rule's port, and half to another."""
    random = np.random.default_rng(count)
    ports = random.permutation(65535)[: 2 * count] + 1
    endings, drops = zip(*map(kind, range(count)), strict=True)
    text = "dynamic set allowed\n" * ("allowed" in endings[0]) + "".join(
        f"rule r{n}: drop if udp and dport == {ports[n]} {ending}\n"
        for n, ending in enumerate(endings)
    )
    chosen = random.integers(2 * count, size=SAMPLES)
    verdicts = np.where([*drops, *[False] * count], DROP, PASS).astype(np.uint8)[chosen]
    sources = random.integers(1 << 24, 224 << 24, SAMPLES)
    traffic = ipv4_traffic(sources, UDP, 4000, ports[chosen], verdicts.tobytes())
    return traffic, {"xdpp": subjects.xdpp(text)}
