"""What `reply` costs a stream that leaves the host, and what `synproxy` saves under a SYN flood."""

import tempfile
from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Network
from pathlib import Path

from bench.flood import filters
from bench.flood.sender import Sender, Sent, forged_sources, syn_frame
from bench.flood.services import start_iperf, start_nginx, stream
from bench.flood.testbed import CLIENT, Testbed
from bench.flood.trials import Figures, Options, Subject, flood_costs, medians, subjects_of
from bench.report import heading, row, verdict

_Installers = dict[str, Callable[[Testbed], filters.Counter]]

_OURS, _CONTROL, _NETFILTER = "xdpp, native", "pass-all, native", "netfilter's SYNPROXY"
_LEAST_SHARE, _LEAST_RATIO = 0.95, 2


def run() -> None:
    for experiment in (_upload, _syn_flood):
        with tempfile.TemporaryDirectory(prefix="xdpp-gateway-") as folder:
            experiment(Options(1, 9, None, Path(folder)))


def _upload(options: Options) -> None:
    build = filters.compiled(options.folder, "rule replies: pass if reply\ndefault drop")
    installers: _Installers = {
        _OURS: partial(filters.rules, build=build, mode="native", names={"replies"}),
        _CONTROL: partial(filters.control, verdict="PASS", sources=IPv4Network(CLIENT)),
    }

    def transfer(subject: Subject) -> Figures:
        counted, sent = subject.count(), subject.bed.client.frames_sent()
        megabits = stream(subject.bed, options.seconds, is_upload=True)
        subject.record(Sent(subject.bed.client.frames_sent() - sent, 0), counted)
        return {"megabits": megabits}

    with subjects_of(installers, partial(start_iperf, is_upload=True)) as subjects:
        found = medians(subjects, 3 * options.rounds, transfer)
        heading("Bulk TCP out of the host", "Mbit/s", "Of pass-all's", "Target")
        for name, each in found.items():
            share = each["megabits"] / found[_CONTROL]["megabits"]
            goal = verdict(f"{_LEAST_SHARE:.0%}", share >= _LEAST_SHARE) * (name == _OURS)
            row(name, f"{each['megabits']:,.0f}", f"{share:.1%}", goal)


def _syn_flood(options: Options) -> None:
    build = filters.compiled(options.folder, "rule web: synproxy if tcp and dport == 80")
    sender = Sender(options.folder, map(syn_frame, forged_sources()))
    installers: _Installers = {
        _OURS: partial(_xdpp_proxy, build=build, mode="native"),
        "xdpp, generic": partial(_xdpp_proxy, build=build, mode="generic"),
        _NETFILTER: _netfilter_proxy,
        "drop-all, native": partial(filters.control, verdict="DROP"),
    }
    with subjects_of(installers, _start_service) as subjects:
        costs = flood_costs(subjects, sender, options)
        heading(
            "SYN proxy", "Receiver ns a SYN", "SYN-ACKs seen", "Times netfilter's SYNs", "Target"
        )
        for name, cost in costs.items():
            ratio, each = costs[_NETFILTER] / cost, subjects[name]
            goal = verdict(str(_LEAST_RATIO), ratio >= _LEAST_RATIO) * (name == _OURS)
            answered = each.bed.client.dropped_at_ingress() / each.counted
            row(name, f"{cost:.0f}", f"{answered:.1%}", f"{ratio:.2f}", goal)


def _start_service(bed: Testbed) -> None:
    bed.host.sysctl("net.netfilter.nf_conntrack_tcp_loose", 0)
    start_nginx(bed)


def _xdpp_proxy(bed: Testbed, build: Path, mode: str) -> filters.Counter:
    status = filters.policy(bed, build, mode)
    return lambda: counts.answered if (counts := status().synproxy) else 0


def _netfilter_proxy(bed: Testbed) -> filters.Counter:
    """The three rules of its manual, and no others."""
    web, unknown = "-p tcp --dport 80", "-m conntrack --ctstate INVALID"
    options = "--sack-perm --timestamp --wscale 7 --mss 1460"
    for rule in (
        f"-t raw -A PREROUTING -i {bed.host.device} {web} --syn -j CT --notrack",
        f"-A INPUT {web} {unknown},UNTRACKED -j SYNPROXY {options}",
        f"-A INPUT {web} {unknown} -j DROP",
    ):
        bed.host.run("iptables", *rule.split())

    def count() -> int:
        _, *cpus = bed.host.run("cat", "/proc/net/stat/synproxy").splitlines()
        return sum(int(each.split()[1], 16) for each in cpus)

    return count
