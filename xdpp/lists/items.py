"""One entry, in the ways that feeds write it."""

import re
from collections.abc import Callable
from contextlib import suppress

from xdpp.lists.findings import quoted
from xdpp.model.prefix import AddressError, AddressRange, Family, Prefix, parse_address, parse_range

Item = tuple[AddressRange, bool]  # and whether host bits were masked

DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2212"
IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
LENGTH = re.compile(r"/?[0-9]{1,3}|(?:255|0)(?:\.[0-9]{1,3}){3}")  # or a mask
ITEM_HINT = "write an address, a prefix or a range; host names are never resolved"

_LABEL = r"(?i:ip(?:v?[46])?|range|cidr|net):"  # as in `Range:192.0.2.0/24`
_LONGEST = 200
_ALL_ONES = 2**32 - 1
_USUAL = re.compile(r"[0-9a-fA-F:.]{7,45}(?:/[0-9]{1,3}|-[0-9a-fA-F:.]{7,45})?")
_LOOKALIKE = rf"""(?xi:["'\[]{{0,2}}(?:{_LABEL})?(?:
        [0-9]+(?:\[?\.\]?[0-9*]+){{3}}
      | [0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{1,2}}/[0-9]
      | [0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{0,2}}\.\*
      | [0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{2}}\.?\s*$
      | (?:(?:[0-9a-f]{{1,4}}:){{1,7}}|:):(?![g-z])
      | (?:[0-9a-f]{{1,4}}:){{6}} | [0-9a-f]{{4}}:[0-9a-f]{{1,4}}:[0-9a-f]{{1,4}}[:/]
    ))"""
_RESEMBLANCE = re.compile(rf"""[\s"'\[!]*{_LOOKALIKE}""")
_MENTION = re.compile(rf"(?i){IPV4}|\b[0-9a-f]{{4}}((:[0-9a-f]{{1,4}}){{7}}|[0-9a-f:]{{0,30}}::)")
_WRAPPING = re.compile(rf"^{_LABEL}|\[([0-9a-fA-F:./-]+)\](?![^-/])")
_DASH = re.compile(rf"\s*[{DASHES}]\s*|\s+to\s+")
_SLASH = re.compile(r"\s*/\s*")
_WITH_MASK = re.compile(rf"({IPV4})(/|\s+(?:(?:net)?mask\s+)?)({IPV4})")
_WITH_PORT = re.compile(rf"({IPV4}):([0-9]{{1,5}})|\[([0-9a-fA-F:.]+)\](?::([0-9]{{1,5}}))?")
_WITH_STARS = re.compile(r"((?:[0-9]{1,3}\.){1,3})\*(?:\.\*){0,2}")
_SHORT_RANGE = re.compile(r"((?:[0-9]{1,3}\.){3})[0-9]{1,3}-([0-9]{1,3})")
_DOTTED = re.compile(IPV4)


def resembles_item(text: str) -> bool:
    """True of every item and of mistyped ones, which must never pass for a title or a note."""
    return _RESEMBLANCE.match(text) is not None


def mentions_address(text: str) -> bool:
    return _MENTION.search(text) is not None


def spaced_item(word: str, joints: str = "to|mask|netmask") -> str:
    """A pattern that joins the words of `A - B`, `A /24` or `A mask M`, but not of `A - a note`."""
    return rf"""(?x:(?={_LOOKALIKE}){word}(?:
        (?<=[{DASHES}/])\s+{word}
      | \s+(?=/(?![^\s0-9])|[{DASHES}/]{_LOOKALIKE}){word}
      | \s+(?:[{DASHES}]|{joints})\s+(?={_LOOKALIKE}){word}
      | \s+[{DASHES}]\s+[0-9]+(?![^\s#;])
    ){{0,4}})"""


def parse_item(text: str) -> Item:
    if _USUAL.fullmatch(text):  # a quick way for sound items, which are nearly all
        with suppress(AddressError):
            return parse_range(text)
    text = text.strip().strip("\"'").strip()
    if len(text) > _LONGEST or not resembles_item(text):
        message = f"{quoted(text)} is not an address" if text else "the address is missing"
        raise AddressError(message, ITEM_HINT)
    is_spaced = len(text.split()) > 1
    text = _WRAPPING.sub(r"\1", _SLASH.sub("/", _DASH.sub("-", text.replace("[.]", "."))))
    if match := _WITH_MASK.fullmatch(text):
        return with_mask(match[1], match[3], is_slashed=match[2] == "/")
    if (match := _WITH_PORT.fullmatch(text)) and int(match[2] or match[4] or 0) < 2**16:
        text = match[1] or match[3]
    elif (match := _WITH_STARS.fullmatch(text)) and text.count(".") <= 3:
        octets = match[1].count(".")
        text = f"{match[1]}{'.'.join('0' * (4 - octets))}/{8 * octets}"
    elif match := _SHORT_RANGE.fullmatch(text):
        if is_spaced:
            message = f"the `{match[2]}` after the dash can end a range or be a count"
            raise AddressError(message, f"write {match[1]}{match[2]} for a range, or no dash")
        text = f"{text.partition('-')[0]}-{match[1]}{match[2]}"
    return parse_range(text)


def try_item(text: str) -> AddressRange | None:
    with suppress(AddressError):
        return parse_item(text)[0] if resembles_item(text) else None
    return None


def bare_address(text: str) -> AddressRange | None:
    """The item, if it is one address with no length."""
    item = try_item(text)
    return item if item and item.first == item.last and "/" not in text else None


def is_aligned(item: AddressRange) -> bool:
    """Whether it begins and ends as an allocation does, which unrelated addresses hardly would."""
    return item.first % 4 == 0 and item.last % 4 == 3


def is_mask_of(address: str, mask: str) -> bool:
    """Whether the second of two neighbours is meant as a mask, not as one more address."""
    if not _DOTTED.fullmatch(mask := mask.strip()) or not _DOTTED.fullmatch(address.strip()):
        return False
    return int(mask.partition(".")[0]) in (0, 255) or is_network(address, mask)


def join_masks(words: list[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        is_mask = joined and is_mask_of(joined[-1], word)
        joined.append(f"{joined.pop()} {word}" if is_mask else word)
    return joined


def sound(combine: Callable[[str, str], Item], address: str, extent: str) -> AddressRange | None:
    """The range, if the two read so with no fault and no host bits."""
    with suppress(AddressError):
        item, had_host_bits = combine(address, extent)
        return None if had_host_bits else item
    return None


def is_network(address: str, length: str) -> bool:
    item = bare_address(address) and sound(with_length, address, length)
    return bool(item and item.first < item.last)


def integer_range(*ends: str) -> str:
    """As a range of addresses. Empty for numbers too small to be some, such as ports."""
    match = re.fullmatch(rf"([0-9]{{1,39}}) ?[{DASHES}] ?([0-9]{{1,39}})", "-".join(ends))
    numbers = list(map(int, match.groups())) if match else [0]
    family = Family.IPV4 if max(numbers) <= _ALL_ONES else Family.IPV6
    return "-".join(map(family.format, numbers)) if 2**24 - 1 <= max(numbers) < 2**128 else ""


def with_mask(written: str, mask: str, is_slashed: bool = False) -> Item:
    """Reads a netmask (255.255.255.0) or a wildcard mask (0.0.0.255)."""
    (family, address), (_, bits) = parse_address(written.strip()), parse_address(mask.strip())
    lengths = {32 - low.bit_length() for low in (bits, bits ^ _ALL_ONES) if not low & low + 1}
    if len(lengths) == 2:  # all zeros or all ones: everything in one notation, a host in the other
        if is_slashed and (bits or not address):
            lengths = {bits.bit_count()}
        elif address and not is_slashed:
            lengths = {32}
        else:
            message = f"the mask {quoted(mask)} can mean one address or all of them"
            raise AddressError(message, "write /32 or /0")
    if not lengths:
        hint = "write a prefix, as in 192.0.2.0/24, or a range, as in 192.0.2.5-192.0.2.9"
        raise AddressError(f"{quoted(mask)} is neither a netmask nor a wildcard mask", hint)
    prefix = Prefix.around(family, address, lengths.pop())
    return prefix.range, prefix.address != address


def with_length(written: str, length: str) -> Item:
    """A cell that has its own length or range needs no other."""
    if not length or not bare_address(written):
        return parse_item(written)
    if _DOTTED.fullmatch(length) and _DOTTED.fullmatch(written):
        return with_mask(written, length)
    return parse_item(f"{written.strip()}/{length.strip().removeprefix('/')}")


def with_end(start: str, end: str) -> Item:
    return parse_item(f"{start.strip()}-{end.strip()}" if end.strip() else start)


def with_count(start: str, count: str) -> Item:
    family, first = parse_address(start.strip()[:_LONGEST])
    number = int(count) if re.fullmatch(r"\s*[0-9]{1,39}\s*", count, re.ASCII) else 0
    if not 0 < number <= 2**family.bits - first:
        message = f"{quoted(count)} is not a number of addresses that can follow {quoted(start)}"
        raise AddressError(message, f"write a count from 1 that stays within IPv{family}")
    return AddressRange(family, first, first + number - 1), False
