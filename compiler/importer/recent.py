"""`-m recent`: a list that is tested for members is a dynamic set, and a hit count a meter."""

from collections import defaultdict
from collections.abc import Iterator

from xdpp.compiler.importer.headers import Context, number
from xdpp.compiler.importer.rates import address_key, window_test
from xdpp.compiler.importer.steps import Write
from xdpp.compiler.importer.terms import Difference, negated, unseen
from xdpp.model.conditions import TRUE, Condition, InDynamic
from xdpp.model.policy import Key
from xdpp.model.prefix import Family, parse_address
from xdpp.model.units import LONGEST_DURATION, SECOND
from xdpp.rulesets.saved import STATEFUL, Clause, Ruleset, SavedRule

_TESTS = ("--rcheck", "--update")
_ENDINGS = ("DROP", "REJECT")
_BYSTANDERS = ("", "LOG", "NFLOG")


class RecentLists:
    def __init__(self, ruleset: Ruleset, family: Family) -> None:
        self._family = family
        self._durations: dict[str, int] = {}
        self._removed: set[str] = set()
        self._counted: dict[SavedRule, int] = {}  # 1 if a packet is recorded before it is tested
        self._masks: dict[str, set[str]] = defaultdict(set)
        for table in ruleset.tables.values():
            for chain in table.values():
                self._study(chain.rules)

    def test(self, rule: SavedRule, clause: Clause, context: Context) -> Condition | None:
        name = _name(clause)
        if adding := clause.find("--set"):
            return negated(TRUE, adding.is_negated)
        check = clause.find(*_TESTS)
        if not check or clause.find("--rttl") or name in self._removed:
            return None
        if len(self._masks[name]) > 1:
            return None
        side = "dst" if clause.find("--rdest") else "src"
        if _is_plain(clause):
            member: Condition = InDynamic(side, f"recent {name}")
            if _duration(clause) > self._durations[name]:
                cause = "the list is tested with several times, and a set's entries have one"
                member = unseen(Difference(context.span, cause), surely=member)
            return negated(member, check.is_negated)
        if rule not in self._counted or not (seconds := number(clause.value("--seconds", "0"))):
            return None
        allowed = number(clause.value("--hitcount"), 65535) - self._counted[rule]
        over = window_test(allowed, seconds, self._key(side, clause), context.span)
        return negated(over, check.is_negated)

    def write(self, clause: Clause) -> Write | None:
        """What the match adds when it holds, if any rule tests that list for members."""
        name, adding = _name(clause), clause.find("--set", "--update")
        if not adding or name not in self._durations:
            return None
        is_plain = not adding.is_negated and not clause.find("--rdest")
        key = self._key("src", clause) if is_plain else None
        return Write(f"recent {name}", self._durations[name], key)

    def _key(self, side: str, clause: Clause) -> Key:
        mask = clause.value("--mask")
        length = parse_address(mask)[1].bit_count() if mask else self._family.bits
        return address_key(side, self._family, length)

    def _study(self, rules: list[SavedRule]) -> None:
        expired: set[str] = set()  # whatever these still hold from here on has run out
        for place, rule in enumerate(rules):
            for clause in _recents(rule):
                name, check = _name(clause), clause.find(*_TESTS)
                self._masks[name].add(_mask(clause))
                if clause.find("--remove") and name not in expired:
                    self._removed.add(name)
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


def _recents(rule: SavedRule) -> list[Clause]:
    return [each for each in rule.matches if each.name == "recent"]


def _name(clause: Clause) -> str:
    return clause.value("--name", "DEFAULT")


def _mask(clause: Clause) -> str:
    """Empty for a whole address."""
    mask = clause.value("--mask")
    return "" if mask in ("255.255.255.255", ":".join(["ffff"] * 8)) else mask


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
