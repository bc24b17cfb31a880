"""How the cost of a packet grows with the number of rules."""

import math
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from bench import netfilter, rule_lists, subjects
from bench.harness import measure, measure_in_turn
from bench.report import heading, row, verdict
from bench.rule_lists import Row, text_of, traffic_for
from bench.traffic import SAMPLES, Traffic
from xdpp.compiler.backends.xdp import classifier
from xdpp.model.prefix import Family

_COUNTS = (10, 100, 1000, 10_000)
_TARGETS = {1000: 2.5, 10_000: 4}
_CHAINED_TESTS = 2**28  # a round of the chain takes fewer packets, the more rules it has


def run(plots: Path | None) -> None:
    heading(
        *("Rules", "Count", "Empty, ns", "xdpp, ns", "Times 10 rules", "Target"),
        *("Plain tests, ns", "iptables, ns", "nftables, ns"),
    )
    title = "IPv4 prefixes in one /15"
    series = _shape(title, Family.IPV4, rule_lists.in_one_network, beside_netfilter=True)
    _shape("IPv4 prefixes, spread", Family.IPV4, rule_lists.spread(Family.IPV4))
    _shape("IPv6 prefixes", Family.IPV6, rule_lists.spread(Family.IPV6))
    _shape("Five fields, overlapping", Family.IPV4, rule_lists.overlapping, targets={10_000: 5})
    if plots:
        from bench.plots import line_plot  # noqa: PLC0415 (only plots need matplotlib)

        title = "Rules of a source prefix, a protocol and a port range"
        series = {name + ", with veth" * name.endswith("tables"): s for name, s in series.items()}
        line_plot(plots / "rules.svg", title, "Rules", "ns a packet", series, True, True)


def _shape(
    title: str,
    family: Family,
    rows_of: Callable[[int], list[Row]],
    *,
    beside_netfilter: bool = False,
    targets: dict[int, float] = _TARGETS,
) -> dict[str, list[tuple[float, float]]]:
    series: dict[str, list[tuple[float, float]]] = {}
    lists = {count: rows_of(count) for count in _COUNTS}
    cases = {
        count: (traffic_for(rows, family), {"xdpp": subjects.xdpp(text_of(rows))})
        for count, rows in lists.items()
    }
    for count, times in zip(cases, measure_in_turn(list(cases.values())), strict=True):
        found = {"xdpp": times["xdpp"], "plain tests": _chain(lists[count], cases[count][0])}
        found |= netfilter.costs(lists[count]) if beside_netfilter else {}
        for name, cost in found.items():
            series.setdefault(name, []).append((count, cost))
        ratio = times["xdpp"] / series["xdpp"][0][1]
        most = targets.get(count)
        row(
            *(title, f"{count:,}", f"{times['empty']:.0f}", f"{times['xdpp']:.0f}", f"{ratio:.2f}"),
            verdict(f"{most:g}", ratio <= most) if most else "",
            *(
                f"{found[n]:,.0f}" if n in found else ""
                for n in ("plain tests", "iptables", "nftables")
            ),
        )
    return series


def _chain(rows: list[Row], traffic: Traffic) -> float:
    """xdpp's own straight code, with the classifier switched off."""
    with patch.object(classifier, "LEAST_RULES", math.inf):
        chain = subjects.xdpp(text_of(rows))
    return measure(traffic, {"chain": chain}, min(SAMPLES, _CHAINED_TESTS // len(rows)))["chain"]
