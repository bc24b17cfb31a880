"""Says in plain words why the parser stopped."""

from dataclasses import replace

from xdpp.common.diagnostics import Code, PolicyError, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.syntax_hints import syntax_hint

_PACKET_FORM = "a packet reads like `tcp 198.51.100.7:4000 > 203.0.113.1:443 syn`"
_FORMS = {
    "rule": "a rule reads `rule NAME: ACTION [if CONDITION] [over|under METER] [log]`",
    "set": 'a set reads `set NAME = { ITEM, ... }` or `set NAME = file "PATH"`',
    "dynamic": "write `dynamic set NAME [size N]`",
    "let": "write `let NAME = CONDITION`",
    "include": 'write `include "FILE"`',
    "default": "write `default pass` or `default drop`",
    "notrack": "write `notrack if CONDITION`",
    "assert": 'write `assert "TEXT": pass|drop|forward [if CONDITION]`',
    "test": 'write `test "TITLE" { udp 198.51.100.7:4000 > 203.0.113.1:53 => pass }`',
}
STATEMENT_WORDS = frozenset(_FORMS)
_FORMS["track"] = "write `track replies N`"  # no such word, since a meter's line may start with it

_CLAUSE_WORDS = (
    *("if", "and", "or", "not", "in", "has", "over", "under", "burst", "per", "track", "log"),
    *("except", "field", "where", "min", "lenient", "size", "mask", "sample", "hold", "always"),
    *("first", "later"),
)

# The first phrase whose tokens would all have done names what was expected.
_ACTION_FORMS = {
    "synproxy": "it reads `synproxy [mss N] [wscale N] [if CONDITION]`",
    "steer": "it reads `steer cpus { 1-3 } [by flow|src|turn] [queue N] [if CONDITION]`",
    "redirect": 'it reads `redirect "eth1" [if CONDITION]`',
    "balance": "it reads `balance SET [via ipip | via vxlan ID [port N]] [if CONDITION]`",
}
_PHRASES = [
    ({"'('", "DOTTED_NAME"}, "a condition"),
    ({"'('", "'{'"}, "a set"),
    ({"'{'", "IPV4"}, "a set, an address or a number"),
    ({"'}'", "IPV4"}, "an item or `}`"),
    ({"NUMBER", "IPV4"}, "a value"),
    ({"IPV4"}, "an address"),
    ({"NAME", "'rule'"}, "a name"),
    ({"NAME", "NUMBER"}, "a protocol"),
    ({"'count'", "'ban'"}, "an action (such as `pass`, `drop`, `count` or `ban`)"),
    ({"QUANTITY"}, "an amount"),
]
_TOKEN_NAMES = {
    "NUMBER": "a number",
    "STRING": "text in double quotes",
    "IPV6": "an IPv6 address",
    "NAME": "a name",
    "EOF": "the end",
}


def explain_syntax_error(
    words: list[Word], position: int, expected: set[str], source: Source, is_packet: bool
) -> PolicyError:
    """`words` is one statement, and the parser could not take the one at `position`."""
    opening = words[0].keyword if words else ""
    form = _PACKET_FORM if is_packet else _FORMS.get(opening)
    if form is None:
        hint = "a statement starts with one of: " + ", ".join(_FORMS)
        hint = syntax_hint(words, 0) or did_you_mean(opening, _FORMS, hint)
        return error(
            Code.SYNTAX, f"expected a statement, found {_quote(words[0])}", words[0].span, hint
        )

    if opening == "rule" and position > 3:
        clause = (word.keyword for word in words[4:position])
        is_in_action = not any(keyword in ("if", "over", "under") for keyword in clause)
        form = _ACTION_FORMS.get(words[3].keyword, form) if is_in_action else form
    hint = syntax_hint(words, position) or form
    if position >= len(words):
        last = words[-1].span if words else source.span(1, 1, 0)
        end = replace(last, column=last.column + last.width, width=1)
        after = f" after {_quote(words[-1])}" if words else ""
        return error(Code.SYNTAX, f"expected {_describe(expected)}{after}", end, hint)

    found = words[position]
    if found.is_string and not _is_closed(found.text):
        hint = 'end it with `"` on the same line; inside it, a backslash is `\\\\`'
        return error(Code.BAD_STRING, "this string is never closed", found.span, hint)
    if found.is_name and hint is form:
        keywords = [token.strip("'") for token in sorted(expected) if token.startswith("'")]
        if "EOF" in expected:
            keywords = [*_CLAUSE_WORDS, *_FORMS]
        hint = did_you_mean(found.text, (each for each in keywords if each != found.keyword), form)
    if "EOF" in expected:
        return error(Code.SYNTAX, f"unexpected {_quote(found)}", found.span, hint)
    message = f"expected {_describe(expected)}, found {_quote(found)}"
    return error(Code.SYNTAX, message, found.span, hint)


def _is_closed(string: str) -> bool:
    return string[1:].replace("\\\\", "").replace('\\"', "").endswith('"')


def _quote(word: Word) -> str:
    return f"`{word.text}`" if len(word.text) <= 40 else f"`{word.text[:37]}...`"


def _describe(expected: set[str]) -> str:
    for tokens, phrase in _PHRASES:
        if tokens <= expected:
            return phrase
    *others, last = sorted(_TOKEN_NAMES.get(each, each.replace("'", "`")) for each in expected)
    return f"{', '.join(others)} or {last}" if others else last
