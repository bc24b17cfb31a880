import os
import platform
import re
from functools import reduce
from pathlib import Path

import click

from bench import (
    analysis,
    changes,
    classifier,
    commands,
    editing,
    edits,
    effects,
    forwarding,
    gateway,
    packets,
    proofs,
    sampling,
    scaling,
    searches,
    suggest,
)
from bench.report import packet_heading
from bench.traffic import clustered_list
from xdpp.common.diagnostics import Reporter, Span
from xdpp.lists.reader import read_list
from xdpp.lists.request import ListRequest
from xdpp.model.addresses import AddressSet
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges

_GROUPS = ("lists", "large", "sets", "policies", "state", "floods", "replies")
_COMMAND_GROUPS = {
    "effects": effects.run,
    "searches": searches.run,
    "commands": commands.run,
    "edits": edits.run,
    "editing": editing.run,
    "changes": changes.run,
    "scaling": scaling.run,
    "analysis": analysis.run,
    "forwarding": forwarding.run,
    "gateway": gateway.run,
    "suggest": suggest.run,
    "sampling": sampling.run,
}
_ALL = (*_GROUPS, "classifier", *_COMMAND_GROUPS, "proofs")


@click.command()
@click.argument("lists", nargs=-1, type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(_ALL),
    help="Run just this group.",
)
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Draw plots there.")
def main(lists: tuple[str, ...], only: tuple[str, ...], plots: Path | None) -> None:
    """Measures xdpp. Real LISTS, if given, stand in for the generated ones of their family."""
    if os.geteuid() != 0:
        raise click.UsageError("the benchmark loads BPF programs, so it needs root")
    groups = only or _ALL
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    print(f"{processor}, {os.cpu_count()} CPUs, Linux {platform.release()}")
    if set(groups) & set(_GROUPS):
        packet_heading()
    if "lists" in groups:
        real = reduce(AddressSet.__or__, map(_read, lists), AddressSet())
        for family, count, ratio in ((Family.IPV4, 125_000, 6), (Family.IPV6, 12_000, 3)):
            members = real[family] or _generated(family, count)
            title = f"{'Real' if real[family] else 'Generated'} IPv{family} list"
            packets.blocklist(title, family, members, ratio)
            if family is Family.IPV4:
                packets.single_addresses(members)
    if "large" in groups:
        for family, count, ratio in ((Family.IPV4, 1_050_000, 10), (Family.IPV6, 105_000, 5)):
            packets.blocklist(
                f"Generated IPv{family} list", family, _generated(family, count), ratio
            )
    if "sets" in groups:
        packets.several_sets()
    if "policies" in groups:
        packets.ten_rules()
        packets.full_example()
    if "state" in groups:
        packets.rate_limit()
        packets.dynamic_set()
        packets.feed()
        packets.ack_flood()
    if "floods" in groups:
        packets.ban_flood()
        packets.scan_flood()
    if "replies" in groups:
        packets.replies()
    if "classifier" in groups:
        classifier.run(plots)
    for name, run in _COMMAND_GROUPS.items():
        if name in groups:
            run()
    if "proofs" in groups:
        proofs.run(lists)


def _read(path: str) -> AddressSet:
    with open(path, "rb") as stream:
        return read_list(stream, ListRequest(path, Span(path)), Reporter()).addresses


def _generated(family: Family, count: int) -> Ranges:
    return AddressSet.of(prefix.range for prefix in clustered_list(family, count))[family]


main()
