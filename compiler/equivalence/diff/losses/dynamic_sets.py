"""A dynamic set's live entries go with its name."""

from collections.abc import Iterator

from xdpp.model.difference import Edit, Loss, Quote
from xdpp.model.policy import Policy
from xdpp.model.printer import format_dynamic_set


def lost_dynamic_sets(old: Policy, new: Policy, old_label: str) -> Iterator[Loss]:
    for name, declared in old.dynamic_sets.items():
        if name not in new.dynamic_sets:
            edit = Edit.MADE_STATIC if name in new.sets else Edit.REMOVED
            line = Quote.at(format_dynamic_set(declared), declared.span, old_label)
            yield Loss("dynamic-set", name, edit, line)
