"""A 100 Mbit/s TCP stream, during a UDP flood that is held to a rate."""

from collections.abc import Callable
from functools import partial

from bench.flood import filters
from bench.flood.sender import FLAT_OUT, Sender, forged_sources, udp_frame
from bench.flood.services import start_iperf, stream
from bench.flood.testbed import Testbed
from bench.flood.trials import Figures, Options, Subject, medians, subjects_of, under_flood
from bench.report import heading, row, verdict

# The stream shares the first meter with twice as many forged sources as that can track.
_POLICY = """
rule each:   drop over 20000/s per src
rule total:  drop if udp over 10000/s burst 1000
rule spared: pass if udp
default pass
"""
_MEGABITS, _TARGET = 100, 0.95


def run(options: Options) -> None:
    build = filters.compiled(options.folder, _POLICY)
    xdpp = partial(filters.rules, build=build, names={"total", "spared"})
    sender = Sender(options.folder, map(udp_frame, forged_sources()))
    installers: dict[str, Callable[[Testbed], filters.Counter]] = {
        "xdpp, native": partial(xdpp, mode="native"),
        "xdpp, generic": partial(xdpp, mode="generic"),
        "pass-all, native": partial(filters.control, verdict="PASS"),
        "drop-all, native": partial(filters.control, verdict="DROP"),
    }

    def trial(subject: Subject) -> Figures:
        def transfer() -> Figures:
            return {"megabits": stream(subject.bed, options.seconds, _MEGABITS)}

        # The flood outlasts the stream, which takes a moment to start.
        flooded = under_flood(subject, sender, FLAT_OUT, options.seconds + 0.3, transfer)
        return flooded | {"calm": transfer()["megabits"]}

    with subjects_of(installers, start_iperf) as subjects:
        heading("Filter", "Flood, frames a second", "Mbit/s calm", "Flooded", "Kept", "Target")
        for name, found in medians(subjects, options.rounds, trial).items():
            calm, flooded = found["calm"], found["megabits"]
            kept = flooded / calm
            goal = verdict(f"{_TARGET:.0%}", kept >= _TARGET) if name.startswith("xdpp") else ""
            row(
                name, f"{found['flood']:,.0f}", f"{calm:.1f}", f"{flooded:.1f}", f"{kept:.1%}", goal
            )
