"""What the compiler says of a policy, quickest result first. It runs in a child process."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xdpp.artifact.fidelity import Fidelity
from xdpp.common.diagnostics import Diagnostic, PolicyError
from xdpp.common.wording import plural
from xdpp.compiler import pipeline
from xdpp.compiler.backends.iptables import backend as iptables
from xdpp.compiler.front import syntax
from xdpp.compiler.front.usage import lists_by_set
from xdpp.lists.files import ListFiles
from xdpp.model.addresses import AddressSet
from xdpp.model.conditions import FALSE, walk
from xdpp.model.policy import DynamicSet, NumberSet, Policy
from xdpp.model.prefix import FAMILIES
from xdpp.model.ranges import Ranges

_LONGEST_NUMBER = 10**12


Fidelities = dict[str, Fidelity]  # by the names of rules


@dataclass(frozen=True)
class Findings:
    diagnostics: tuple[Diagnostic, ...]
    sets: dict[str, list[str]] = field(default_factory=dict)  # lines that describe each
    is_sound: bool = False  # or else errors have taken parts of the policy out
    is_whole: bool = True  # or else tests, assertions and warnings are still to come


def check(path: str, lists: ListFiles) -> Iterator[Findings]:
    """The last has what `xdpp check` prints."""
    found = Findings(())
    try:
        draft = pipeline.draft_policy(path, lists)
        found = Findings(
            draft.reporter.diagnostics, _describe_sets(draft), not draft.reporter.failed
        )
        draft.reporter.stop_if_failed()
        yield replace(found, is_whole=False)
        checked = pipeline.check_claims(draft)
        yield replace(found, diagnostics=(*checked.warnings, *checked.notes))
    except PolicyError as failure:
        yield replace(found, diagnostics=failure.diagnostics)


def fidelities(path: str, lists: ListFiles) -> Iterator[Fidelities]:
    """Of the rules that errors leave."""
    try:
        program = pipeline.optimized_program(_sound_part(pipeline.draft_policy(path, lists)))
        yield {each.name: each for each in iptables.fidelities(program)}
    except PolicyError:
        yield {}


def _sound_part(draft: pipeline.Draft) -> Policy:
    """Without the rules that have errors, and with a stand-in for each dynamic set that has one."""
    faults = _faulty_lines(draft)
    *rules, default = draft.policy.rules
    sound = [
        rule
        for rule in rules
        if (rule.span.path, rule.span.line) not in faults
        and not any(each is FALSE for each in walk(rule.condition))  # stands for a faulty test
    ]
    names = (e.name.text for e in draft.statements if isinstance(e, syntax.DynamicSet))
    dynamic_sets = {name: DynamicSet(name, 1) for name in names} | draft.policy.dynamic_sets
    return replace(draft.policy, rules=(*sound, default), dynamic_sets=dynamic_sets)


def _faulty_lines(draft: pipeline.Draft) -> set[tuple[str, int]]:
    return {(e.span.path, e.span.line) for e in draft.reporter.diagnostics if e.is_error}


def _describe_sets(draft: pipeline.Draft) -> dict[str, list[str]]:
    policy = draft.policy
    lines = {name: [_size(members)] for name, members in policy.sets.items()}
    declared = (e for e in draft.statements if isinstance(e, syntax.StaticSet))
    sound = [each for each in declared if each.name.text in lines][::-1]  # of two, the first counts
    for name, lists in lists_by_set(sound, draft.lists).items():
        lines[name] += [
            f"{os.path.relpath(each.request.path, os.path.dirname(draft.path))}: "
            f"{plural(each.entries, 'entry', 'entries')}, read as {each.shape}"
            for each in lists
        ]
    for name, each in policy.dynamic_sets.items():
        lines[name] = [f"Starts empty, and holds up to {plural(each.size, 'entry', 'entries')}"]
    faults = _faulty_lines(draft)
    faulty = {e.name.text for e in sound if (e.name.span.path, e.name.span.line) in faults}
    return {name: each for name, each in lines.items() if name not in faulty}


def _size(members: AddressSet | NumberSet) -> str:
    if isinstance(members, NumberSet):
        readings = {_count(each, "number", "numbers") for each in members.by_field.values()}
        return " or ".join(sorted(readings)) or "Its items suit no one field"
    families = (family for family in FAMILIES if members[family])
    sizes = (_count(members[f], f"IPv{f} address", f"IPv{f} addresses") for f in families)
    return "; ".join(sizes) or "Empty"


def _count(members: Ranges, noun: str, nouns: str) -> str:
    size = members.size
    count = plural(size, noun, nouns) if size < _LONGEST_NUMBER else f"about {size:.2e} {nouns}"
    return f"{count} in {plural(members.span_count, 'range')}"
