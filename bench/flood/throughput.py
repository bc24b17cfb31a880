"""iperf3 at full speed, through a scan rule and a rate limit."""

from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Network

from bench.flood import filters
from bench.flood.sender import Sent
from bench.flood.services import start_iperf, stream
from bench.flood.testbed import CLIENT, Testbed
from bench.flood.trials import Figures, Options, Subject, medians, receiving_cost, subjects_of
from bench.report import heading, row, verdict

# The limit is never reached, so every frame pays for the meter, and passes.
_POLICY = """
dynamic set offenders
rule banned:   drop if src in offenders
rule scanners: ban offenders for 10m if syn over 20 ports in 10s per src
rule limit:    drop if tcp over 5000000/s per src
default pass
"""
_TARGET = 0.95
_CONTROL = "pass-all, native"


def run(options: Options) -> None:
    build = filters.compiled(options.folder, _POLICY)
    installers: dict[str, Callable[[Testbed], filters.Counter]] = {
        "xdpp, native": partial(filters.rules, build=build, mode="native", names={"default"}),
        _CONTROL: partial(filters.control, verdict="PASS", sources=IPv4Network(CLIENT)),
    }

    def transfer(subject: Subject) -> Figures:
        counted, sent = subject.count(), subject.bed.client.frames_sent()
        megabits = stream(subject.bed, options.seconds)
        subject.record(Sent(subject.bed.client.frames_sent() - sent, 0), counted)
        return {"megabits": megabits}

    with subjects_of(installers, start_iperf) as subjects:
        # The margin is narrow and the trials are few, so this one takes more rounds.
        results = medians(
            subjects, 3 * options.rounds, lambda each: receiving_cost(each, partial(transfer, each))
        )
        heading("Filter", "Mbit/s", "Receiver ns a frame", "Of pass-all's Mbit/s", "Target")
        for name, found in results.items():
            share = found["megabits"] / results[_CONTROL]["megabits"]
            goal = "" if name == _CONTROL else verdict(f"{_TARGET:.0%}", share >= _TARGET)
            row(name, f"{found['megabits']:,.0f}", f"{found['ns']:.0f}", f"{share:.1%}", goal)
