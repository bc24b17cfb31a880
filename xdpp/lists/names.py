"""What a column's header or a JSON key says about its values."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from xdpp.common.diagnostics import Code
from xdpp.common.wording import did_you_mean
from xdpp.lists.findings import Refusal, ambiguous, quoted
from xdpp.lists.items import integer_range, resembles_item

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SENDER = re.compile("(?i)from|von")  # these name a connection's start as well as a range's
_FILLER = re.compile(r"ipv?|v|addr(?:ess)?(?:es)?|adresse|range|net(?:work)?|subnet|block|hosts?")
_TALLIES = "hits|reports?|score|attacks|level|ports?"
_ADDRESS_KIND = re.compile(
    r"(?i)(?:intel::|src|dst|source|destination)?[-_ ]?"
    r"(?:(?:ip(?:v?[46])?|cidr|range|net(?:work|block)?|subnet|addr(?:ess)?)[-_: ]?)+"
    r"(?:src|dst|port)?"
)
# As KIND=VALUE: what may look like an address, and is none.
_OTHER_KIND = re.compile(r"(?i)(ur[il]|version|text|comment|user.?agent)=|.*\.[a-z]{2,}$")


class Role(Enum):
    """By what is left of a name without its filler."""

    ADDRESS = ""
    START = "(?:start|starting|first|begin|from|low|min|von|anfang)(?:int|num|number|dec)?"
    END = "(?:end|ending|last|stop|to|high|max|bis|ende)(?:int|num|number|dec)?"
    LENGTH = "(?:prefix|cidr|mask|wildcard)(?:len|length|bits|mask|size)?|bits"
    COUNT = f"count|num(?:ber)?(?:of)?|total|{_TALLIES}"  # of addresses only beside a START
    SIZE = "len|length|size"  # may be a prefix length, a count or neither


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role | None:
    words = "".join(_WORDS.findall(name[:100])).lower()
    meaning = _FILLER.sub("", words.replace("netmask", "mask").replace("netzmaske", "mask"))
    return next((role for role in Role if words and re.fullmatch(role.value, meaning)), None)


def is_address_kind(kind: str) -> bool:
    return any(map(_ADDRESS_KIND.fullmatch, kind[:100].split("|")))


def typed_value(kind: str, value: str) -> str | None:
    """The address in a value of this kind, if it has one. `ip-dst|port` has two parts."""
    for part_kind, part in zip(kind.split("|"), value.split("|"), strict=False):
        if is_address_kind(part_kind):
            return integer_range(part) or part
    return value if resembles_item(value) and not _OTHER_KIND.match(f"{kind}={value}") else None


def find_name(name: str, names: Sequence[str]) -> int:
    """Letter case counts only where it tells two columns apart."""
    found = [index for index, other in enumerate(names) if other == name]
    found = found or [n for n, other in enumerate(names) if other.lower() == name.strip().lower()]
    if len(found) > 1:
        message = f"columns {found[0] + 1} and {found[1] + 1} are both named {quoted(name)}"
        raise ambiguous(message, "give the column's number instead")
    if not found:
        raise unknown_name("column", name, names)
    return found[0]


def unknown_name(kind: str, name: str, names: Sequence[str]) -> Refusal:
    known = [other[:100] for other in names if other]
    otherwise = "it has no header: give a column's number" if kind == "column" else "remove it"
    otherwise = f"write one of {', '.join(map(quoted, known[:12]))}" if known else otherwise
    hint = did_you_mean(name, known, otherwise)
    return Refusal(Code.BAD_LIST_CLAUSE, f"the list has no {kind} named {quoted(name)}", hint)


def counts_addresses(name: str) -> bool:
    """Beside the start of a range, a count is of addresses unless its name says otherwise."""
    return role_of(name) in (Role.COUNT, Role.SIZE) and not re.search(_TALLIES, name.lower())
