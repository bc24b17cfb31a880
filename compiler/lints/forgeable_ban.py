"""W0812: forged packets can have any address banned."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import is_about_source, signed_tests, warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.lists.origins import Origins
from xdpp.model.conditions import Established, InDynamic, Reply
from xdpp.model.policy import BUILT_IN, Remember, Rule, Verdict


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    for index, rule in enumerate(symbolic.rules):
        if isinstance(rule.action, Remember) and rule.action.verdict is Verdict.DROP:
            yield from filter(None, [_forged_ban(symbolic, index, rule.action.set_name)])


def _forged_ban(symbolic: SymbolicPolicy, index: int, name: str) -> Diagnostic | None:
    ban, banned = symbolic.rules[index], (InDynamic("src", name), True)
    enforcers = [
        number
        for number, rule in enumerate(symbolic.rules)
        if rule.action.verdict is Verdict.DROP and banned in signed_tests(rule.condition)
    ]
    if not enforcers:
        return None
    earlier = symbolic.rules[: max(index, enforcers[0])]
    passing = [rule for rule in earlier if rule.action.verdict is Verdict.PASS]
    if any(_singles_out(rule, is_plain=True) for rule in passing if rule.span != BUILT_IN):
        return None
    if any(_singles_out(symbolic.rules[n], is_plain=False) for n in (index, *enforcers)):
        return None
    witness = symbolic.decided_by(
        index, ~(symbolic.space.of(Established()) | symbolic.space.of(Reply()))
    )
    if witness is None:
        return None
    return warning(
        Code.FORGEABLE_BAN,
        f"forged packets can make rule `{ban.name}` ban any address, and the policy spares nobody",
        ban.span,
        "first pass the sources that you depend on, or add `and not established` to the drop",
        witness,
        [Label(symbolic.rules[enforcers[0]].span, "this then drops the real owner's packets")],
    )


def _singles_out(rule: Rule, is_plain: bool) -> bool:
    """Whether the rule asks who is sending, plainly or under `not`."""
    return any(
        sign == is_plain and (isinstance(test, Established | Reply) or is_about_source(test))
        for test, sign in signed_tests(rule.condition)
    )
