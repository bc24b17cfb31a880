"""Ties `payload.length` to `length`. The headers lie between, with whatever options they can hold.

A set of lengths is a number with a bit for each.
"""

from dataclasses import replace

from xdpp.compiler.symbolic.axis import Axis
from xdpp.compiler.symbolic.bdd import Bdd, Packets
from xdpp.compiler.symbolic.box_index import lowest
from xdpp.model.packet import Kind, Packet, header_length, max_length, option_lengths


def agreeing(bdd: Bdd, payload: Axis, whole: Axis, kind: Kind, *, has_options: bool) -> Packets:
    """The pairs of classes that some packet of the kind has."""
    options = option_lengths(*kind) if has_options else range(1)
    pairs = []
    for number, bitmap in enumerate(payload.bitmaps):
        sums = _with_any(bitmap, options) << header_length(*kind) & _possible(kind)
        pairs.append(
            payload.in_class(number) & whole.among([bool(e & sums) for e in whole.bitmaps])
        )
        bdd.spend(len(whole.bitmaps))
    return bdd.union(pairs)


def fitted(packet: Packet, payloads: int, wholes: int) -> Packet | None:
    """With a length from each set: the fewest options, and then the shortest."""
    kind = packet.kind
    for options in option_lengths(*kind):
        if common := payloads << header_length(*kind) + options & wholes & _possible(kind):
            return replace(packet, length=lowest(common), options=options)
    return None


def _possible(kind: Kind) -> int:
    return (2 << max_length(kind[0])) - 1


def _with_any(lengths: int, options: range) -> int:
    added = 1  # how many of the options are in
    while added < len(options):
        more = min(added, len(options) - added)
        lengths |= lengths << options.step * more
        added += more
    return lengths
