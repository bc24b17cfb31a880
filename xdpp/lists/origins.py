"""Traces an address in a set back to the line of the list that put it there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdpp.common.diagnostics import Label, Span
from xdpp.lists.files import ListFiles
from xdpp.lists.request import AddressList
from xdpp.model.conditions import Condition, In, walk
from xdpp.model.packet import Packet


@dataclass(frozen=True)
class Origins:
    files: ListFiles
    by_set: Mapping[str, Sequence[AddressList]]  # the lists that add to each named set

    def entries(self, condition: Condition, packet: Packet) -> Iterator[Label]:
        """The list entries that put the packet's addresses in the sets of the condition."""
        for test in dict.fromkeys(each for each in walk(condition) if isinstance(each, In)):
            address = test.field.read(packet)
            if address is None or address not in test.values:
                continue
            for each in self.by_set.get(test.set_name or "", ()):
                if address in each.addresses[packet.family]:
                    place = self.files.locate(each.request, packet.family, address)
                    text = f"this entry puts {packet.family.format(address)} in `{test.set_name}`"
                    yield Label(place or Span(each.request.path), text)
