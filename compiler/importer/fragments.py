"""Where iptables judges whole datagrams, the policy judges the first piece and passes the rest."""

from xdpp.compiler.importer.reach import Reach
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import negated
from xdpp.model import conditions as c
from xdpp.model.conditions import WORDS
from xdpp.model.policy import Verdict

_LATER = WORDS["fragment later"]
_COMMENT = "iptables judges whole datagrams. Here the first piece decides, and the others pass."


def pass_later_fragments(steps: list[Step], everything: Reach) -> list[Step]:
    """Just above the first rule that could drop or count against a datagram that gets in."""
    pieces, some_get_in = everything.within(_LATER), False
    admitting = {e.write.set_name for e in steps if e.write and e.verdict is Verdict.PASS}
    for place, step in enumerate(steps):
        if step.is_reassembled:
            is_partial = _needs_first_piece(step, admitting)
            may_drop = (step.verdict is Verdict.DROP or step.write) and (some_get_in or is_partial)
            if (may_drop or step.meter) and pieces.meets(step.condition):
                added = Step(_LATER, Verdict.PASS, name="fragments", comments=(_COMMENT,))
                return [*steps[:place], added, *steps[place:]]
            some_get_in |= step.verdict is Verdict.PASS and is_partial
        if step.verdict and not step.meter:
            pieces = pieces.within(negated(step.condition))
    return steps


def _needs_first_piece(step: Step, admitting: set[str]) -> bool:
    """The first piece may add its source to one of these sets, and get in."""
    tests = (each for each in c.walk(step.condition) if not c.children(each))
    return bool(step.meter) or not all(_is_in_every_piece(e, admitting) for e in tests)


def _is_in_every_piece(test: c.Condition, admitting: set[str]) -> bool:
    if isinstance(test, c.In):
        return test.field.attribute in ("src", "dst", "proto")
    if isinstance(test, c.InDynamic):
        return test.set_name not in admitting
    return isinstance(test, c.And | c.Or)
