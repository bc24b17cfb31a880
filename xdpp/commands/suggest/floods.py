"""Decides which packets are an attack."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from xdpp.commands.suggest.botnets import are_clients, heavy_senders
from xdpp.commands.suggest.kinds import Kinds, Role, groups
from xdpp.commands.suggest.signatures import TOLERANCE, grow
from xdpp.commands.suggest.signs import FEWEST, KIN, SIGNS, Group
from xdpp.commands.suggest.table import Mask, Table, count, distinct, repeats, share
from xdpp.commands.suggest.traits import shared
from xdpp.model import conditions as c, fields

_MOST_FLOODS = 8
_LEAST_SHARE = 0.1  # of the packets that are left, for the first flood of its kind
_GAP = 2.2  # see heavy_senders
_SHORTEST_CALM = 300  # packets


@dataclass(frozen=True)
class Flood:
    packets: Mask
    reason: str


class Detector:
    """Takes floods out of `capture` until the rest looks calm. `calm` may be empty."""

    def __init__(
        self, table: Table, kinds: Kinds, capture: Mask, calm: Mask, studied: Mask
    ) -> None:
        self._table, self._kinds, self._capture, self._calm = table, kinds, capture, calm
        self._studied = studied
        self._rest = capture

    def floods(self) -> list[Flood]:
        found: list[Flood] = []
        while len(found) < _MOST_FLOODS and count(self._rest) >= FEWEST:
            if (flood := self._next()) is None:
                break
            found.append(flood)
            self._rest = self._rest & ~flood.packets
        return found

    def _next(self) -> Flood | None:
        bots = next(self._botnets(), None)
        other = next(chain(self._novelties(), self._misfits()), None)
        # Beside forged sources, which send a packet each, real clients look like a botnet.
        is_apart = bots and other and share(bots.packets, other.packets) < 0.2
        return other if is_apart else bots or other

    def _groups(self, column: np.ndarray, least: float) -> Iterator[Mask]:
        return groups(column, self._rest, max(FEWEST, least * count(self._rest)))

    def _botnets(self) -> Iterator[Flood]:
        table = self._table
        for service in self._groups(self._kinds.service, 0.2):
            # Where calm traffic shows no trace of a gap, a narrow one will do.
            usual = service & self._calm
            is_smooth = count(usual) >= 1000 and heavy_senders(table, usual, _GAP / 4) is None
            gap = _GAP / 2 if is_smooth else _GAP
            if (heavy := heavy_senders(table, service & self._rest, gap)) is not None:
                if are_clients(table, heavy, service & self._rest & ~heavy):
                    continue
                # A source that was as busy in calm times is a large client.
                before = repeats(table.source, self._calm) / max(count(self._calm), 1)
                heavy &= repeats(table.source, heavy) / count(self._rest) > 10 * before
                if share(heavy, self._rest) >= 0.15 and self._has_grown(service, 1.2):
                    heavy = self._rest & (repeats(table.source, heavy) > 0)
                    yield Flood(heavy, "a few sources send far more than the others")

    def _novelties(self) -> Iterator[Flood]:
        if not count(self._calm):
            return
        table, calm = self._table, self._calm & self._studied
        for kind in self._groups(self._kinds.kind, 0.01):
            packets = kind & self._rest
            least = max(
                FEWEST, _LEAST_SHARE * count(self._rest) * (KIN if self._is_kin(kind) else 1)
            )
            if count(packets) < least or not self._has_grown(kind, 1.1):
                continue
            allowed = min(TOLERANCE * count(calm), 0.02 * count(calm & kind) + 2)
            tests = grow(table, packets & self._studied, calm & kind, allowed, loose=False)
            if tests is None:
                continue
            found = packets & table.where(c.And(tests))
            if count(found) >= least and not self._is_talk(found):
                yield Flood(
                    self._completed(found, kind), "calm traffic has next to nothing like them"
                )

    def _misfits(self) -> Iterator[Flood]:
        for kind in self._groups(self._kinds.kind, 0.01):
            if not self._has_grown(kind, 1.3):
                continue
            now = Group(self._table, self._kinds, kind & self._rest, self._rest, self._is_kin(kind))
            before = Group(self._table, self._kinds, kind & self._calm, self._calm, is_calm=True)
            for reason, sign in SIGNS.items():
                found = sign(now)
                if found is not None and not (count(before.packets) and sign(before) is not None):
                    yield Flood(self._completed(self._purified(found, now), kind), reason)

    def _is_kin(self, kind: Mask) -> bool:
        """Whether it may be the rest of a flood, such as the fragments of reflected answers."""
        kinds, claimed = self._kinds, self._capture & ~self._rest
        sports, answers = self._table[fields.SPORT], claimed & kinds.has_sport
        is_answer = share(repeats(sports, answers) >= FEWEST, kind) > 0.5
        pieces = claimed & (kinds.role == Role.FRAGMENT)
        is_fragment = kinds.role_of(kind) is Role.FRAGMENT and count(answers | pieces) >= FEWEST
        return is_answer or is_fragment or count(kind & claimed) >= FEWEST

    def _has_grown(self, packets: Mask, factor: float) -> bool:
        """By its odds, since a share cannot grow much once it is large."""
        now, before = share(packets, self._rest), share(packets, self._calm)
        return now * (1 - before) >= factor * before * (1 - now)

    def _is_talk(self, packets: Mask) -> bool:
        """Whether they are parts of real connections: a crowd after a new page, or an upload."""
        table = self._table
        is_tcp = Role.ACK <= self._kinds.role_of(packets) <= Role.FIN
        others = self._rest & (self._kinds.role != self._kinds.role_of(packets))
        if is_tcp and share(repeats(table.flow, others) > 0, packets) > 0.5:
            return True
        windows = distinct(table[fields.TCP_WINDOW], packets)
        is_upload = distinct(table.flow, packets) < 5 and distinct(table.content, packets) > FEWEST
        return is_tcp and is_upload and windows < FEWEST

    def _purified(self, found: Mask, group: Group) -> Mask:
        """Without the real clients that show the sign by chance.

        A tool picks each field apart from the others. So a minority that differs in two ways
        at once has other senders.
        """
        table = self._table
        if group.role is Role.FRAGMENT or share(self._kinds.has_sport, found) > 0.5:
            return found
        for _ in range(4):
            tests = [e for e in shared(table, found) if 0.5 <= share(table.where(e), found) < 1]
            masks = {each: table.where(each) for each in tests}
            splits = [
                mask
                for test, mask in masks.items()
                if share(mask, found) > 0.9
                or any(
                    share(other, found & mask) - share(other, found & ~mask) > 0.5
                    for other in [group.strangers]
                    + [masks[each] for each in tests if _topic(each) != _topic(test)]
                )
            ]
            if not splits:
                break
            found = found & min(splits, key=lambda mask: share(mask, found))
        return found

    def _completed(self, found: Mask, kind: Mask) -> Mask:
        """With the lone packets that have all of the flood's traits, if few others do."""
        table, kinds = self._table, self._kinds
        traits = (each for each in shared(table, found) if share(table.where(each), found) > 0.99)
        alike = table.where(c.And(tuple(traits)))
        is_lone = repeats(table.flow, self._rest) <= 3
        others: Mask = self._rest & ~found & (kinds.service == kinds.service[found][0])
        if Role.ACK <= kinds.role_of(found) <= Role.ODD_FLAGS:
            return found | others & alike & is_lone
        return found | others & kind & alike & is_lone & (share(alike, others) < 0.5)


def calm_part(table: Table, capture: Mask) -> Mask:
    """What came before the rate stepped up, or after it stepped down; or nothing."""
    rows = np.flatnonzero(capture)
    if len(rows) < 3 * _SHORTEST_CALM:
        return table.nothing
    times = np.array([float(each.time) for each in table.pick(capture)])
    elapsed = (times - times[0]) / max(times[-1] - times[0], 1)
    lag = elapsed - np.linspace(0, 1, len(rows))  # it grows while packets are sparse
    part = table.nothing.copy()
    # A margin, since a flood takes a while to build up and to die down.
    if lag.max() >= max(-lag.min(), 0.05):
        part[rows[: np.argmax(lag) * 4 // 5]] = True
    elif lag.min() <= -0.05:
        part[rows[(len(rows) + 4 * np.argmin(lag)) // 5 :]] = True
    return part if count(part) >= _SHORTEST_CALM else table.nothing


def _topic(test: c.Condition) -> object:
    """Tests of one topic go together whoever sends the packets."""
    if isinstance(test, c.In):
        return "size" if test.field in (fields.LENGTH, fields.PAYLOAD_LENGTH) else test.field
    return "size" if isinstance(test, c.Payload | c.Contains) else test
