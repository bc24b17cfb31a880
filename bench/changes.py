"""What a change to a long policy takes, against one to a short policy in the same run."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from unittest.mock import patch

from bench.commands import private_host
from bench.packets import TEN_RULES
from bench.report import heading, row, verdict
from bench.rule_lists import in_one_network, overlapping, spread, text_of
from bench.timing import run_xdpp
from bench.traffic import clustered_list
from xdpp.model.prefix import Family

_RULES, _WARNINGS, _RUNS = 10_000, 1100, 3
_EFFECTS = {
    "a meter": "over 100/s",
    "a meter for each source": "over 100/s per src track 64",
    "`log`": "log",
    "a payload test": 'and payload at 0 == "abcd"',
}
# The start of a policy, and a line that earns one warning for each port.
WARNED = {
    "never-fires": ("rule all: drop if udp", "pass if udp and dport == {}"),
    "changes-nothing": ("", "pass if udp and dport == {}"),
    "pass-over": ("", "pass if udp and dport == {} over 5/s log"),
    "never-tested": ("dynamic set s", "ban s for 1m if udp and dport == {}"),
    "forgeable-ban": ("dynamic set s\nrule b: drop if src in s", "ban s for 1m if dport == {}"),
    "fragment-bypass": ("", "drop if udp and dport == {} and not fragment"),
    "synproxy-not-tcp": ("", "synproxy if dport == {}"),
}


def run() -> None:
    with private_host() as folder:
        _time_applies(folder)
        _time_list_change(folder)
        _time_warnings(folder)


def warned_policy(slug: str, count: int) -> str:
    head, line = WARNED[slug]
    return f"{head}\n{_numbered(line.format, count)}"


def _numbered(rule: Callable[[int], str], count: int) -> str:
    return "".join(f"rule r{number}: {rule(number)}\n" for number in range(1, count + 1))


def _time_applies(folder: Path) -> None:
    heading("`apply` from the policy", "Seconds", "Ten rules", "Ratio", "Target")
    cases = [
        ("rules, spread", text_of(spread(Family.IPV4)(_RULES)), 5),
        ("rules in one network", text_of(in_one_network(_RULES)), 5),
        ("overlapping rules", text_of(overlapping(_RULES)), 10),
    ]
    for what, words in _EFFECTS.items():
        text = _numbered(f"drop if udp and dport == {{}} {words}".format, _RULES)
        cases.append((f"rules with {what}", text, 5))
    for title, text, target in cases:
        runs = [(*_apply(folder, text), *_apply(folder, TEN_RULES)) for _ in range(_RUNS)]
        first, edit, small_first, small_edit = map(median, zip(*runs, strict=True))
        _ratio_row(f"{_RULES:,} {title}", first, small_first, target)
        _ratio_row("One more rule, with the diff", edit, small_edit, target)


def _apply(folder: Path, text: str) -> list[float]:
    """On a bare interface, and then with one more rule."""
    times = []
    for added in ("", "rule added: drop if src == 198.51.100.9 and tcp and dport == 7\n"):
        (folder / "policy.xdpp").write_text(added + text)
        times.append(run_xdpp(folder, "apply policy.xdpp --dev bench0 --format json")[0])
    run_xdpp(folder, "detach --dev bench0")
    return times


def _time_list_change(folder: Path) -> None:
    """The second `apply` has no clang to run."""
    heading("`apply` after a list changed", "Seconds", "First apply", "Target")
    policy = f'set feed = file "feed.txt"\nrule feed: drop if src in feed\n{TEN_RULES}'
    (folder / "policy.xdpp").write_text(policy)
    times = []
    for count, clang in ((100_000, {}), (125_000, {"XDPP_CLANG": "false"})):
        prefixes = clustered_list(Family.IPV4, count)
        (folder / "feed.txt").write_text("".join(f"{each}\n" for each in prefixes))
        with patch.dict(os.environ, clang):
            times.append(run_xdpp(folder, "apply policy.xdpp --dev bench0 --format json")[0])
    run_xdpp(folder, "detach --dev bench0")
    row(
        "100,000 prefixes to 125,000",
        f"{times[1]:.2f}",
        f"{times[0]:.2f}",
        "No clang: met, or it would have failed",
    )


def _time_warnings(folder: Path) -> None:
    heading(
        "`check`, a warning a rule", f"{4 * _WARNINGS:,} rules", f"{_WARNINGS:,}", "Ratio", "Target"
    )
    for slug in WARNED:
        times = []
        for count in (4 * _WARNINGS, _WARNINGS):
            (folder / "policy.xdpp").write_text(warned_policy(slug, count))
            times.append(run_xdpp(folder, "check policy.xdpp --format json")[0])
        _ratio_row(slug, times[0], times[1], 4.5)


def _ratio_row(title: str, seconds: float, base: float, target: float) -> None:
    ratio = seconds / base
    row(
        title,
        f"{seconds:.2f}",
        f"{base:.2f}",
        f"{ratio:.1f}",
        verdict(f"{target:g}", ratio <= target),
    )
