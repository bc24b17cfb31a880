"""`xdpp verify`: tests the compiled forms of one policy against the reference."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from xdpp.commands.verify.compare import Disagreement, Tally, UnderTest, compare
from xdpp.commands.verify.report import as_test_block
from xdpp.commands.verify.search import own_tests, search, shrink
from xdpp.commands.verify.timelines import Move
from xdpp.commands.verify.under_test import under_test_named
from xdpp.common.errors import XdppError
from xdpp.compiler.backends.xdp.clang import ClangError
from xdpp.model.policy import Policy
from xdpp.model.program import Program
from xdpp.runtime.linux.bpf.objects import VerifierError

_SEQUENCES_A_ROUND = 10


@dataclass(frozen=True)
class Budget:
    sequences: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class EngineReport:
    name: str
    result: str  # "agrees", "disagrees" or "not run"
    reason: str | None = None  # why it was not run
    packets: int = 0
    known_differences: int = 0
    never_arrived: int = 0
    exercised: tuple[str, ...] = ()
    not_exercised: tuple[str, ...] = ()
    expected: str | None = None
    got: str | None = None
    test: str | None = None


def verify(
    program: Program,
    engines: Sequence[str],
    seed: int,
    budget: Budget,
    progress: Callable[[str, float], None] = lambda _engine, _share: None,
) -> list[EngineReport]:
    """Each engine gets the same sequences, and an equal part of a budget in seconds."""
    under_test: dict[str, UnderTest] = {}
    reports = {}
    for name in engines:
        try:
            under_test[name] = under_test_named(name, program)
        except (ClangError, VerifierError):
            raise  # the other engines' agreement must not hide it
        except XdppError as failure:
            reports[name] = EngineReport(name, "not run", f"{failure.message}; {failure.hint}")
    for name, tested in under_test.items():
        share = Budget(budget.sequences, budget.seconds and budget.seconds / len(under_test))
        reports[name] = _verify_one(program.policy, tested, seed, share, progress)
    return [reports[name] for name in engines]


def _verify_one(
    policy: Policy,
    tested: UnderTest,
    seed: int,
    budget: Budget,
    progress: Callable[[str, float], None],
) -> EngineReport:
    tally, start = Tally(), time.monotonic()

    def check(moves: list[Move]) -> Disagreement | None:
        return compare(policy, tested, moves, tally)

    found = next(filter(None, map(check, own_tests(policy))), None)
    for done in count(step=_SEQUENCES_A_ROUND):
        if budget.sequences:
            spent, left = done / budget.sequences, budget.sequences - done
        else:
            spent, left = (time.monotonic() - start) / (budget.seconds or 1), _SEQUENCES_A_ROUND
        progress(tested.name, min(spent, 1))
        if found or (spent >= 1 and done):
            break
        found = search(policy, check, seed << 32 | done, min(left, _SEQUENCES_A_ROUND))

    names = [rule.name for rule in policy.rules]
    counts = (tally.packets, tally.known_differences, tally.never_arrived)
    exercised = tuple(name for name in names if name in tally.exercised)
    missed = tuple(name for name in names if name not in tally.exercised)
    if found is None:
        return EngineReport(tested.name, "agrees", None, *counts, exercised, missed)
    found = shrink(found, check)
    evidence = found.expected, found.got, as_test_block(policy, found)
    return EngineReport(tested.name, "disagrees", None, *counts, exercised, missed, *evidence)
