"""What a policy does with the traffic already, and how a new rule fits into it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from xdpp.commands.interpreting import Sets
from xdpp.commands.suggest.sampling import Traffic, thinned
from xdpp.common.diagnostics import Code
from xdpp.common.files import Files
from xdpp.compiler.equivalence.assertions import prove
from xdpp.compiler.symbolic.bdd import OutOfBudget
from xdpp.compiler.symbolic.box_index import members
from xdpp.compiler.symbolic.boxes import box_of
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.sieve import Sieve
from xdpp.lists.files import ListFiles
from xdpp.lists.origins import Origins
from xdpp.model.policy import LINK, Policy, Rule, Verdict
from xdpp.reference.interpreter import Interpreter

_FEW_RULES = 30


def judged(policy: Policy, traffic: Traffic, sets: Sets) -> Traffic:
    """The packets that the policy does not drop, each with the rule that decides it."""
    rules = tuple(thinned(rule, traffic.stride) for rule in policy.rules)
    interpreter = Interpreter(replace(policy, rules=rules))
    for name, entries in sets.items():
        for entry in entries:
            interpreter.sets[name].add(entry.prefix, None, 0, by_operator=entry.by_operator)
    index = Sieve(rules).index if len(rules) > _FEW_RULES else None
    arrivals = []
    for arrival in traffic.arrivals:
        if index:
            near = members(index.overlapping(box_of(arrival.packet), index.all))
            interpreter.policy = replace(policy, rules=tuple(rules[each] for each in near))
        interpreter.now = arrival.time
        outcome = interpreter.run(arrival.packet)
        if outcome.verdict is not Verdict.DROP:
            arrivals.append(arrival._replace(rule=outcome.rule))
    return replace(traffic, arrivals=arrivals)


def place(policy: Policy, deciders: Iterable[str]) -> int:
    """The index of the first rule that lets a fair part of a flood through."""
    counts = Counter(deciders)
    shadows = (
        index for index, rule in enumerate(policy.rules) if counts[rule.name] > counts.total() / 50
    )
    return next(shadows, len(policy.rules) - 1)


def top(policy: Policy) -> int:
    return int(policy.rules[0].name == LINK)


def doubts(policy: Policy, added: Sequence[Rule] = (), index: int = 0) -> dict[str, bool]:
    """The assertions that are not proved with these rules there, and whether each is false."""
    changed = replace(policy, rules=(*policy.rules[:index], *added, *policy.rules[index:]))
    return dict(_doubts(changed)) if policy.assertions else {}


def _doubts(policy: Policy) -> Iterator[tuple[str, bool]]:
    pending = list(policy.assertions)
    try:
        symbolic = SymbolicPolicy(policy, [each.condition for each in pending])
        while pending:
            found = prove(symbolic, pending[0], Origins(ListFiles(Files()), {}))
            if found and found.code is not Code.EMPTY_ASSERTION:
                yield pending[0].text, found.code is Code.ASSERTION_FAILED
            del pending[0]
            symbolic.space.bdd.renew_budget()
    except OutOfBudget:
        yield from ((each.text, False) for each in pending)
