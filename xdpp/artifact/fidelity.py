"""How faithful the fallback is, in words. Needs only the standard library."""

from typing import Any

from xdpp.common.diagnostics import first_names

EXACT, APPROXIMATE, UNABLE = "exact", "approximate", "unable"

_MOST_LINES, _MOST_NAMES = 12, 6


def format_fallback(fallback: dict[str, Any]) -> list[tuple[str, str]]:
    """Headings and their lines, for the manifest's `iptables`."""
    classes = [rule["fidelity"] for rule in fallback["rules"]]
    counts = (f"{classes.count(c):,} {c}" for c in (EXACT, APPROXIMATE, UNABLE) if c in classes)
    return [
        ("iptables", ", ".join(counts)),
        *(("unable", line) for line in differences(fallback, UNABLE)),
        *(("approx", line) for line in differences(fallback, APPROXIMATE)),
    ]


def differences(fallback: dict[str, Any], fidelity: str) -> list[str]:
    """A line for each way in which rules of this class differ, with their names."""
    names: dict[str, list[str]] = {}
    for rule in fallback["rules"]:
        if rule["fidelity"] == fidelity:
            for difference in rule["differences"]:
                names.setdefault(difference, []).append(rule["name"])
    lines = [
        f"{first_names(each, _MOST_NAMES)}: {difference}" for difference, each in names.items()
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more, in manifest.json"]
    return lines
