"""Reads the entries in another tool's statements, by the words around them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from xdpp.common.diagnostics import Code
from xdpp.lists import items
from xdpp.lists.filters import combine, holds
from xdpp.lists.findings import Entry, Finding, Place, Refusal, Unreadable, ambiguous, quoted
from xdpp.lists.lines import Block
from xdpp.lists.request import Key, ListRequest
from xdpp.lists.statements import BLOCK, COMMAND, Statement, parse
from xdpp.lists.traits import APART, SENSE_WORDS, SENSES, SETS, Agreement, Trait, sense_of
from xdpp.model.prefix import AddressError

# These patterns see a statement with one space between words, and `\0` for each address.
_ACTION = re.compile(
    rf"(?i)(?<![^\s:])(?:-j (\S+)|(require not|require|blackhole|discard|unreachable|prohibit|null0"
    rf"|{'|'.join(SENSE_WORDS.values())}):?(?!\S))"
)
_SET = re.compile(
    r"(?:.* )?(?:set|map|acl|term|(?:prefix-|access-)?list|--ipset|Name:|table(?= <)) <?([^\s>\0]+)"
    r"|(?:add|-A) (\S+) \0"
)
_ASIDE = re.compile(r"(?:via|gw|gateway|next-?hop|--to\S*|comment|id|neighbor|proxy|listen) $")
_DESTINATION = re.compile(r"(?<!\S)(?:-d|-*(?:dst|dest)\S*|daddr|to|any)(?: (?:host|address|!))* $")
# A next hop or a destination follows the first address of these, with no word to say so.
_POSITIONAL = re.compile(r"(?i)\broute |(?:permit|deny|accept|drop|reject) (?:ip|tcp|udp|icmp|all)")
_EXCEPTION = re.compile(r"(?i)(!|\bnot|except)(?: -s| --s\S+| from)? \0| (nomatch)|\0 (except)")
_REMOVAL = re.compile(r"(?:no|undo) |(?:.* )?(?:del|delete|remove|-D|--remove\S*) .*\0")
_DISABLED = re.compile(r"disabled (?:yes|true)|inactive:")
_LISTING = re.compile(r"from|ip|address|-s|\S*:")  # what follows is meant as an address
_DOTTED = re.compile(r"[\w*-]*\.[\w.*/-]+")
_NO_ADDRESS = re.compile(r"(?i)(?:all|any|default|ranges)\b|[<@${]")
_FRAME = re.compile(
    r"[:*<]|(?i:commit|exit|end|quit|edit|next|echo|service|if|fi|done)\b|\w+[-_A-Z][a-z]\w* |\w+ @"
)
_IPSET = re.compile(r"^(?:sudo )?ipset (?:(?:-!|-exist|-q) )*")
_NETMASK = re.compile(r"(?:(?:create|-N) (\S+)|Name: (\S+) Header:) .*netmask ([0-9]+)")


class Script:
    shape = "statements"

    def __init__(self, blocks: Iterator[Block], request: ListRequest, first: Statement | None):
        self._blocks, self._request, self._agreement = blocks, request, Agreement(request)
        self._example, self._has_begun = first, False  # the latest statement with an entry
        self._netmasks: dict[str, str] = {}  # such a set keeps networks, but shows no lengths

    def findings(self) -> Iterator[Finding]:
        blocks = (block.whole(may_go_on=True) for block in self._blocks)
        for statement in parse((n, t + "\\" * b.is_cut) for b in blocks for n, t in b.lines()):
            if slots := _slots(statement):
                self._example, self._has_begun = statement, True
                try:
                    yield from self._read(statement, slots)
                except Unreadable as fault:
                    yield fault
            elif found := _NETMASK.search(" ".join((*statement.lead, *statement.words))):
                self._netmasks[found[1] or found[2]] = found[3]
            elif statement.words[-2:-1] == ["action:"] and (sense := sense_of(statement.words[-1])):
                self._agreement.check([Trait(SENSES, sense, sense, "")], statement.place(-1))
            elif statement.words and self._is_stray(statement):
                message = f"{quoted(' '.join(statement.words))} has no address"
                yield Unreadable(message, items.ITEM_HINT, statement.place(-1))

    def _read(self, statement: Statement, slots: list[int]) -> Iterator[Finding]:
        (lead, words, _, parent), place = statement, statement.place(slots[0])
        shape = dict(enumerate(words)) | dict.fromkeys(slots, "\0")
        own = _IPSET.sub("", full := " ".join(shape.values()))
        start = full.count(" ") - own.count(" ")  # words are numbered from ipset's own command
        if _DISABLED.search(text := " ".join((*lead, own))):
            return
        _refuse_other_statements(text, place)
        runs, traits = _understand(" ".join(lead), own, tuple(parent.words[-32:] if parent else ()))
        picked = [slots[n] for run in runs for n in run]
        if (field := self._request.field) not in (None, "entry"):
            picked = [n for n in slots if field in (n + 1 - start, words[n - 1].lstrip("-"))]
            if not picked and isinstance(field, int):
                message = f"this statement has its address in column {slots[0] + 1 - start}"
                raise Refusal(Code.BAD_LIST_CLAUSE, message, "remove `field`", place)
        elif len(runs) > 1:
            hint = 'pick one with `field`, by its number or the word before it, as in `field "src"`'
            raise ambiguous("this statement has addresses in two places", hint, place)
        for test in self._request.filters:
            cells = [place._replace(part=v) for v in _values(test.key, words[start:], lead, traits)]
            if not (cells and combine(test, (holds(test, cell) for cell in cells))):
                return
        for slot in picked:
            try:
                item = items.with_length(words[slot], self._netmasks.get(traits[1].word, ""))
            except AddressError as fault:
                yield Unreadable(fault, fault.hint, statement.place(slot))
            else:
                self._agreement.check(traits, statement.place(slot), item[0].family)
                yield Entry(*item, statement.place(slot))

    def _is_stray(self, statement: Statement) -> bool:
        """Whether a statement with no address is a broken entry, rather than the tool's framing."""
        words, example, text = statement.words, self._example, " ".join(statement.words)
        if _DOTTED.fullmatch(text) or any(items.mentions_address(w) for w in words if " " not in w):
            return True
        if not example or BLOCK in words:
            return False
        start = example.words[: _slots(example)[0]]
        opening, own = (re.sub(r"[0-9]+", "0", " ".join([*each, ""])) for each in (start, words))
        is_alike = own.startswith(opening) or opening.startswith(own.rstrip())
        if words[:1] == start[:1] and _DOTTED.fullmatch("".join(words[len(start) :][:1])):
            return True
        if is_alike and example.lead == statement.lead and (start or self._has_begun):
            return not _NO_ADDRESS.match(own[len(opening) :])
        is_framing = words[:1] == start[:1] or COMMAND.match(text) or _FRAME.match(text)
        return self._has_begun and not (is_framing or statement.lead or statement.parent)


def _refuse_other_statements(text: str, place: Place) -> None:
    if found := _EXCEPTION.search(text):
        message = f"`{''.join(found.groups(''))}` makes an exception here, and a list has none"
        raise ambiguous(message, "remove it, and write `except { ... }` after the clause", place)
    if _REMOVAL.match(text):
        raise Unreadable("this statement adds no entry to a set", "remove it", place)
    if "\0 . " in text or (re.match(r"(add|-A) \S+ \0", text) and f"{place.part}," in place.text):
        raise Unreadable("the entry is more than an address", "save addresses alone", place)


def _slots(statement: Statement) -> list[int]:
    """Which words are addresses, or stand where one should."""
    words, slots, before = statement.words, [], ""
    for index, word in enumerate(words):
        if items.resembles_item(word) or (_LISTING.fullmatch(before) and _DOTTED.fullmatch(word)):
            slots.append(index)
            if word[-1] == "." and words[0][-1] == ":":  # hosts.deny writes a network so
                words[index] += "*"
        else:
            before = word
    return slots


@lru_cache(maxsize=1024)
def _understand(lead: str, own: str, outer: tuple[str, ...]) -> tuple[list[range], list[Trait]]:
    """The runs of addresses that may be entries, counted among all of them, and their traits."""
    text = f"{lead} {own}".lstrip()
    sides: dict[str, list[range]] = {"source": [], "destination": []}
    count, is_positional = 0, _POSITIONAL.search(text)
    for run in re.finditer("\0(?: \0)*", text):
        before, size = text[max(0, run.start() - 60) : run.start()], run[0].count("\0")
        if not _ASIDE.search(before) and not (is_positional and count):
            side = "destination" if _DESTINATION.search(before) else "source"
            sides[side].append(range(count, count + (1 if is_positional else size)))
        count += size
    side = "source" if sides["source"] else "destination"
    name = found[1] or found[2] if (found := _SET.match(text)) else ""
    actions = ["".join(each) for each in _ACTION.findall(" ".join((lead, *outer, own)))]
    action = next((each for each in reversed(actions) if each != name), "")
    allows = sense_of(action) == "allow" or action.lower() in ("require", "return")
    name = name or ("" if action else lead.rpartition(" ")[2])
    label = name or ("" if action else own.partition(" ")[0])  # such as `allowed_ips`
    traits = [
        Trait(SENSES, "allow" if allows else action and "deny", action, "action"),
        # Rules that each have their own name are one list, as the chains of iptables are.
        Trait(SETS, "" if re.search("(prefix|access)-list |^acl ", own) else name, name, "set"),
        Trait("sources and destinations", side, side, "side"),
        Trait(SENSES, "allow" if APART.search(label) else "deny", label, "label"),
    ]
    if lead and (value := re.fullmatch(r"\0 (\S+)", own)):  # a block that maps addresses to values
        traits.append(Trait("several values", value[1], value[1], 2))
    return sides[side], traits


def _values(key: Key, words: list[str], lead: tuple[str, ...], traits: list[Trait]) -> list[str]:
    """A key is a word's number, a trait, or the word before its value."""
    if isinstance(key, int):
        return words[key - 1 : key]
    named = [value for trait in traits if trait.key == key for value in (trait.word, trait.meaning)]
    pairs = pairwise(["command", *words, *lead])
    return named or [value for word, value in pairs if word.lstrip("-") == key.lstrip("-")]
