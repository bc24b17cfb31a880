"""One report on every policy that a change touches."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from xdpp.cli.diff_styles import Style
from xdpp.cli.diff_text import lost_safeguards, render
from xdpp.common.wording import plural
from xdpp.model.difference import FileStatus, PolicyDiff, RepositoryDiff

_STATUSES = {
    FileStatus.ADDED: " (added, so compared with no filter)",
    FileStatus.DELETED: " (deleted, so compared with no filter)",
}
_ANSWERS = {False: "different", None: "unknown", True: "equivalent"}
_MOST_ERRORS = 5


def to_json(report: RepositoryDiff) -> dict[str, Any]:
    """Each policy has the keys that it would have alone."""
    policies = [
        {"path": each.path, "status": each.status, "ok": each.result is not None}
        | (asdict(each.result) if each.result else {"equivalent": None})
        | {"diagnostics": [found.to_json() for found in each.diagnostics]}
        for each in report.policies
    ]
    return {"equivalent": report.equivalent, "complete": report.complete, "policies": policies}


def render_all(report: RepositoryDiff, style: Style) -> str:
    if not report.policies:
        return style.heading("the change touches no policy", "green").rstrip()
    # An edit of a shared file often does the same to many policies.
    titles: dict[str, list[str]] = {}
    for each in sorted(report.policies, key=lambda e: not (e.result and e.result.losses)):
        body = render(each.result, style) if each.result else _errors(each, style)
        titles.setdefault(body, []).append(style.quote(each.path) + _STATUSES.get(each.status, ""))
    sections = (f"{style.title(', '.join(names))}\n\n{body}" for body, names in titles.items())
    return "\n\n".join([_summary(report, style).rstrip(), *sections])


def _summary(report: RepositoryDiff, style: Style) -> str:
    counts = Counter(map(_answer, report.policies))
    text = ", ".join(f"{count:,} {answer}" for answer, count in counts.items())
    if losses := [loss for e in report.policies if e.result for loss in e.result.losses]:
        text += f"; {lost_safeguards(losses)}"
    touched = plural(len(report.policies), "policy", "policies")
    return style.heading(f"the change touches {touched}: {text}", "yellow" if losses else None)


def _answer(policy: PolicyDiff) -> str:
    if policy.result is None:
        return "with errors"
    if policy.result.equivalent and policy.result.stand_ins:
        return "with no difference in what git holds"
    return _ANSWERS[policy.result.equivalent]


def _errors(policy: PolicyDiff, style: Style) -> str:
    errors = [each for each in policy.diagnostics if each.is_error]
    lines = (
        style.item(f"{style.quote(str(each.span))}: {style.quote(each.message)}")
        for each in errors[:_MOST_ERRORS]
    )
    return "\n".join([style.heading(f"unknown: {plural(len(errors), 'error')}", "red"), *lines])
