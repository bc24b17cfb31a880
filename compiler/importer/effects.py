"""In iptables, logging and listing a source are rules or matches of their own. Here they join the
rule that decides.

    -A INPUT -p tcp --dport 23 -m recent --set --name bad -j LOG
    -A INPUT -p tcp --dport 23 -j DROP

becomes

    ban bad for 1h if tcp and dport == 23 log
"""

from collections.abc import Iterator
from dataclasses import replace

from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import Difference, Over, both, negated
from xdpp.model.conditions import Condition, Not, conjuncts


def attach_effects(steps: list[Step]) -> Iterator[Step]:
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
    theirs = set(conjuncts(decider.condition))
    for effect in effects:
        ours = set(conjuncts(effect.condition))
        if not effect.write:
            if _unmetered(effect.condition) == _unmetered(decider.condition):
                comments = tuple(dict.fromkeys((*decider.comments, *effect.comments)))
                decider = replace(decider, log=True, comments=comments)
            else:  # `log` has a limit of its own
                kept = (each for each in conjuncts(effect.condition) if not _is_under(each))
                yield replace(effect, condition=both(*kept))
        elif effect.write.key and ours == theirs != set() and decider.write in (None, effect.write):
            decider = replace(decider, write=effect.write)
        elif effect.write.key and (ours > theirs or not theirs):  # a default cannot ban
            yield replace(effect, verdict=decider.verdict, differences=decider.differences)
        else:
            assert effect.source
            cause = "xdpp adds only a source to a set, and only as it passes or drops the packet"
            yield replace(effect, differences=(Difference(effect.source.span, cause),))
            if effect.write.key and ours < theirs and not decider.write:
                decider = replace(decider, write=effect.write)
    yield decider


def _is_under(term: Condition) -> bool:
    return isinstance(term, Not) and isinstance(term.term, Over)


def _unmetered(condition: Condition) -> set[Condition]:
    return {e for e in conjuncts(condition) if not _is_under(e) and not _is_under(negated(e))}
