"""W0811: `pass ... over` passes only the excess."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.lists.origins import Origins
from xdpp.model.policy import Decide, Verdict


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    for index, rule in enumerate(symbolic.rules):
        passes_excess = rule.meter and rule.fires_when_over and rule.action == Decide(Verdict.PASS)
        if passes_excess and (witness := symbolic.decided_by(index, symbolic.space.real)):
            message = f"rule `{rule.name}` passes only the packets that are over its limit"
            hint = "to pass traffic up to the limit, write `under`"
            yield warning(Code.PASS_OVER, message, rule.span, hint, witness)
