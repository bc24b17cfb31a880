"""What the analysis knows of `payload contains`.

Each search is a variable, bound only by what plainly follows from other tests. So every real packet
has a point, and a proof holds. But a point may have no packet, and an example needs a payload that
answers every test as the point does.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import product

from xdpp.model.conditions import Contains, Payload
from xdpp.model.packet import PAYLOAD_REACH

Answers = Mapping[Payload | Contains, bool]

_FILLERS = b"\xff", b"~", b"U"


def implies(test: Payload | Contains, search: Contains) -> bool:
    """It may miss a case."""
    if isinstance(test, Payload):
        runs = (run.span() for run in re.finditer(b"\xff+", test.mask))
        return any(_holds(search, test.value[a:b], test.offset + a) for a, b in runs)
    needs_case = not search.nocase and search.text.lower() != search.text.upper()
    latest = test.within - len(test.text)
    return not (test.nocase and needs_case) and _holds(search, test.text, latest)


def drafts(answers: Answers, usual: bytes) -> Iterator[tuple[bytes, int]]:
    """Payloads that may give these answers, each with how many of its bytes must stay."""
    held = [test for test, holds in answers.items() if holds]
    wanted = (test for test in held if isinstance(test, Contains))
    in_order = sorted(wanted, key=lambda test: (test.within, -len(test.text)))
    barred = [test for test, holds in answers.items() if not holds]
    backgrounds = usual, *(each * PAYLOAD_REACH for each in _FILLERS)
    for background, order in product(backgrounds, (in_order, in_order[::-1])):
        draft = _Draft(background)
        for test in held:
            if isinstance(test, Payload):
                draft.write(test)
        if all(draft.place(test, barred) for test in order):
            yield bytes(draft.data), draft.size


def _holds(search: Contains, text: bytes, offset: int) -> bool:
    return search.is_in(text[: max(search.within - offset, 0)])


class _Draft:
    def __init__(self, background: bytes) -> None:
        self.data, self.size = bytearray(background), 0
        self._fixed = bytearray(len(background))  # the bits that a test needs

    def write(self, test: Payload) -> None:
        for at, value, mask in zip(
            range(test.offset, test.end), test.value, test.mask, strict=True
        ):
            self.data[at] = self.data[at] & ~mask | value
            self._fixed[at] |= mask
        self.size = max(self.size, test.end)

    def place(self, search: Contains, barred: list[Payload | Contains]) -> bool:
        """At the first offset where it spoils nothing."""
        size = len(search.text)
        title = search.text.title()
        others = (search.text.upper(), title, title.swapcase()) if search.nocase else ()
        spellings = dict.fromkeys([search.text, *others])
        for start, text in ((n, t) for n in range(search.within - size + 1) for t in spellings):
            there = zip(text, self.data[start:], self._fixed[start : start + size], strict=False)
            if any((byte ^ held) & fixed for byte, held, fixed in there):
                continue
            tried = bytes(self.data[:start] + text + self.data[start + size : self.size])
            if not any(test.is_in(tried) for test in barred):
                self.write(Payload(start, text, b"\xff" * size))
                return True
        return False
