"""`payload contains` as the `string` match.

That counts from the IP header, so there is a line for each place where the payload can start.
"""

from functools import lru_cache

from xdpp.compiler.backends.iptables.bytecode import Place
from xdpp.compiler.backends.iptables.formulas import Formula, Line, both, either, line
from xdpp.model.conditions import Contains
from xdpp.model.names import TCP
from xdpp.model.packet import Fragment, header_length, option_lengths
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges

LONGEST_TEXT = 127
_LAST_OFFSET = 65535


@lru_cache(maxsize=1024)
def search(family: Family, test: Contains, proto: int) -> Formula:
    """For a packet with that protocol."""
    place, is_tcp, kind = Place(family), proto == TCP, (proto, Fragment.WHOLE, False)
    first = header_length(family, *kind)
    options = option_lengths(Family.IPV4, *kind)
    if family is Family.IPV6:
        options = range(0, 40 * is_tcp + 1, 4)
    follows = place.has_type(Ranges.of(proto))
    lines = [
        both(
            follows, place.has_payload_at(start, is_tcp), _string(test, start, start + test.within)
        )
        for start in (first + each for each in options)
    ]
    if family is Family.IPV6:
        lines.append(both(place.leads_on(), _string(test, first + 8, _LAST_OFFSET)))
    return either(lines)


def _string(test: Contains, start: int, end: int) -> Line:
    """Boyer-Moore would miss a text that lies across two of the packet's buffers."""
    text = f'--hex-string "|{test.text.hex()}|"' + " --icase" * test.nocase
    return line("string", f"{text} --algo kmp --from {start} --to {end}", can_negate=False)
