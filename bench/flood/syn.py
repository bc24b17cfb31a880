"""A SYN flood against nginx: cookies from XDP, and the kernel's own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.flood import filters
from bench.flood.sender import Sender, forged_sources, syn_frame
from bench.flood.services import start_nginx
from bench.flood.testbed import Testbed
from bench.flood.trials import Figures, Options, flood_costs, subjects_of
from bench.flood.visits import as_the_flood_grows
from bench.plots import bar_plot
from bench.report import heading, row, verdict

_POLICY = "rule web: syncookie if tcp and dport == 80"
_VISITORS, _TARGET = 1000, 1.4
_XDPP, _KERNEL, _FLOOR = "xdpp cookies, native", "kernel cookies, no program", "drop-all, native"


def run(options: Options) -> None:
    build = filters.compiled(options.folder, _POLICY)
    sender = Sender(options.folder, map(syn_frame, forged_sources()))
    installers: dict[str, Callable[[Testbed], filters.Counter]] = {
        _XDPP: partial(_xdpp_cookies, build=build, mode="native"),
        "xdpp cookies, generic": partial(_xdpp_cookies, build=build, mode="generic"),
        _KERNEL: _kernel_cookies,
        "kernel cookies, pass-all": partial(filters.control, verdict="PASS"),
        _FLOOR: partial(filters.control, verdict="DROP"),
    }
    with subjects_of(installers, _start_service) as subjects:
        costs = flood_costs(subjects, sender, options)
        answered = {
            name: each.bed.client.dropped_at_ingress() / each.counted
            for name, each in subjects.items()
        }
        _report(costs, answered)
        if options.plots:
            path = options.plots / "flood-syn-cost.svg"
            bar_plot(path, "A SYN flood", "Receiver CPU, ns a SYN", costs)
        chosen = {name: subjects[name] for name in (_XDPP, _KERNEL, _FLOOR)}
        as_the_flood_grows("syn", chosen, sender, _VISITORS, options)
    print("\nWhere cookies are counted, each visitor's SYN that was lost makes a difference of -1.")


def _start_service(bed: Testbed) -> None:
    # The default comes to the same once a flood has filled the queue, but counts less exactly.
    bed.host.sysctl("net.ipv4.tcp_syncookies", 2)
    start_nginx(bed)


def _kernel_cookies(bed: Testbed) -> filters.Counter:
    """Less one for each visitor."""
    return lambda: (
        bed.host.statistic("TcpExtSyncookiesSent") - bed.client.statistic("TcpActiveOpens")
    )


def _xdpp_cookies(bed: Testbed, build: Path, mode: str) -> filters.Counter:
    """While calm, xdpp leaves all but a sample to the kernel."""
    status, by_the_kernel = filters.policy(bed, build, mode), _kernel_cookies(bed)

    def count() -> int:
        cookies = status().syncookies
        assert cookies
        return sum(cookies.sent.values()) + by_the_kernel()

    return count


def _report(costs: Figures, answered: Figures) -> None:
    columns = (
        "Receiver ns a SYN",
        "Above drop-all",
        "SYN-ACKs seen",
        "Times the kernel's SYNs a core",
    )
    heading("Defence", *columns, "Target")
    for name, cost in costs.items():
        ratio = costs[_KERNEL] / cost
        goal = verdict(str(_TARGET), ratio > _TARGET) if name == _XDPP else ""
        above = cost - costs[_FLOOR]
        row(name, f"{cost:.0f}", f"{above:.0f}", f"{answered[name]:.1%}", f"{ratio:.2f}", goal)
