"""When the entries of a dynamic set end."""

from xdpp.model.prefix import Prefix
from xdpp.model.units import SECOND

FOREVER = 2**63 - 1
GONE = -FOREVER  # among changes: the entry is deleted
Expiries = dict[Prefix, int]  # in nanoseconds of the monotonic clock


def latest(*sources: Expiries) -> Expiries:
    """An entry that is added again keeps the later expiry."""
    merged: Expiries = {}
    for source in sources:
        later = {prefix: merged[prefix] for prefix in source.keys() & merged.keys()}
        merged |= source
        merged |= {prefix: expiry for prefix, expiry in later.items() if expiry > source[prefix]}
    return merged


def newer(entries: Expiries, held: Expiries) -> Expiries:
    """Those that `held` lacks, or ends sooner. An ipset tells the time only to the second."""
    return {each: t for each, t in entries.items() if each not in held or t > held[each] + SECOND}
