"""How faithfully a back end runs each rule."""

from dataclasses import dataclass

from xdpp.common.errors import XdppError
from xdpp.common.wording import first_names

EXACT, APPROXIMATE, UNABLE = "exact", "approximate", "unable"

_MOST_LINES, _MOST_NAMES = 12, 6


@dataclass(frozen=True)
class Fidelity:
    name: str  # of the rule
    fidelity: str
    differences: list[str]


def format_fallback(rules: list[Fidelity]) -> list[tuple[str, str]]:
    """Headings and their lines."""
    classes = [rule.fidelity for rule in rules]
    counts = (f"{classes.count(c):,} {c}" for c in (EXACT, APPROXIMATE, UNABLE) if c in classes)
    return [
        ("iptables", ", ".join(counts)),
        *(("unable", line) for line in differences(rules, UNABLE)),
        *(("approx", line) for line in differences(rules, APPROXIMATE)),
    ]


def differences(rules: list[Fidelity], fidelity: str) -> list[str]:
    """A line for each way in which rules of this class differ, with their names."""
    names: dict[str, list[str]] = {}
    for rule in rules:
        if rule.fidelity == fidelity:
            for difference in rule.differences:
                names.setdefault(difference, []).append(rule.name)
    lines = [f"{first_names(each, _MOST_NAMES)}: {way}" for way, each in names.items()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more, in manifest.json"]
    return lines


def refuse(rules: list[Fidelity], fidelity: str, message: str, hint: str) -> None:
    if lines := differences(rules, fidelity):
        raise XdppError("\n  ".join([message, *lines]), hint)


def refuse_unable(rules: list[Fidelity]) -> None:
    hint = "change them, or apply the policy where XDP runs"
    refuse(rules, UNABLE, "iptables cannot express these rules:", hint)
