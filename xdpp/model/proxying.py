"""The connections that a policy's `synproxy` rules may have answered.

Netfilter finishes each handshake from the client's ACK, and cannot ask which rule its SYN met. So
it goes by addresses and ports alone, and errs towards the proxy.
"""

from collections.abc import Sequence

from xdpp.model import conditions as c
from xdpp.model.policy import Rule, SynProxy


def proxy_scope(rules: Sequence[Rule]) -> list[tuple[c.Condition, SynProxy | None]]:
    """The first condition that holds for a connection gives its proxy, or None for none."""
    scope: list[tuple[c.Condition, SynProxy | None]] = []
    last = max((n for n, rule in enumerate(rules) if isinstance(rule.action, SynProxy)), default=-1)
    for rule in rules[: last + 1]:
        if isinstance(rule.action, SynProxy):
            scope.append((_by_flow(rule.condition, otherwise=True), rule.action))
        elif rule.always_decides and rule.action.verdict == "pass":
            scope.append((_by_flow(rule.condition, otherwise=False), None))
    return scope


def _by_flow(condition: c.Condition, *, otherwise: bool) -> c.Condition:
    """Its value wherever addresses and ports settle it."""
    if isinstance(condition, c.Not):
        return c.Not(_by_flow(condition.term, otherwise=not otherwise))
    if isinstance(condition, c.And | c.Or | c.Shared):
        return c.map_children(condition, lambda each: _by_flow(each, otherwise=otherwise))
    return condition if c.is_about_flow(condition) else c.TRUE if otherwise else c.FALSE
