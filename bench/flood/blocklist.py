"""A UDP flood from listed sources, against nginx serving 300 requests a second."""

from collections.abc import Callable
from functools import partial

from bench.flood import filters
from bench.flood.sender import Sender, forged_sources, udp_frame
from bench.flood.services import start_nginx
from bench.flood.testbed import Testbed
from bench.flood.trials import Figures, Options, flood_costs, subjects_of
from bench.flood.visits import as_the_flood_grows
from bench.plots import bar_plot
from bench.report import heading, row, verdict

_POLICY = 'set blocked = file "blocked.txt"\nrule blocked: drop if src in blocked'
_LISTED, _VISITORS, _TARGET = 50_000, 300, 2

# Reaching each hook has a price of its own, so each has its own control.
_CONTROLS = {
    "xdpp, native": "drop-all, native",
    "xdpp, generic": "drop-all, generic",
    "xdpp, iptables": "drop-all, iptables",
    "iptables with ipset": "drop-all, iptables",
    "nftables": "drop-all, nftables",
}
_VISITED = (
    *("xdpp, native", "xdpp, generic", "xdpp, iptables", "nftables"),
    *("pass-all, native", "drop-all, native"),
)


def run(options: Options) -> None:
    blocked = forged_sources(_LISTED)
    (options.folder / "blocked.txt").write_text("".join(f"{each}\n" for each in blocked))
    xdpp = partial(
        filters.rules, build=filters.compiled(options.folder, _POLICY), names={"blocked"}
    )
    sender = Sender(options.folder, map(udp_frame, blocked))
    installers: dict[str, Callable[[Testbed], filters.Counter]] = {
        "xdpp, native": partial(xdpp, mode="native"),
        "xdpp, generic": partial(xdpp, mode="generic"),
        "xdpp, iptables": partial(xdpp, mode="iptables"),
        "iptables with ipset": partial(filters.ipset, blocked=blocked),
        "nftables": partial(filters.nftables_set, blocked=blocked),
        "pass-all, native": partial(filters.control, verdict="PASS"),
        "drop-all, native": partial(filters.control, verdict="DROP"),
        "drop-all, generic": partial(filters.control, verdict="DROP", mode="generic"),
        "drop-all, iptables": filters.iptables,
        "drop-all, nftables": filters.nftables,
    }
    with subjects_of(installers, start_nginx) as subjects:
        costs = flood_costs(subjects, sender, options)
        _report(costs)
        if options.plots:
            path, title = options.plots / "flood-blocklist-cost.svg", "A flood from listed sources"
            bar_plot(path, title, "Receiver CPU, ns a frame", costs)
        chosen = {name: subjects[name] for name in _VISITED}
        as_the_flood_grows("blocklist", chosen, sender, _VISITORS, options)


def _report(costs: Figures) -> None:
    heading("Filter", "Receiver ns a frame", "Above its drop-all", "Times native xdpp", "Target")
    for name, cost in costs.items():
        ratio = cost / costs["xdpp, native"]
        above = f"{cost - costs[_CONTROLS[name]]:.0f}" if name in _CONTROLS else ""
        is_rival = _CONTROLS.get(name) == "drop-all, iptables"
        goal = verdict(str(_TARGET), ratio >= _TARGET) if is_rival else ""
        row(name, f"{cost:.0f}", above, f"{ratio:.2f}", goal)
