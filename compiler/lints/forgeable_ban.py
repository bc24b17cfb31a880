"""W0812: forged packets can have any address banned."""

from collections.abc import Iterator, Sequence

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import is_about_source, signed_tests, warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.lists.origins import Origins
from xdpp.model.conditions import Established, InDynamic, Reply
from xdpp.model.policy import BUILT_IN, Remember, Rule, Verdict


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    rules = symbolic.rules
    bans = {
        index: rule.action.set_name
        for index, rule in enumerate(rules)
        if isinstance(rule.action, Remember) and rule.action.verdict is Verdict.DROP
    }
    if not bans:
        return
    enforcers = _enforcers(rules)
    first_to_spare = next((n for n, rule in enumerate(rules) if _spares(rule)), len(rules))
    for index, name in bans.items():
        if name not in enforcers or first_to_spare < max(index, enforcers[name]):
            continue
        if not _singles_out(rules[index], is_plain=False):
            yield from filter(None, [_forged_ban(symbolic, index, enforcers[name])])


def _enforcers(rules: Sequence[Rule]) -> dict[str, int]:
    """The first rule to drop the sources in each set, unless one of those makes exceptions."""
    first: dict[str, int] = {}
    lenient = set()
    for index, rule in enumerate(rules):
        tests = signed_tests(rule.condition) if rule.action.verdict is Verdict.DROP else ()
        for test, is_plain in tests:
            if is_plain and isinstance(test, InDynamic) and test.address == "src":
                first.setdefault(test.set_name, index)
                if _singles_out(rule, is_plain=False):
                    lenient.add(test.set_name)
    return {name: index for name, index in first.items() if name not in lenient}


def _spares(rule: Rule) -> bool:
    passes = rule.action.verdict is Verdict.PASS and rule.span != BUILT_IN
    return passes and _singles_out(rule, is_plain=True)


def _forged_ban(symbolic: SymbolicPolicy, index: int, enforcer: int) -> Diagnostic | None:
    ban = symbolic.rules[index]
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
        [Label(symbolic.rules[enforcer].span, "this then drops the real owner's packets")],
    )


def _singles_out(rule: Rule, is_plain: bool) -> bool:
    """Whether the rule asks who is sending, plainly or under `not`."""
    return any(
        sign == is_plain and (isinstance(test, Established | Reply) or is_about_source(test))
        for test, sign in signed_tests(rule.condition)
    )
