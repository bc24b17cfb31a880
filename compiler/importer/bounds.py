"""The packets that surely meet a condition, and those that may."""

from collections.abc import Collection
from typing import NamedTuple

from xdpp.compiler.importer.terms import Unseen, both, either, negated, replaced, varies
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition, In, InDynamic
from xdpp.model.names import TCP


class Bounds(NamedTuple):
    answered: Condition = FALSE  # for these, a test that varies within a flow says nothing
    partial_sets: Collection[str] = ()  # these may lack some of what iptables would add

    def surely(self, condition: Condition) -> Condition:
        return replaced(condition, self._of_test, False)

    def maybe(self, condition: Condition) -> Condition:
        return replaced(condition, self._of_test, True)

    def _of_test(self, test: Condition, widens: bool) -> Condition:
        bound = test
        if isinstance(test, Unseen):
            plain = Bounds(FALSE, self.partial_sets)
            bound = plain.maybe(test.maybe) if widens else plain.surely(test.surely)
        elif isinstance(test, InDynamic) and test.set_name in self.partial_sets and widens:
            bound = TRUE
        if not varies(test):
            return bound
        if not widens:
            return both(bound, negated(self.answered))
        is_of_tcp = isinstance(test, In) and test.field.protocols == (TCP,)
        return either(bound, both(WORDS["tcp"] if is_of_tcp else TRUE, self.answered))
