"""What hovering over a word shows."""

import asyncio
import re

from xdpp.common.wording import printable
from xdpp.compiler.front.parser import split_statements
from xdpp.lsp.analysis import Fidelities, Findings
from xdpp.lsp.checks import Checks
from xdpp.lsp.meanings import meaning_of, value_names
from xdpp.lsp.mentions import Mention
from xdpp.lsp.sections import Kind, Symbol
from xdpp.lsp.units import Declared, Unit
from xdpp.model.policy import DEFAULT, LINK

_MOST_LINES, _LONGEST_LINE = 8, 160
_NOT_YET, _AN_ERROR = "still being worked out", "unknown, because of an error"
_MARKUP = re.compile(r"[\\`*_\[\]<>&~$|]|^[#+=-]|(?<=:)/|(?<=www)\.|@")
_BUILT_IN = {
    DEFAULT: "`default` decides each packet that no rule does.",
    LINK: "The built-in rule `link` passes IPv6 neighbour discovery, ahead of your rules.",
}


def of_word(mention: Mention) -> str | None:
    """For one of the language's own."""
    word, field = mention.word.keyword, mention.value_of
    if field and (value := value_names(field).get(word)) is not None:
        number = f"{value:#04x}" if field == "tcp.flags" else value
        return f"`{word}` is {number} in `{field}`."
    meaning = meaning_of(word)
    return meaning and f"`{word}`\n\n{meaning}"


async def of_symbol(symbol: Symbol, unit: Unit, checks: Checks) -> str:
    declared = unit.declared.get(symbol)
    paragraphs = [_quoted(declared) if declared else _BUILT_IN[symbol.name]]
    if symbol.kind is Kind.LET:
        return paragraphs[0]
    if symbol.kind is Kind.SET:
        found = await checks.findings(unit)
        paragraphs += _size(symbol.name, found)
    else:
        found, fidelities = await asyncio.gather(checks.findings(unit), checks.fidelities(unit))
        paragraphs += _fidelity(symbol.name, fidelities)
    if found and not found.is_sound:
        paragraphs.append("The policy has errors, and mending them may change this.")
    return "\n\n".join(paragraphs)


def _size(name: str, found: Findings | None) -> list[str]:
    if not found or name not in found.sets:
        return [f"Its size is {_AN_ERROR if found else _NOT_YET}."]
    return list(map(_escaped, found.sets[name]))


def _fidelity(name: str, rules: Fidelities | None) -> list[str]:
    if rules is None or name not in rules:
        why = _NOT_YET if rules is None else _AN_ERROR
        return [f"Its fidelity in the iptables fallback is {why}."]
    differences = "\n".join(f"- {each}" for each in rules[name].differences)
    return [f"In the iptables fallback: **{rules[name].fidelity}**", *filter(None, [differences])]


def _quoted(declared: Declared) -> str:
    """The lines of its statement, as code."""
    tokens = next(split_statements(declared.section.tokens))
    start, stop = tokens[0].start, tokens[-1].start + len(tokens[-1].text)
    lines = declared.document.source.text[start:stop].split("\n")
    shown = [e[:_LONGEST_LINE] + " ..." * (len(e) > _LONGEST_LINE) for e in lines[:_MOST_LINES]]
    shown += ["  ..."] * (len(lines) > _MOST_LINES)
    text = "\n".join(printable(line.expandtabs(4)) for line in shown)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}xdpp\n{text}\n{fence}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
