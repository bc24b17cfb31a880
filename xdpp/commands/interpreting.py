"""The reference interpreter, with the entries of live sets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from xdpp.model.packet import Packet
from xdpp.model.policy import Policy
from xdpp.model.prefix import Prefix
from xdpp.reference.interpreter import Interpreter
from xdpp.reference.state import SetFull
from xdpp.runtime.datapaths.results import SetEntry

Sets = Mapping[str, list[SetEntry]]  # what the dynamic sets hold


def interpreter_with(policy: Policy, sets: Sets, packet: Packet) -> Interpreter:
    """One whose dynamic sets hold those of the entries that bear on the packet's addresses."""
    interpreter = Interpreter(policy)
    for name, members in interpreter.sets.items():
        for end in ("src", "dst"):
            for entry in covering(sets.get(name, []), packet, end):
                with suppress(SetFull):
                    members.add(entry.prefix, None, 0, by_operator=True)
    return interpreter


def covering(entries: list[SetEntry], packet: Packet, end: str) -> Iterator[SetEntry]:
    address = getattr(packet, end)
    for entry in entries:
        family, _, length = entry.prefix
        if family is packet.family and Prefix.around(family, address, length) == entry.prefix:
            yield entry
