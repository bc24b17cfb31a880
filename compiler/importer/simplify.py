"""Takes out the steps and the tests that change nothing."""

from collections.abc import Iterator
from dataclasses import replace

from xdpp.compiler.importer.bounds import Bounds
from xdpp.compiler.importer.reach import Reach
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import Over, Unseen, both, negated, replaced
from xdpp.model import conditions as c, fields
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition
from xdpp.model.policy import Verdict

_NOT_LATER = negated(WORDS["fragment later"])


def reaching(steps: list[Step], reach: Reach) -> Iterator[tuple[Step, Reach]]:
    """Each step, with the packets that get to it."""
    for step in steps:
        reach = entering(step, reach)
        yield step, reach
        reach = past(step, reach)


def entering(step: Step, reach: Reach) -> Reach:
    """A datagram is judged by its first piece."""
    return reach.within(_NOT_LATER) if step.is_reassembled else reach


def past(step: Step, reach: Reach) -> Reach:
    return reach.within(negated(step.condition)) if step.verdict and not step.meter else reach


def simplified(step: Step, reach: Reach) -> Step:
    """Its condition is FALSE if no packet meets it. What its author plainly wrote stays."""
    if not reach.meets(step.condition):
        return replace(step, condition=FALSE)
    terms = c.conjuncts(step.condition)
    plain = both(*filter(_is_plain, terms))
    rest = reach.within(plain).simplified(both(*(each for each in terms if not _is_plain(each))))
    return replace(step, condition=both(plain, rest))


def live_steps(steps: list[Step], reach: Reach) -> list[Step]:
    """The last stays in any case, as the default."""
    shorter = (simplified(*each) for each in reaching(steps[:-1], reach))
    return [*(step for step in shorter if step.condition != FALSE), steps[-1]]


def without_idle_passes(steps: list[Step], reach: Reach) -> list[Step]:
    if not any(step.is_optional for step in steps):
        return steps
    kept: list[Step] = []
    below: list[Step] = []
    for step in reversed(steps):
        if not step.is_optional:
            below.append(roughly(step))
            if step.write and step.verdict:  # to list a source may be to drop it later
                below[-1] = replace(below[-1], verdict=Verdict.DROP)
        elif not drops_some(below[::-1], reach.within(Bounds().maybe(step.condition))):
            continue
        kept.append(step)
    return kept[::-1]


def roughly(step: Step) -> Step:
    """As the policy will have it, once every meter is over."""
    over = replaced(step.condition, lambda test, _: TRUE if isinstance(test, Over) else test)
    bound = Bounds().surely if step.verdict is Verdict.DROP else Bounds().maybe
    return replace(step, condition=bound(over))


def drops_some(steps: list[Step], reach: Reach) -> bool:
    found = reaching(steps, reach)
    return any(step.verdict is Verdict.DROP and left.meets(step.condition) for step, left in found)


def _is_plain(term: Condition) -> bool:
    is_seen = not isinstance(term, Unseen)
    return is_seen and isinstance(term, c.In) and term.field is not fields.FRAGMENT
