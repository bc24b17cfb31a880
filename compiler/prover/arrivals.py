"""The frame as the program meets it: one that is given, or any of some kind."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.frames import SIZE_BITS, Header, IpPacket, Link
from xdpp.compiler.prover.solver import Model, Solver
from xdpp.compiler.prover.sparse_tables import without_loads
from xdpp.compiler.prover.state import Guard
from xdpp.compiler.prover.terms import CONTENT, LAYOUT, Term

_KEPT_MODELS, _MOST_GUESSES = 24, 4
_PAST_LINK = 22  # every frame's tags end before this offset


class OneFrame:
    def __init__(self, content: bytes, first_size: int | None = None) -> None:
        self._content, self.size = content, t.constant(len(content))
        self.first_size = self.size if first_size is None else t.constant(first_size)

    def read(self, offset: Term, size: int, guard: Guard) -> Term:
        return t.loaded(self._content, offset, 8 * size)

    def known_as(self, offset: Term, guard: Guard) -> Term:
        return offset

    def settled(self, truth: Term, guard: Guard) -> Term:
        return truth

    def proves(self, truth: Term, guard: Guard) -> bool:
        return truth is t.TRUE

    def read_copy(self, offset: Term, size: int, guard: Guard) -> Term | None:
        return None


class AnyFrame:
    """Any that meets `premise`, wherever its first buffer ends."""

    def __init__(self, link: Link, packet: IpPacket | None, premise: Term) -> None:
        self._link, self._packet, self.size = link, packet, link.size
        self.first_size = t.widened(t.variable("the frame", SIZE_BITS, LAYOUT), 64)
        self.facts = [premise, t.at_most(self.first_size, self.size)]  # and what is proved later
        self._solver, self._models = Solver(), deque[Model](maxlen=_KEPT_MODELS)
        self._strays: dict[Term, Header] = {}  # bytes that are not known to lie in any header
        self._only: list[Header] = []
        self._is_in_copy = False  # that header lies in the haystack
        self._known: dict[tuple[Term, ...], Model | None] = {}
        for fact in self.facts:
            self._solver.assume(fact)

    @property
    def headers(self) -> list[Header]:
        return self._link.headers + (self._packet.headers if self._packet else [])

    def settled(self, truth: Term, guard: Guard) -> Term:
        if truth.inputs == LAYOUT:
            known = _about_layout(guard)
            if not self._example(*known, truth):
                return t.FALSE
            if not self._example(*known, t.negation(truth)):
                return t.TRUE
        return truth

    def read(self, offset: Term, size: int, guard: Guard) -> Term:
        if not self._is_in_copy and (place := self._place_of(offset, size, guard)):
            return t.joined(place[0].data[place[1] : place[1] + size])
        return t.joined([self._byte(t.add(offset, n)) for n in range(size)])

    def read_copy(self, offset: Term, size: int, guard: Guard) -> Term | None:
        if not self._is_in_copy:
            return None
        offset, *truths = without_loads([offset, *guard])
        place = self._place_of(offset, size, tuple(truths))
        return place and t.joined(place[0].data[place[1] : place[1] + size])

    def known_as(self, offset: Term, guard: Guard) -> Term:
        place = None if offset.is_constant else self._place_of(offset, 1, guard)
        return t.add(place[0].offset, place[1]) if place else offset

    def proves(self, truth: Term, guard: Guard) -> bool:
        """The guard's truths about the layout are tried alone first, which is quicker."""
        for known in dict.fromkeys((_about_layout(guard), guard)):
            if not self._example(*known, t.negation(truth)):
                self._solver.assume(fact := t.implies(t.all_of(*known), truth))
                self.facts += [fact] * (fact.inputs == LAYOUT)
                return True
        return False

    @contextmanager
    def only_header(self, header: Header, *, is_in_copy: bool = False) -> Iterator[None]:
        self._only, self._is_in_copy = [header], is_in_copy
        try:
            yield
        finally:
            self._only, self._is_in_copy = [], False

    def _place_of(self, offset: Term, size: int, guard: Guard) -> tuple[Header, int] | None:
        example = self._example(*(_about_layout(guard) if offset.inputs <= LAYOUT else guard))
        places = self._places(offset, size, example) if example else []
        for header, start in places[:_MOST_GUESSES]:
            is_there = t.all_of(t.equal(offset, t.add(header.offset, start)), header.is_there)
            if self.proves(is_there, guard):
                return header, start
        return None

    def content(self, model: Model) -> tuple[bytes, int, list[Term]]:
        """A frame and the size of its first buffer; and true facts that the model breaks.

        The variables of two headers that overlap need not agree until those are assumed.
        """
        data, broken = bytearray(t.value_of(self.size, model)), []
        if self._packet and t.value_of((mss := self._packet.mss).is_there, model):
            first, at = (t.value_of(each.offset, model) for each in (self._packet.transport, mss))
            data[first + 20 : at] = b"\x02\x04".rjust(at - first - 20, b"\x01")
        owners: dict[int, tuple[Header, int]] = {}
        texts = self._packet.texts.values() if self._packet else ()
        for header in [*self.headers, *texts, *self._strays.values()]:
            start = t.value_of(header.offset, model)
            for n, byte in enumerate(header.data if t.value_of(header.is_there, model) else ()):
                if start + n >= len(data) or not _is_used(byte, model):
                    continue
                other, place = owners.setdefault(start + n, (header, n))
                data[start + n] = t.value_of(other.data[place], model)
                if t.value_of(byte, model) != data[start + n]:
                    meet = t.equal(t.add(header.offset, n), t.add(other.offset, place))
                    both = t.all_of(header.is_there, other.is_there, meet)
                    broken.append(t.implies(both, t.equal(byte, other.data[place])))
        return bytes(data), t.value_of(self.first_size, model), broken

    def _example(self, *truths: Term) -> Model | None:
        if truths not in self._known:
            found = (m for m in self._models if all(t.value_of(e, m) for e in reversed(truths)))
            if not (model := next(found, None)) and (model := self._solver.model(*truths)):
                self._models.appendleft(model)
            self._known[truths] = model
        return self._known[truths]

    def _places(self, offset: Term, size: int, model: Model) -> list[tuple[Header, int]]:
        """Where the bytes lie in one example, the likeliest first."""
        at = t.value_of(offset, model)
        there = (each for each in self._only or self.headers if t.value_of(each.is_there, model))
        starts = ((each, at - t.value_of(each.offset, model)) for each in there)
        fitting = ((each, start) for each, start in starts if 0 <= start <= len(each.data) - size)
        return sorted(fitting, key=lambda place: place[1])

    def _byte(self, offset: Term) -> Term:
        if offset not in self._strays:
            inputs = LAYOUT if offset.most < _PAST_LINK else CONTENT
            self._strays[offset] = Header(offset, [t.variable("the frame", 8, inputs)], t.TRUE)
        byte = self._strays[offset].data[0]
        if offset.is_constant and offset.detail < _PAST_LINK:  # whose it is hangs on the tags
            places = [(each, each.offset.detail) for each in self._link.headers]
            places += ((self._packet.ip, start) for start in (14, 18) if self._packet)
            for header, start in places:
                if 0 <= offset.detail - start < len(header.data):
                    is_it = t.all_of(header.is_there, t.equal(header.offset, start))
                    byte = t.choice(is_it, header.data[offset.detail - start], byte)
        return byte


def _about_layout(guard: Guard) -> Guard:
    return tuple(each for each in guard if each.inputs == LAYOUT)


def _is_used(byte: Term, model: Model) -> bool:
    is_free = byte.op in ("variable", "bits")
    return not is_free or (byte.args[0] if byte.args else byte) in model
