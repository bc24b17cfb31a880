"""`-m recent`: a list that is tested for members is a dynamic set, and a hit count a meter."""

from collections.abc import Iterator
from contextlib import suppress

from xdpp.compiler.importer.headers import Context, address_range, number
from xdpp.compiler.importer.rates import address_key, window_test
from xdpp.compiler.importer.steps import Write
from xdpp.compiler.importer.terms import Difference, negated, unseen
from xdpp.model.conditions import TRUE, Condition, InDynamic
from xdpp.model.policy import Key
from xdpp.model.prefix import Family
from xdpp.model.units import LONGEST_DURATION, SECOND
from xdpp.rulesets.saved import STATEFUL, Clause, Ruleset, SavedRule

OPTIONS = "set rcheck update remove seconds hitcount reap rttl name mask rsource rdest"
_TESTS = ("--rcheck", "--update")
_ENDINGS = ("DROP", "REJECT")
_BYSTANDERS = ("", "LOG", "NFLOG")


class RecentLists:
    def __init__(self, ruleset: Ruleset, family: Family) -> None:
        self._family = family
        self._durations: dict[str, int] = {}
        self._unusable: set[str] = set()
        self._counted: dict[SavedRule, int] = {}  # 1 if a packet is recorded before it is tested
        self._lengths: dict[str, int | None] = {}
        for table in ruleset.tables.values():
            for chain in table.values():
                self._study(chain.rules)

    def test(self, rule: SavedRule, clause: Clause, context: Context) -> Condition | None:
        name = _name(clause)
        if adding := clause.find("--set"):
            return negated(TRUE, adding.is_negated)
        check = clause.find(*_TESTS)
        seconds = number(clause.value("--seconds", "0"))
        if not check or clause.find("--rttl") or name in self._unusable:
            return None
        side = "dst" if clause.find("--rdest") else "src"
        if _is_plain(clause):
            member: Condition = InDynamic(side, f"recent {name}")
            if _duration(clause) > self._durations[name]:
                cause = "the list is tested with several times, and a set's entries have one"
                member = unseen(Difference(context.span, cause), surely=member)
            return negated(member, check.is_negated)
        if rule not in self._counted or not seconds:
            return None
        allowed = number(clause.value("--hitcount"), 65535) - self._counted[rule]
        over = window_test(allowed, seconds, self._key(side, clause), context.span)
        return negated(over, check.is_negated)

    def write(self, clause: Clause) -> Write | None:
        """What the match adds when it holds, if any rule tests that list for members."""
        name, adding = _name(clause), clause.find("--set", "--update")
        if not adding or name not in self._durations or name in self._unusable:
            return None
        is_plain = not adding.is_negated and not clause.find("--rdest")
        key = self._key("src", clause) if is_plain else None
        return Write(f"recent {name}", self._durations[name], key)

    def _key(self, side: str, clause: Clause) -> Key:
        return address_key(side, self._family, self._length(clause) or 0)

    def _length(self, clause: Clause) -> int | None:
        """Of the prefix that `--mask` names, if it names one."""
        mask = clause.value("--mask", str(self._family.bits))
        with suppress(ValueError):
            if found := address_range(f"{self._family.format(0)}/{mask}", self._family):
                return self._family.bits - found.last.bit_length()
        return None

    def _study(self, rules: list[SavedRule]) -> None:
        expired: set[str] = set()  # whatever these still hold from here on has run out
        for place, rule in enumerate(rules):
            for clause in _recents(rule):
                name, check = _name(clause), clause.find(*_TESTS)
                if clause.find("--set"):
                    expired.discard(name)
                length = self._length(clause)
                is_odd = not clause.has_only(OPTIONS) or length is None
                is_odd |= self._lengths.setdefault(name, length) != length
                if is_odd or (clause.find("--remove") and name not in expired):
                    self._unusable.add(name)
                elif check and _is_plain(clause):
                    duration = _duration(clause)
                    self._durations[name] = min(duration, self._durations.get(name, duration))
                    if len(rule.matches) == 1 and rule.target.name in _ENDINGS:
                        expired |= set() if check.is_negated else {name}
                elif check:
                    tested = rule._replace(matches=rule.matches[: rule.matches.index(clause)])
                    if any(_records(each, rule, clause) for each in (tested, *rules[:place])):
                        self._counted[rule] = 1
                    elif not check.is_negated and any(
                        _records(each, rule, clause) for each in _next_few(rules[place + 1 :])
                    ):
                        self._counted[rule] = 0
            if rule.target.name not in (*_ENDINGS, *_BYSTANDERS, "ACCEPT", "RETURN"):
                expired.clear()  # another chain may add to them


def _recents(rule: SavedRule) -> list[Clause]:
    return [each for each in rule.matches if each.name == "recent"]


def _name(clause: Clause) -> str:
    return clause.value("--name", "DEFAULT")


def _is_plain(clause: Clause) -> bool:
    return clause.value("--hitcount", "0") in ("0", "1")


def _duration(clause: Clause) -> int:
    seconds = clause.value("--seconds")
    written = int(seconds) * SECOND if seconds.isdecimal() else 0
    return min(written or LONGEST_DURATION, LONGEST_DURATION)


def _records(writer: SavedRule, rule: SavedRule, clause: Clause) -> bool:
    """Whether the writer adds to the clause's list each packet that the rule tests."""
    ours = (_name(clause), bool(clause.find("--rdest")))
    adding = [
        each
        for each in _recents(writer)
        if each.find("--set") and (_name(each), bool(each.find("--rdest"))) == ours
    ]
    others = set(writer.matches) - set(adding)
    is_steady = not any(each.name in STATEFUL for each in others)
    return bool(adding) and is_steady and others <= set(rule.matches)


def _next_few(rules: list[SavedRule]) -> Iterator[SavedRule]:
    """Those that no packet can miss."""
    for rule in rules:
        yield rule
        if rule.target.name not in _BYSTANDERS:
            return
