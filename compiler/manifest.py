"""Describes a policy's rules for the manifest."""

import os

from xdpp.artifact.manifest import Addition, RuleEntry
from xdpp.model import policy as model
from xdpp.model.identity import fingerprint, rule_id
from xdpp.model.prefix import FAMILIES
from xdpp.model.printer import format_rule


def rule_entries(policy: model.Policy, folder: str) -> list[RuleEntry]:
    """In the order of the program's counters, and with paths relative to `folder`."""
    return [
        RuleEntry(
            model.MALFORMED,
            model.Verdict.DROP,
            "drop frames whose headers are broken",
            model.MALFORMED,
        ),
        RuleEntry(
            model.NON_IP,
            model.Verdict.PASS,
            "pass frames that are neither IPv4 nor IPv6",
            model.NON_IP,
        ),
        *(_entry(rule, os.path.join(folder, "")) for rule in policy.rules),
    ]


def _entry(rule: model.Rule, folder: str) -> RuleEntry:
    action, is_written, adds = rule.action, rule.span != model.BUILT_IN, None
    if isinstance(action, model.Remember):
        adds = Addition(action.set_name, action.duration, *map(action.key.length, FAMILIES))
    return RuleEntry(
        *(rule.name, action.verdict, format_rule(rule), fingerprint(rule)),
        event_id=f"{rule_id(rule.name):016x}",
        adds=adds,
        cookies_always=action.sample == 0 if isinstance(action, model.SynCookie) else None,
        file=rule.span.path.removeprefix(folder) if is_written else None,
        line=rule.span.line if is_written else None,
    )
