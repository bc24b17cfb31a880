"""W0817: a `synproxy` rule passes whatever it cannot proxy."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.lists.origins import Origins
from xdpp.model.conditions import WORDS
from xdpp.model.policy import SynProxy


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    for index, rule in enumerate(symbolic.rules):
        if isinstance(rule.action, SynProxy) and (
            witness := symbolic.decided_by(index, ~symbolic.space.of(WORDS["tcp"]))
        ):
            message = f"rule `{rule.name}` also passes packets that are not TCP"
            yield warning(Code.SYNPROXY_NOT_TCP, message, rule.span, "add `and tcp`", witness)
