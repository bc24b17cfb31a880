"""`xdpp import`: from saved iptables rules to the text of a policy, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdpp.common.diagnostics import Code, Diagnostic, Reporter, Span
from xdpp.common.wording import first_names
from xdpp.compiler.front.checker import LINK_RULE
from xdpp.compiler.importer.approximate import approximate
from xdpp.compiler.importer.effects import attach_effects
from xdpp.compiler.importer.families import join_families
from xdpp.compiler.importer.flatten import Flat, flatten
from xdpp.compiler.importer.fragments import pass_later_fragments
from xdpp.compiler.importer.matches import Matches
from xdpp.compiler.importer.places import other_interfaces
from xdpp.compiler.importer.reach import Diagrams, ExactReach, Reach
from xdpp.compiler.importer.route import find_route
from xdpp.compiler.importer.simplify import drops_some, live_steps, roughly, without_idle_passes
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import both, negated
from xdpp.compiler.importer.writer import Writer
from xdpp.compiler.symbolic.bdd import OutOfBudget
from xdpp.model.conditions import FALSE, TRUE, WITH_PORTS, WORDS, Condition, IsFamily
from xdpp.model.prefix import Family
from xdpp.rulesets.ipsets import IpSet
from xdpp.rulesets.saved import Ruleset, SavedRule

_DECIDING = ("ACCEPT", "DROP", "REJECT")


@dataclass(frozen=True)
class Imported:
    policy: str
    diagnostics: tuple[Diagnostic, ...]

    @property
    def is_exact(self) -> bool:
        return all(each.severity == "note" for each in self.diagnostics)


def import_rulesets(
    rulesets: dict[Family, Ruleset],
    ipsets: dict[str, IpSet] | None,
    chain: str,
    devices: Sequence[str],
) -> Imported:
    """Raises PolicyError for a rule that iptables would refuse too."""
    reporter, by_family, idle = Reporter(), {}, []
    for family, ruleset in sorted(rulesets.items()):
        matches = Matches(ruleset, family, ipsets, devices)
        flat = flatten(ruleset, family, find_route(ruleset, family, chain), matches)
        facts = both(IsFamily(family), matches.states.facts)
        by_family[family], unused = _carry_over(flat, facts, ruleset.span, reporter)
        idle += unused
        for note in dict.fromkeys(matches.notes):
            reporter.warn(Code.IMPORT_NOTE, note.cause, note.span, note.hint)
        if others := other_interfaces(flat.visited, devices):
            message = f"the rules for {first_names(others, 5)} are taken not to apply"
            hint = (
                f"name with `--dev` each VLAN, bridge or bond that gets packets from {devices[0]}"
            )
            reporter.warn(Code.IMPORT_NOTE, message, Span(ruleset.span.path), hint)
    paths = list(dict.fromkeys(each.span.path for _, each in sorted(rulesets.items())))
    writer, caution = Writer(has_many_files=len(paths) > 1), _caution(chain)
    heading = f"Imported from {' and '.join(paths)}, for {chain}"
    heading += f" on {', '.join(devices)}." if devices else "."
    text = writer.policy([heading, f"{caution[0]}."], join_families(by_family), idle)
    for found in sorted(writer.diagnostics, key=lambda each: paths.index(each.span.path)):
        reporter.add(found)
    last = Diagnostic(Code.IMPORT_NOTE, caution[0], Span(paths[0]), caution[1])
    return Imported(text, (*reporter.diagnostics, last))


def _carry_over(
    flat: Flat, facts: Condition, span: Span, reporter: Reporter
) -> tuple[list[Step], list[SavedRule]]:
    """The steps of one family, and its rules that no packet meets."""
    steps = list(attach_effects(flat.steps))
    try:
        others = [facts, flat.answered, LINK_RULE.condition, WITH_PORTS, *WORDS.values()]
        diagrams = Diagrams([*others, *(step.condition for step in steps)])
        everything = ExactReach(diagrams, diagrams.space.real).within(facts)
        exact, carried = _simplify_and_approximate(steps, flat, everything)
        if drops_some(list(map(roughly, steps)), everything.within(LINK_RULE.condition)):
            message = "these rules drop some IPv6 neighbour discovery, which a policy always passes"
            hint = "to drop it even so, write a rule named `link`"
            reporter.warn(Code.IMPORT_NOTE, message, Span(span.path), hint)
    except OutOfBudget:
        exact, carried = _simplify_and_approximate(steps, flat, Reach())
        message = "this ruleset is too complex to simplify, so the policy may have needless tests"
        reporter.warn(Code.IMPORT_NOTE, message, Span(span.path), "`xdpp check` may name some")
    used = {*flat.exits, *(step.source for step in exact if step.verdict)}
    idle = [rule for rule in flat.visited if rule.target.name in _DECIDING and rule not in used]
    for rule in (each for each in idle if each.find("-f")):
        message = "this rule never matches, since fragments are reassembled before it"
        hint = "XDP does see them: to drop them, write `drop if fragment`"
        reporter.warn(Code.IMPORT_NOTE, message, rule.span, hint)
    return carried, idle


def _simplify_and_approximate(
    steps: list[Step], flat: Flat, everything: Reach
) -> tuple[list[Step], list[Step]]:
    everything = everything.within(negated(LINK_RULE.condition))
    exact = live_steps(without_idle_passes(steps, everything), everything)
    carried = _ending_with_default(approximate(exact, flat, everything))
    return exact, pass_later_fragments(carried, everything)


def _ending_with_default(steps: list[Step]) -> list[Step]:
    """The first step that decides every packet is the default, and all below it are left out."""
    plain = (n for n, e in enumerate(steps) if e.verdict and not e.meter and not e.write)
    place = next(number for number in plain if steps[number].condition == TRUE)
    below = (replace(each, condition=FALSE) for each in steps[place + 1 :] if each.differences)
    return [*steps[:place], *below, steps[place]]


def _caution(chain: str) -> tuple[str, str]:
    other = "traffic for this host" if chain == "FORWARD" else "forwarded traffic"
    sees = f"XDP also sees {other}, which {chain} does not, and sees addresses before NAT"
    if chain not in ("INPUT", "FORWARD"):
        sees = f"XDP sees all traffic, forwarded or not, and not only what gets to {chain}; it also"
        sees += " sees addresses before NAT"
    return sees, "if this host routes, start with a rule that passes the other traffic by its `dst`"
