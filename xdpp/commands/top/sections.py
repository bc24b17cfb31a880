"""The parts of the view. To add one, write a function of the sample and list it in SECTIONS."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdpp.commands.sample import traits
from xdpp.commands.top.cells import bar, clock, short, sparkline
from xdpp.commands.top.sampling import HISTORY, RuleRate, Sample

Cell = str | tuple[str, str]  # text, or text and its style; never markup
Row = Sequence[Cell]

_VERDICT_STYLES = {"drop": "red", "pass": "green", "forward": "cyan", None: "blue"}
_NEARLY_FULL = 0.9
_TRAFFIC_LABELS = {  # the counters have exact figures for verdicts and rules
    traits.DPORT: "to",
    traits.SOURCE: "src",
    traits.PROTOCOL: "proto",
    traits.SPORT: "from",
    traits.LENGTH: "length",
    traits.FLAGS: "flags",
}


class Column(NamedTuple):
    heading: str
    is_number: bool = False
    least_width: int = 0  # of a terminal that shows it
    is_history: bool = False  # it loses its start before a name is cut


@dataclass(frozen=True)
class Section:
    columns: Sequence[Column]
    count: int  # of the rows that it has
    rows: Callable[[int], Sequence[Row]]  # the most telling ones, when so many fit
    if_empty: str = ""

    @staticmethod
    def of(columns: Sequence[Column], rows: Sequence[Row], if_empty: str = "") -> "Section":
        return Section(columns, len(rows), lambda room: rows[:room], if_empty)


def headlines(sample: Sample) -> Iterator[Row]:
    status, now = sample.status, time.strftime("%H:%M:%S", time.localtime(sample.time))
    if status is None:
        text = sample.error or "no xdpp policy"
        yield (sample.interface, "bold"), (now, "dim"), (text, "bold red")
        return
    if status.confirm_within is not None:
        text = f"rolls back in {clock(status.confirm_within)}"
        remedy = f"unless you run `xdpp confirm --dev {status.interface}`"
        yield (text, "bold reverse yellow"), remedy
    shared = "".join(f" + {name}" for name in status.shared_with)
    yield (status.interface + shared, "bold"), status.policy, f"{status.mode} mode", (now, "dim")
    packets, bits = Counter[str](), Counter[str]()
    for rule in sample.rules:
        if rule.verdict and rule.packets_per_second is not None:
            packets[rule.verdict] += round(rule.packets_per_second)
            bits[rule.verdict] += round(rule.bits_per_second or 0)
    totals = [
        (f"{each} {short(packets[each])} pkt/s {short(bits[each])} bit/s", _VERDICT_STYLES[each])
        for each in sorted(packets)
    ]
    yield totals or [("measuring", "dim")]


def rules(sample: Sample) -> Section:
    def busiest(room: int) -> list[Row]:
        def load(index: int) -> tuple[float, float, int]:
            rule = sample.rules[index]
            return rule.packets_per_second or 0, sum(rule.history), rule.packets

        chosen = heapq.nlargest(room, range(len(sample.rules)), key=load)
        return [_rule_row(sample.rules[index]) for index in sorted(chosen)]

    columns = [
        Column("rule"),
        Column("verdict", least_width=40),
        Column("pkt/s", True),
        Column("bit/s", True, 30),
        Column("packets", True, 50),
        Column("history".ljust(HISTORY), least_width=60, is_history=True),
    ]
    return Section(columns, len(sample.rules), busiest)


def traffic(sample: Sample) -> Section | None:
    """The busiest of every breakdown come before the second busiest of any."""
    if (found := sample.traffic) is None:
        return None
    columns = [Column("sampled traffic"), Column("pkt/s", True), Column("bit/s", True, 50)]
    columns += [Column("share", True, 60), Column("dropped", True, 40)]
    if isinstance(found, str):
        return Section.of(columns, [], found)
    ranked = [
        (rank, kind, key, amount)
        for kind in _TRAFFIC_LABELS
        for rank, (key, amount) in enumerate(found.rows[kind])
    ]

    def busiest(room: int) -> list[Row]:
        chosen = heapq.nsmallest(room, range(len(ranked)), key=lambda index: ranked[index][0])
        return [
            (
                " ".join(map(str, (_TRAFFIC_LABELS[kind], *key))),
                *(short(each.packets), short(each.bits)),
                f"{each.packets / (found.total.packets or 1):.0%}",
                (f"{each.dropped_share:.0%}", "red" if each.dropped else ""),
            )
            for _, kind, key, each in (ranked[index] for index in sorted(chosen))
        ]

    return Section(columns, len(ranked), busiest, "none now")


def offenders(sample: Sample) -> Section:
    rows: list[Row] = [
        (
            each.key,
            each.rule,
            (f"{each.used:.0%}", "" if each.at_limit_for is None else "red"),
            "" if each.at_limit_for is None else clock(each.at_limit_for),
        )
        for each in sample.offenders
    ]
    columns = [
        Column("top offenders"),
        Column("rule", least_width=40),
        Column("limit used", True),
        Column("at limit for", True, 60),
    ]
    absent = "unknown, since no rule has a meter such as `over 100/s per src`"
    why = sample.details.problem or ("none now" if sample.details.meters else absent)
    count = max(len(rows), sum(table.at_limit for table in sample.details.meters))
    return Section(columns, count, lambda room: rows[:room], why)


def bans(sample: Sample) -> Section | None:
    if not (sets := sample.details.bans):
        return None
    newest = sorted((-ban.expires_in, ban.prefix, s.set) for s in sets for ban in s.newest)
    rows: list[Row] = [(prefix, name, clock(-left)) for left, prefix, name in newest]
    columns = [Column("bans"), Column("set", least_width=40), Column("ends in", True)]
    return Section(columns, sum(each.count for each in sets), lambda room: rows[:room], "none now")


def tables(sample: Sample) -> Section | None:
    assert sample.status
    fills = [(f"set {each.name}", each.entries, each.size) for each in sample.status.sets]
    fills += [
        (f"meter {each.rule} {each.family}".removesuffix(" any"), each.keys, each.track)
        for each in sample.details.meters
    ]
    rows: list[Row] = [
        (
            name,
            f"{held:,}",
            f"{size:,}",
            f"{held / size:.0%}",
            (bar(held / size), "red" if held / size >= _NEARLY_FULL else "cyan"),
        )
        for name, held, size in sorted(fills, key=lambda each: -each[1] / each[2])
    ]
    columns = [
        Column("table"),
        Column("entries", True, 40),
        Column("size", True, 50),
        Column("full", True),
        Column("", least_width=76),
    ]
    return Section.of(columns, rows) if rows else None


def cookies(sample: Sample) -> Section | None:
    assert sample.status
    columns = [Column("SYN cookies"), Column("")]
    if sample.details.has_kernel_cookies:
        return Section.of(columns, [], "the kernel's own, in iptables mode")
    if not (found := sample.status.syncookies):
        return None
    rows: list[Row] = [
        (f"rule {name}", (mode, "bold red" if mode == "flood" else "green"))
        for name, mode in found.modes.items()
    ]
    rows += [(f"port {port}", f"{sent:,} sent") for port, sent in found.sent.items()]
    return Section.of(columns, rows)


def exchanges(sample: Sample) -> Section | None:
    assert sample.status
    if not (found := sample.status.exchanges):
        return None
    columns = [Column("exchanges"), *(Column(e, True) for e in ("held", "size", "evictions"))]
    return Section.of(columns, [("", f"{found.held:,}", f"{found.size:,}", _lost(found.evictions))])


def handshakes(sample: Sample) -> Section | None:
    assert sample.status
    if not (found := sample.status.synproxy):
        return None
    columns = [Column("SYN proxy"), *(Column(step, True) for step in vars(found))]
    return Section.of(columns, [("handshakes", *map(short, vars(found).values()))])


def cpus(sample: Sample) -> Section | None:
    assert sample.status
    if not ((found := sample.status.forwarding) and found.cpus):
        return None
    columns = [Column("steered to")]
    columns += (Column(each, True) for each in ("enqueued", "dropped", "processed"))
    if found.untraced:
        return Section.of(columns, [], f"cannot trace, since {found.untraced}")
    rows: list[Row] = [
        (f"cpu {each.cpu}", short(each.enqueued), _lost(each.dropped), short(each.processed))
        for each in found.cpus
    ]
    return Section.of(columns, rows)


def devices(sample: Sample) -> Section | None:
    assert sample.status
    if not ((found := sample.status.forwarding) and found.devices):
        return None
    columns = [Column("forwarded by"), Column("sent", True), Column("failed", True)]
    if found.untraced:
        return Section.of(columns, [], f"cannot trace, since {found.untraced}")
    return Section.of(columns, [(e.name, short(e.sent), _lost(e.failed)) for e in found.devices])


def backends(sample: Sample) -> Section | None:
    assert sample.status
    rows: list[Row] = []
    for pool in sample.status.forwarding.pools if sample.status.forwarding else ():
        if pool.no_backend:
            rows.append((f"none for IPv{pool.family}", pool.name, "", "", _lost(pool.no_backend)))
        if pool.too_big:
            rows.append((f"too big, IPv{pool.family}", pool.name, "", "", _lost(pool.too_big)))
        for each in sorted(pool.backends, key=lambda each: (each.up, -each.failed)):
            state = each.state, "yellow" if each.draining else "green" if each.up else "bold red"
            rows.append((each.address, pool.name, state, short(each.packets), _lost(each.failed)))
    columns = [Column("backend"), Column("set", least_width=50), Column("state")]
    columns += [Column("packets", True), Column("failed", True)]
    return Section.of(columns, rows) if rows else None


def _lost(count: int | None) -> Cell:
    return short(count), "red" if count else ""


def _rule_row(rule: RuleRate) -> Row:
    style, idle = _VERDICT_STYLES[rule.verdict], "" if rule.packets_per_second else "dim"
    return (
        (rule.name, idle),
        (rule.verdict or "count", style),
        (short(rule.packets_per_second), idle),
        (short(rule.bits_per_second), idle),
        (short(rule.packets), idle),
        (sparkline(rule.history), style),
    )


# Each is called only while a policy runs. In a short terminal, the last go first.
SECTIONS = (
    *(rules, offenders, bans, traffic, tables, exchanges, cookies, handshakes),
    *(backends, cpus, devices),
)
