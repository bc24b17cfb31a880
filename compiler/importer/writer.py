"""Writes steps as a policy, with a comment and a diagnostic for each difference."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from xdpp.common.diagnostics import Code, Diagnostic, Span
from xdpp.common.wording import printable
from xdpp.compiler.importer.naming import Names, run_title, set_title, slug, title
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import Difference, Listed, Named
from xdpp.model import conditions as c, printer
from xdpp.model.conditions import FALSE, TRUE, Condition
from xdpp.model.policy import DEFAULT_TRACK, Key, RateMeter, Remember, Verdict
from xdpp.model.units import SECOND
from xdpp.rulesets.saved import SavedRule

_WIDTH = 100
_NEVER_OVER = 10**6  # packets a second, and the most that the fallback can meter


class Writer:
    def __init__(self, *, has_many_files: bool) -> None:
        self.diagnostics: dict[Diagnostic, None] = {}
        self._has_many_files = has_many_files
        self._rule_names, self._set_names, self._let_names = map(Names, ("rule", "set", "let"))
        self._sets: dict[object, str] = {}
        self._declarations: list[str] = []
        self._lets: dict[Named, str] = {}
        self._definitions: list[str] = []
        self._explained: set[Difference] = set()
        self._filled: set[str] = set()
        self._is_offering = False

    def policy(self, heading: list[str], steps: list[Step], idle: list[SavedRule]) -> str:
        offered = [each for step in steps for each in step.stricter]
        self._filled = {e.write.set_name for e in (*steps, *offered) if e.write and e.verdict}
        for step in (each for each in steps if each.condition != FALSE):
            self._rule(step, "")
        self._is_offering = True  # any set from here on serves only a rule in a comment
        rules = [line for step in steps for line in self._step(step, step is steps[-1])]
        ending = comment("These rules have no effect on what the policy sees:") * bool(idle)
        ending += [line for rule in idle for line in self._quoted(rule.span, rule.alike)]
        blocks = [[line for each in heading for line in comment(each)]]
        blocks += [self._declarations, self._definitions, rules, ending]
        text = "\n\n".join("\n".join(block).strip("\n") for block in blocks if block)
        return re.sub(r"\n{3,}", "\n\n", text) + "\n"

    def _step(self, step: Step, is_default: bool) -> list[str]:
        is_left_out = step.condition == FALSE
        notes = list(self._explanation(step, is_left_out))
        lines = [line for each in step.comments for line in comment(each)] + notes
        if is_default:
            lines.append(f"default {step.verdict}" + " log" * step.log)
        elif not is_left_out:
            lines.append(self._rule(step, self._rule_names.new(title(step))))
        return ["", *lines, ""] if len(lines) > 1 else lines

    def _explanation(self, step: Step, is_left_out: bool) -> Iterator[str]:
        sources = [each for each in (step.source, step.twin) if each]
        found = list(dict.fromkeys(step.differences))
        is_inexact = not all(each.is_note for each in found)
        if is_left_out and is_inexact:  # its own line may only follow from an inexact jump
            cause = next(each for each in found if not each.is_note)
            spans = {each.span for each in found}
            found += [cause._replace(span=e.span) for e in sources if e.span not in spans]
        effect = (
            "the policy passes more" if step.verdict is Verdict.PASS else "the policy drops less"
        )
        effect = "the rule is left out" if is_left_out else effect
        new = [each for each in found if each not in self._explained]
        self._explained.update(new)
        for each in new:
            stands_alone = each.is_note or (each.says_effect and not is_left_out)
            message = each.cause if stands_alone else f"{each.cause}; {effect}"
            code = Code.IMPORT_NOTE if each.is_note else Code.NOT_EXACT
            self.diagnostics[Diagnostic(code, message, each.span, each.hint)] = None
        if is_inexact:
            quoted = dict.fromkeys((each.span for each in new), 0)
            quoted |= {each.span: each.alike for each in sources}
            for span in sorted(quoted, key=lambda each: (each.path, each.line)):
                yield from self._quoted(span, quoted[span])
        for cause_text, is_note in dict.fromkeys((each.cause, each.is_note) for each in found):
            label = "Note" if is_note else "Left out" if is_left_out else "Not exact"
            yield from comment(f"{label}: {cause_text}.")
        if step.stricter:
            yield from comment("As written, which may drop more than iptables does:")
            yield from (f"#   {self._rule(each, slug(title(each)))}" for each in step.stricter)

    def _quoted(self, span: Span, alike: int) -> list[str]:
        place = f"{os.path.basename(span.path)}:" if self._has_many_files else "line "
        more = f" (and {alike:,} like it)" * bool(alike)
        return [f"#   {_inert(f'{place}{span.line}: {span.line_text.strip()}{more}')}"]

    def _rule(self, step: Step, name: str) -> str:
        meter = step.meter
        action, word = step.verdict or "count", "over" if step.verdict is Verdict.DROP else "under"
        if step.write and step.write.key and step.verdict:
            set_name = self._dynamic_set(step.write.set_name)
            effect = Remember(step.verdict, set_name, step.write.duration, step.write.key)
            action = printer.format_action(effect)
            if not meter and effect.key != Key("src"):  # only a meter can name the prefix
                rate = _NEVER_OVER, SECOND, _NEVER_OVER
                meter, word = RateMeter(*rate, False, (effect.key,), DEFAULT_TRACK), "under"
        parts = [f"rule {name}: {action}"]
        parts += [f"if {self._condition(step.condition, step)}"] * (step.condition != TRUE)
        parts += [f"{word} {printer.format_meter(meter)}"] if meter else []
        return " ".join(parts + ["log"] * step.log)

    def _let(self, named: Named, step: Step) -> str:
        if named not in self._lets:
            text = self._condition(named.term, step)
            name = self._lets[named] = self._let_names.new(named.name)
            self._definitions += [*comment(named.comment), f"let {name} = {text}"]
        return self._lets[named]

    def _condition(self, condition: Condition, step: Step, around: type | None = None) -> str:
        """`around` is the kind of condition that it stands in."""
        if isinstance(condition, Named):
            return self._let(condition, step)
        if condition in c.WORDS.values():
            return printer.format_condition(condition)
        if isinstance(condition, c.Not):
            text, inner = self._condition(condition.term, step, c.Not), condition.term
            if isinstance(inner, c.InDynamic) or (
                isinstance(inner, c.In) and inner.field.is_address
            ):
                return text.replace(" in ", " not in ", 1).replace(" == ", " != ", 1)
            return f"not {text}"
        if isinstance(condition, c.And | c.Or):
            kind = type(condition)
            texts = [self._condition(term, step, kind) for term in condition.terms]
            text = (" and " if kind is c.And else " or ").join(texts)
            return text if around in (None, kind) else f"({text})"
        if isinstance(condition, Listed):
            condition = c.In(condition.field, condition.values, self._static_set(condition, step))
        elif isinstance(condition, c.InDynamic):
            condition = replace(condition, set_name=self._dynamic_set(condition.set_name))
        return printer.format_condition(condition, limit=None)

    def _static_set(self, listed: Listed, step: Step) -> str:
        key = listed.set_name, listed.field.family, listed.values
        if key not in self._sets:
            written = set_title(listed.set_name) if listed.set_name else run_title(step)
            name = self._sets[key] = self._set_names.new(written)
            self._declare(f"set {name} = {{", *_items(listed.items), "}")
        return self._sets[key]

    def _dynamic_set(self, label: str) -> str:
        if label not in self._sets:
            name = self._sets[label] = self._set_names.new(set_title(label))
            if label not in self._filled:
                self._declarations += comment(f"No rule fills it: use `xdpp set add {name}`.")
            self._declare(f"dynamic set {name}")
        return self._sets[label]

    def _declare(self, *lines: str) -> None:
        self._declarations += [*["# xdpp: allow unused-set"] * self._is_offering, *lines]


def comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(_inert(text), _WIDTH - 2, break_long_words=False)]


def _inert(text: str) -> str:
    """A comment of the ruleset's must not end the line, or silence a warning."""
    return re.sub(r"(?i)(xdpp)\s*:", r"\1,", printable(text))


def _items(items: Iterable[tuple[str, str]]) -> Iterator[str]:
    for text, remark in dict.fromkeys(items):
        yield f"  {text}," + f"  # {_inert(remark)}" * bool(remark)
