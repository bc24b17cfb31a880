"""Renames a set, a `let` or a rule in every known policy that shares it."""

import os
import re
from collections import Counter
from typing import NamedTuple

from lsprotocol import types

from xdpp.common.diagnostics import Code, Span
from xdpp.compiler.front.scope import is_reserved
from xdpp.lsp import analysis, references
from xdpp.lsp.documents import Document
from xdpp.lsp.files import EditorFiles
from xdpp.lsp.lists import KnownLists
from xdpp.lsp.mentions import mentions_in
from xdpp.lsp.sections import Kind, Symbol
from xdpp.lsp.units import Unit
from xdpp.model.policy import LINK


class Refusal(NamedTuple):
    reason: str


def rename(
    units: list[Unit], document: Document, old: Symbol, name: str
) -> types.WorkspaceEdit | Refusal:
    new = Symbol(old.kind, name)
    if new == old:
        return types.WorkspaceEdit(changes={})
    if reason := _fault_in_name(old, new):
        return Refusal(reason)
    touched, places = references.find(units, document, old)
    for unit in touched:
        if reason := _fault_in_unit(unit, places, old, new):
            return Refusal(reason)
    changes = {
        each.uri: [types.TextEdit(each.range_of(span), name) for span in spans]
        for each, spans in places.items()
    }
    return types.WorkspaceEdit(changes=changes)


def _fault_in_name(old: Symbol, new: Symbol) -> str | None:
    kind, name = new
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_-]*", name):
        return f"`{name}` is not a name: write a letter, then letters, digits, `_` or `-`"
    if is_reserved(kind, name):
        return f"a {kind} cannot be named `{name}`"
    if kind is Kind.RULE and LINK in (old.name, name):
        return f"a rule named `{LINK}` replaces the built-in one, so the policy would change"
    return None


def _fault_in_unit(
    unit: Unit, places: dict[Document, list[Span]], old: Symbol, new: Symbol
) -> str | None:
    if taken := unit.declared.get(new):
        return f"there is a {new.kind} `{new.name}` already, at {taken.name.span}"
    for document, section in unit.sections_with(old.name):
        if not section.parsed[1]:
            place = f"{document.path}:{section.tokens[0].line}"
            return f"a statement at or after {place} does not parse, and may use `{old.name}`"
    for document in unit.documents:
        for path, span in document.includes:
            if os.path.realpath(path) not in unit.real_paths:
                return f"the file included at {span} cannot be read, and may use `{old.name}`"
    spans = {document.real_path: each for document, each in places.items()}
    after = Unit([_renamed(e, spans.get(e.real_path, []), new.name) for e in unit.documents])
    meant = [new if each == old else each for each in _meanings(unit, old, new)]
    if meant != _meanings(after, old, new) or _errors(after) - _errors(unit):
        return f"with the name `{new.name}`, {unit.root.path} would mean something else"
    return None


def _renamed(document: Document, spans: list[Span], name: str) -> Document:
    lines = document.source.lines.copy()
    for span in reversed(spans):
        line, start = lines[span.line - 1], span.column - 1
        lines[span.line - 1] = line[:start] + name + line[start + span.width :]
    return document.edited("\n".join(lines))


def _meanings(unit: Unit, old: Symbol, new: Symbol) -> list[Symbol | None]:
    """What each word stands for, wherever either name is written."""
    sections = (section for _, section in unit.sections_with(old.name, new.name))
    return [unit.symbol_of(mention) for section in sections for mention in mentions_in(section)]


def _errors(unit: Unit) -> Counter[Code]:
    """No list bears on a name, so none is read."""
    files = EditorFiles({each.real_path: each.source.text for each in unit.documents})
    found = next(analysis.check(unit.root.path, KnownLists(files, {})))
    return Counter(each.code for each in found.diagnostics if each.is_error)
