"""`xdpp sample`."""

from __future__ import annotations

import signal
from contextlib import nullcontext, suppress

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option, interfaces_option
from xdpp.cli.output import format_option, note, print_json, print_table, say
from xdpp.common.errors import XdppError
from xdpp.common.lazy import preload
from xdpp.common.wording import plural
from xdpp.model.units import SECOND


@click.command()
@interfaces_option
@duration_option("--for", "duration", default="10s", help="How long to sample (10s).")
@click.option(
    "--pcap", "-w", type=click.Path(dir_okay=False), help="Also write the frames to a capture."
)
@click.option("--rows", type=click.IntRange(1), default=10, help="The most in each table (10).")
@format_option()
def sample(names: tuple[str, ...], duration: int, pcap: str | None, rows: int, form: str) -> None:
    """Sample what arrives, passed or dropped, and estimate its rates. Ctrl-C ends it early.

    \b
    sudo xdpp sample --dev eth0
    sudo xdpp sample --dev eth0 --for 1m --pcap flood.pcap
    """
    if pcap == "-":
        raise XdppError("the summary takes standard output", "give `--pcap` the name of a file")
    preload("log", "sample")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tally = commands.sample.Tally()
    with (
        commands.sample.Session(names) as session,
        open(pcap, "wb") if pcap else nullcontext() as stream,
    ):
        keep = commands.log.capture_to(stream) if stream else lambda _: None
        try:
            with suppress(KeyboardInterrupt):
                note(f"sampling {', '.join(session.seconds)} for {duration / SECOND:g}s")
                for each in session.follow(duration):
                    tally.add(each)
                    keep(each)
        finally:  # also if the policy is detached meanwhile
            summary = tally.summary(session.seconds, rows)
            print_json(summary.to_json()) if form == "json" else _print(summary)


def _print(summary: commands.sample.Summary) -> None:
    total, seconds = summary.total, min(summary.seconds.values())
    basis = f"from {plural(total.samples, 'sample')} in {seconds:.1f}s"
    say(
        f"{', '.join(summary.seconds)}: {total.packets:,.0f} pkt/s, {total.bits:,.0f} bit/s, "
        f"{total.dropped_share:.0%} dropped, {basis}"
    )
    for kind, rows in summary.rows.items():
        if rows:
            say("")
            cells = (
                (
                    " ".join(map(str, key)),
                    *(round(each.packets), round(each.bits)),
                    f"{each.packets / total.packets:>6.1%}",
                    f"{each.dropped_share:>7.0%}",
                    each.samples,
                )
                for key, each in rows
            )
            print_table((kind.title, "pkt/s", "bit/s", " share", "dropped", "samples"), cells)
