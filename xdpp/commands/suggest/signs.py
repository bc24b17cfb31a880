"""What gives a flood away with no baseline: ways in which real clients do not behave.

A sign takes the packets of one kind, and returns those that show it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from xdpp.commands.suggest.kinds import Kinds, Role, groups
from xdpp.commands.suggest.table import (
    Column,
    Mask,
    Table,
    commonest,
    count,
    distinct,
    repeats,
    share,
)
from xdpp.commands.suggest.traits import AMPLIFIED
from xdpp.model import conditions as c, fields
from xdpp.model.packet import Fragment

FEWEST = 50  # packets; fewer show nothing
MANY = 20  # sources
KIN = 0.15  # the size that a part of a known flood needs, against that of a new one
_RARE = 3  # packets; forged sources meet this often by chance
_EMPTY = 4  # bytes of payload
_QUIC, _LONGEST_FIXED_REQUEST = 443, 48


@dataclass(frozen=True)
class Group:
    """The packets of one kind, among all those that no flood has claimed."""

    table: Table
    kinds: Kinds
    packets: Mask
    among: Mask
    is_kin: bool = False  # to a flood that is known, so that a smaller group counts
    is_calm: bool = False  # of a baseline

    @cached_property
    def role(self) -> Role:
        return self.kinds.role_of(self.packets)

    @cached_property
    def strangers(self) -> Mask:
        """From sources that are hardly heard from again."""
        return self.packets & (repeats(self.table.source, self.among) <= _RARE)

    @cached_property
    def flow_sizes(self) -> Column:
        return repeats(self.table.flow, self.among)

    @cached_property
    def strays(self) -> Mask:
        """In flows of a few packets, all of this kind: so in no conversation."""
        is_alone: Mask = repeats(self.table.flow, self.packets) == self.flow_sizes
        return self.packets & (self.flow_sizes <= _RARE) & is_alone

    @cached_property
    def sources(self) -> int:
        return distinct(self.table.source, self.packets)

    def if_large(self, packets: Mask, least: float = 0.15) -> Mask | None:
        least *= KIN if self.is_kin else 1
        return packets if count(packets) >= max(FEWEST, least * count(self.among)) else None

    def if_unlike_clients(self, packets: Mask) -> Mask | None:
        """For a likeness that may be just how a protocol is, and not the work of one tool."""
        if self.is_calm:  # then it is the protocol's, however small a share the service has
            return packets if count(packets) >= MANY else None
        sizes = self.table[fields.PAYLOAD_LENGTH]
        is_plausible = share((sizes > _EMPTY) & (sizes <= AMPLIFIED), packets) > 0.5
        may_be_clients = is_plausible and share(packets, self.packets) > 0.95  # it has no others
        if may_be_clients and share(packets, self.among) < 0.4:
            return None
        return self.if_large(packets, 0.2)

    def alike(self, column: Column, packets: Mask, least: float) -> Mask:
        """Those with the commonest value, if it is that common."""
        most = packets & (column == commonest(column[packets])[0][0]) if count(packets) else packets
        return most if share(most, packets) >= least else self.table.nothing


def _impossible(group: Group) -> Mask | None:
    if group.role is Role.ODD_FLAGS:
        return group.if_large(group.packets, 0.04)
    is_absurd = group.table.where(c.SameAddress()) | (group.table[fields.DPORT] == 0)
    return group.if_large(group.packets & is_absurd, 0.04)


def _one_stack(group: Group) -> Mask | None:
    """Real clients are at many distances, and run many systems."""
    table = group.table
    is_tcp = Role.ACK <= group.role <= Role.FIN and group.role is not Role.RST
    for field, packets in (
        (fields.TCP_WINDOW, group.strays & is_tcp),
        (fields.TCP_WINDOW, group.strays & group.strangers & is_tcp),
        (fields.TTL, group.strangers),
    ):
        column = table[field]
        found = group.if_large(_dominant(group, column, packets), 0.08)
        if found is not None and not _is_both_halves(group, found):
            others = group.among & ~found & (column >= 0)
            # One system can have most of the clients, but then they are the ones that go on.
            peers = others & group.packets if count(others & group.packets) >= MANY else others
            is_usual = share(column == column[found][0], peers) > 0.3
            if not is_usual and (field is fields.TTL or share(found, group.among) >= 0.15):
                return found
    return None


def _dominant(group: Group, column: Column, packets: Mask) -> Mask:
    """Those with a value that most have, or that is far ahead of the next."""
    sizes = [size for _, size in commonest(column[packets])[:2]]
    is_ahead = len(sizes) == 2 and sizes[0] > 4 * sizes[1]
    return group.alike(column, packets, 0.4 if is_ahead else 0.6)


def _is_both_halves(group: Group, found: Mask) -> bool:
    """Conversations have data and bare ACKs. A tool sends one, and real clients keep both."""
    if group.role is not Role.ACK:
        return False
    is_bare, left = group.table[fields.PAYLOAD_LENGTH] == 0, group.packets & ~found
    bare = share(is_bare, found)
    is_needed = count(left) > count(found) / 2 and abs(bare - share(is_bare, left)) > 0.95
    return 0.15 < bare < 0.85 or is_needed


def _random_ttl(group: Group) -> Mask | None:
    """Systems start from 64, 128 or 255, and few paths have over 32 hops."""
    ttl = group.table[fields.TTL]
    is_odd = ((ttl > 64) & (ttl < 96)) | ((ttl > 128) & (ttl < 223))
    if share(is_odd, group.strays) <= 0.2:
        return None
    # If most kinds of traffic have such TTLs, something on the way rewrites them.
    others = groups(group.kinds.kind, group.among & ~group.packets, MANY)
    odd = [share(is_odd, each & group.among) > 0.1 for each in others]
    is_usual = sum(odd) >= 2 and sum(odd) > 0.8 * len(odd)
    return None if is_usual else group.if_large(group.strays, 0.08)


def _no_conversation(group: Group) -> Mask | None:
    """What opens, closes or serves conversations is a small part of real traffic."""
    table, role = group.table, group.role
    if role is Role.ACK:
        is_odd = count(group.among & (group.kinds.role == Role.SYN)) < count(group.strays) / 100
        return group.if_large(group.strays, 0.5) if is_odd else None
    if Role.SYN <= role <= Role.FIN:
        carried = count(group.among & (group.kinds.role == Role.ACK))
        if count(group.packets) <= 0.4 * carried:
            return None
        talkers = group.among & (group.kinds.role == Role.ACK)
        return group.if_large(group.packets & (repeats(table.flow, talkers) == 0))
    if role is Role.FRAGMENT:  # a few peers may well exchange large datagrams, but whole ones
        pieces = group.among & (group.kinds.role == Role.FRAGMENT)
        firsts = share(table[fields.FRAGMENT] == Fragment.FIRST, pieces)
        is_odd = distinct(table.source, pieces) >= MANY or not 0.02 < firsts < 0.6
        return group.if_large(pieces) if is_odd else None
    is_odd = role is Role.ICMP or (role is Role.OTHER and group.sources >= MANY)
    return group.if_large(group.packets) if is_odd else None


def _unasked(group: Group) -> Mask | None:
    table, kinds = group.table, group.kinds
    if group.role is not Role.UDP or share(kinds.has_sport, group.packets) < 0.5:
        return None
    ports = table[fields.SPORT]
    answers = group.packets & (ports != table[fields.DPORT]) & ((ports != _QUIC) | group.strays)
    large = answers & (table[fields.LENGTH] > AMPLIFIED)
    # The host's own few servers give small answers as well as large ones.
    small = repeats(table.source, answers & ~large)
    own = answers & (small > 0.15 * repeats(table.source, answers))
    found = large & ~own if distinct(table.source, own) <= MANY else large
    is_odd = share(found, answers) > 0.3 and distinct(table.source, found) >= MANY
    return group.if_large(found, 0.08) if is_odd else None


def _aimless(group: Group) -> Mask | None:
    table, strays = group.table, group.strays
    has_port = share(group.kinds.has_dport | group.kinds.has_sport, group.packets) > 0.5
    # Answers come to random ports too, but again and again from one.
    answers = repeats(table.source << 17 | table[fields.SPORT], strays) > 2
    found = strays & ~answers if share(answers, strays) < 0.2 else strays
    return None if has_port or group.role > Role.ACK else group.if_large(found, 0.2)


def _one_payload(group: Group) -> Mask | None:
    table = group.table
    has_data = (table[fields.PAYLOAD_LENGTH] > 0) & (table.visible > _EMPTY)
    is_empty = (table[fields.PAYLOAD_LENGTH] <= _EMPTY) & (group.role is Role.UDP)
    # Real clients ask for the same page too, but in a conversation.
    alone = repeats(table.flow, group.among & ~has_data) == 0
    packets = group.packets & ((has_data & alone) | is_empty)
    # Real requests are popular by degrees. A tool's few are far ahead of all the others.
    sizes = [size for _, size in commonest(table.content[packets])] + [0]
    least = next((size for size, after in pairwise(sizes[:4]) if size > 4 * after), None)
    if least is None:
        return None
    copies = packets & (repeats(table.content, packets) >= least)
    if share(copies, packets) < 0.45 or _are_variants(table, copies):
        return None
    return group.if_unlike_clients(copies)


def _are_variants(table: Table, copies: Mask) -> bool:
    """A crowd asks for one thing in several ways, such as a name's two kinds of address."""
    firsts = np.unique(table.content[copies], return_index=True)[1]
    texts = table.octets[np.flatnonzero(copies)[firsts], 4:]
    differing = count((texts != texts[0]).any(0))
    return differing == 1 and table.visible[copies].min() > 4 * _EMPTY


def _one_size(group: Group) -> Mask | None:
    sizes = group.table[fields.PAYLOAD_LENGTH]
    found = group.alike(sizes, group.strays, 0.7)
    return group.if_unlike_clients(found & (sizes > _LONGEST_FIXED_REQUEST))


def _never_again(group: Group) -> Mask | None:
    """Thinned traffic has flows of every size. Here there are long ones, and single packets."""
    sizes = group.flow_sizes[group.packets]
    middling, long = count((sizes > _RARE) & (sizes <= 2 * _RARE)), group.flow_sizes > 2 * _RARE
    has_regulars = distinct(group.table.flow, group.packets & long) >= 10
    has_gap = count(sizes == 1) > 6 * max(middling, count(sizes == 3))
    return group.if_large(group.strays, 0.25) if has_regulars and has_gap else None


def _foreign(group: Group) -> Mask | None:
    """Thinning leaves packets alone in their flow or their text, but they read like the rest."""
    table = group.table
    if group.role is not Role.UDP or share(group.kinds.has_dport, group.packets) < 0.5:
        return None
    for column in (table.flow, table.content):
        regular = group.packets & (repeats(column, group.packets) > 1)
        lone = group.strays & ~regular
        is_swamped = count(lone) >= max(3 * count(regular), 0.3 * count(group.among))
        if is_swamped and distinct(column, regular) >= 10:
            return group.if_large(_unlike(table, lone, regular), 0.2)
    return None


def _unlike(table: Table, these: Mask, those: Mask) -> Mask:
    """Those of `these` that a payload's start or size sets apart, if it does so for most."""
    starts = table.octets[:, :8]
    # Some encrypted protocols leave only the top bits in the clear.
    columns = np.column_stack([starts, starts[:, 0] >> 6, table[fields.PAYLOAD_LENGTH] > AMPLIFIED])
    for column in columns.T:
        theirs: Mask = column == commonest(column[those])[0][0]
        own: Mask = column == commonest(column[these])[0][0]
        if share(theirs, those) > 0.9 and share(theirs, these) < 0.3:
            return these & ~theirs
        if share(own, these) > 0.9 and share(own, those) < 0.05:
            return these & own
    return table.nothing


def _random_names(group: Group) -> Mask | None:
    """Real clients mostly ask for what others have asked for."""
    table = group.table
    askings = repeats(table.content, group.packets)
    novel, usual = group.strays & (askings == 1), group.packets & (askings > 2)
    is_odd = count(usual) >= 10 or share(novel, group.among) > 0.8
    is_served = group.role is Role.UDP and share(group.kinds.has_dport, group.packets) > 0.5
    if not (is_served and is_odd) or share(novel, group.packets) < 0.5:
        return None
    octets = table.octets[novel, 4:36]
    is_text = count(np.isin(octets | 32, list(b"abcdefghijklmnopqrstuvwxyz"))) > 0.35 * count(
        octets >= 0
    )
    return group.if_large(novel, 0.2) if is_text else None


SIGNS: dict[str, Callable[[Group], Mask | None]] = {
    "no real stack sends such packets": _impossible,
    "many servers send large answers": _unasked,
    "they belong to no conversation": _no_conversation,
    "they have one TTL or TCP window, as from one tool": _one_stack,
    "they repeat one payload": _one_payload,
    "they are of one size, and belong to no conversation": _one_size,
    "each asks for something new": _random_names,
    "their TTLs are random": _random_ttl,
    "they go to random ports": _aimless,
    "each comes alone, where real clients send many": _never_again,
    "each comes alone, and is unlike what real clients send": _foreign,
}
