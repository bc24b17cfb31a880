"""Prints results as Markdown tables, each row as soon as it is measured."""

from dataclasses import dataclass

_OTHERS = {
    "trie": "LPM trie",
    "xdp-filter": "xdp-filter",
    "lru": "LRU limiter",
    "read": "one read of a table",
    "apart": "a lookup each",
    "static": "static set",
}


@dataclass(frozen=True)
class Target:
    """At least `ratio` times faster than another filter; or at most that times xdpp's floor."""

    against: str
    ratio: float | None = None


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def packet_heading() -> None:
    heading("Case", "Empty, ns", "xdpp, ns", "Others, ns", "Ratio", "Target")


def packet_row(case: str, times: dict[str, float], target: Target) -> None:
    others = ", ".join(f"{_OTHERS[name]} {times[name]:.0f}" for name in _OTHERS if name in times)
    if target.against in ("empty", "static"):
        ratio = times["xdpp"] / times[target.against]
        found, is_met = f"{ratio:.2f} times {target.against}", ratio <= (target.ratio or 0)
    else:
        ratio = times[target.against] / times["xdpp"]
        found, is_met = f"{ratio:.1f} times faster", ratio >= (target.ratio or 0)
    goal = verdict(f"{target.ratio:g}", is_met) if target.ratio else ""
    row(case, f"{times['empty']:.0f}", f"{times['xdpp']:.0f}", others, found, goal)


def verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else 'MISSED'}"
