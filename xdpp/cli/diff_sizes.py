"""Puts the size of a change in words: "from 16,777,216 IPv4 addresses, to 3 ports"."""

from xdpp.common.wording import plural
from xdpp.model.difference import Size
from xdpp.model.prefix import FAMILIES, Family

_NOUNS = {"icmp_type": "ICMP type", "icmp6_type": "ICMPv6 type"}
_LARGE_BITS = 16  # from here on, a number of IPv6 addresses is easier to read as prefixes


def format_size(size: Size | None) -> str:
    if size is None:
        return "not counted within the budget"
    parts = [
        f"{word} {text}"
        for word, address, port in (("from", "src", "sport"), ("to", "dst", "dport"))
        if (text := " on ".join(filter(None, [_end(size, address), _ports(size.get(port))])))
    ]
    parts += [plural(size[key], noun) for key, noun in _NOUNS.items() if key in size]
    if "proto" in size and not size.keys() & {"sport", "dport", *_NOUNS}:
        parts.append(plural(size["proto"], "protocol"))
    return ", ".join(parts)


def _ports(count: int | None) -> str:
    return plural(count, "port") if count else ""


def _end(size: Size, end: str) -> str:
    counts = {f: size[key] for f in FAMILIES if (key := f"{end}_ipv{f.value}") in size}
    if counts == {family: 1 << family.bits for family in FAMILIES}:
        return "every address"
    texts = (_addresses(*each) for each in counts.items())
    # "All but" comes last, or it would seem to cover both.
    return " and ".join(sorted(texts, key=lambda text: "but" in text))


def _addresses(family: Family, count: int) -> str:
    noun, missing = f"IPv{family.value} address", (1 << family.bits) - count
    if not missing:
        return f"all {count:,} {noun}es" if family is Family.IPV4 else f"all {noun}es"
    if missing < count:
        return f"all but {_addresses(family, missing)}"
    text, bits = plural(count, noun, f"{noun}es"), (count & -count).bit_length() - 1
    if family is Family.IPV4 or bits < _LARGE_BITS:
        return text
    prefixes, length = count >> bits, f"/{family.bits - bits}"
    return f"{text} (the size of {f'a {length}' if prefixes == 1 else plural(prefixes, length)})"
