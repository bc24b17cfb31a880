"""W0810: a list makes a rule drop private or link-local sources."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic
from xdpp.compiler.lints.common import is_about_source, signed_tests, warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.preferences import addresses
from xdpp.lists.origins import Origins
from xdpp.model.conditions import In
from xdpp.model.policy import Verdict

_LOCAL = {
    network: addresses("src", network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"),
        *("fc00::/7", "fe80::/10"),
    )
}
QUESTIONS = tuple(_LOCAL.values())


def check(symbolic: SymbolicPolicy, origins: Origins) -> Iterator[Diagnostic]:
    for index, rule in enumerate(symbolic.rules if any(origins.by_set.values()) else ()):
        if rule.action.verdict is Verdict.DROP:
            yield from filter(None, [_local_addresses(symbolic, index, origins)])


def _local_addresses(symbolic: SymbolicPolicy, index: int, origins: Origins) -> Diagnostic | None:
    rule, space = symbolic.rules[index], symbolic.space
    for test, is_plain in signed_tests(rule.condition):
        if not (is_plain and isinstance(test, In) and origins.by_set.get(test.set_name or "")):
            continue
        for network, local in _LOCAL.items() if is_about_source(test) else ():
            witness = symbolic.decided_by(index, space.of(test) & space.of(local))
            if witness and (entries := list(origins.entries(test, witness.packet))):
                return warning(
                    Code.PRIVATE_IN_LIST,
                    f"the list behind `{test.set_name}` covers private or link-local addresses "
                    f"in {network}, and rule `{rule.name}` drops them",
                    rule.span,
                    f"take them out of the set: `except {{ {network} }}`",
                    witness,
                    entries,
                )
    return None
