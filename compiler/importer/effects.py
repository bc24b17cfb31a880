"""In iptables, logging and listing a source are rules or matches of their own. Here they join the
rule that decides.

    -A INPUT -p tcp --dport 23 -m recent --set --name bad -j LOG
    -A INPUT -p tcp --dport 23 -j DROP

becomes

    ban bad for 1h if tcp and dport == 23 log
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from xdpp.compiler.importer.bounds import Bounds
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import (
    Difference,
    Over,
    are_apart,
    both,
    either,
    negated,
    replaced,
    sets_in,
    unseen,
)
from xdpp.model.conditions import Condition, InDynamic, Not, conjuncts

_AS_IT_DECIDES = "xdpp adds only a source to a set, and only as it passes or drops the packet"
_JUST_ADDED = "a rule above may have added this very packet's source, which xdpp cannot do"
_ONE_SET = "a packet can add its source to only one set"
_AFTER_TESTING = "the next rule tests the set that this one adds to, and xdpp adds after it tests"


def attach_effects(steps: list[Step]) -> Iterator[Step]:
    """A packet goes on past a write that is left out, and may then be in that set."""
    passed: dict[str, list[Step]] = defaultdict(list)
    for step in _with_deciders(steps):
        yield (seen := _after(passed, step) if passed else step)
        if (write := step.write) and not step.verdict:
            is_renewal = write.key and InDynamic("src", write.set_name) in conjuncts(step.condition)
            passed[write.set_name] += [seen] * (not is_renewal)


def _after(writes: dict[str, list[Step]], step: Step) -> Step:
    def change(test: Condition, _: bool) -> Condition:
        above = writes.get(test.set_name, ()) if isinstance(test, InDynamic) else ()
        if all(are_apart(each.condition, step.condition) for each in above):
            return test
        assert step.source
        return either(test, unseen(Difference(step.source.span, _JUST_ADDED)))

    return replace(step, condition=replaced(step.condition, change))


def _with_deciders(steps: list[Step]) -> Iterator[Step]:
    waiting: list[Step] = []
    for step in steps:
        if step.log or step.write:
            waiting.append(step)
        elif step.verdict:
            yield from _attached(waiting, step)
            waiting = []
        else:
            yield step


def _attached(effects: list[Step], decider: Step) -> Iterator[Step]:
    """What decides nothing comes first, so that no step hides a write that is left out."""
    theirs, writes, deciding = set(conjuncts(decider.condition)), list[Step](), []
    for effect in effects:
        ours = set(conjuncts(effect.condition))
        if not effect.write:
            if _unmetered(effect.condition) == _unmetered(decider.condition):
                comments = tuple(dict.fromkeys((*decider.comments, *effect.comments)))
                decider = replace(decider, log=True, comments=comments)
            else:  # `log` has a limit of its own
                kept = (each for each in conjuncts(effect.condition) if not _is_under(each))
                yield replace(effect, condition=both(*kept))
        elif not effect.write.key:
            yield _left_out(effect, _AS_IT_DECIDES)
        elif any(_compete(effect, each) for each in writes):
            yield _left_out(effect, _ONE_SET)
        elif _may_turn(effect, decider):
            yield _left_out(effect, _AFTER_TESTING)
        elif ours == theirs != set():
            decider = replace(decider, write=effect.write)
            writes.append(decider)
        elif ours > theirs or not theirs:  # a default cannot ban
            deciding.append(
                replace(effect, verdict=decider.verdict, differences=decider.differences)
            )
            writes.append(effect)
        else:
            yield _left_out(effect, _AS_IT_DECIDES)
            if ours < theirs:
                decider = replace(decider, write=effect.write)
                writes.append(decider)
    yield from (*deciding, decider)


def _left_out(effect: Step, cause: str) -> Step:
    assert effect.source
    return replace(effect, differences=(Difference(effect.source.span, cause),))


def _compete(one: Step, other: Step) -> bool:
    return one.write != other.write and not are_apart(one.condition, other.condition)


def _may_turn(effect: Step, decider: Step) -> bool:
    """Whether a packet that meets the decider may no longer do so, once its source is listed."""
    assert effect.write
    terms = set(conjuncts(decider.condition)) - {InDynamic("src", effect.write.set_name)}
    if effect.source == decider.source:  # these were tested first
        terms -= set(conjuncts(effect.condition))
    bounds = (bound(term) for term in terms for bound in (Bounds().surely, Bounds().maybe))
    return any(effect.write.set_name in sets_in(each) for each in bounds)


def _is_under(term: Condition) -> bool:
    return isinstance(term, Not) and isinstance(term.term, Over)


def _unmetered(condition: Condition) -> set[Condition]:
    return {e for e in conjuncts(condition) if not _is_under(e) and not _is_under(negated(e))}
