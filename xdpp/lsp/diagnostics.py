"""Puts the compiler's diagnostics where an editor will show them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsprotocol import types

from xdpp.common.diagnostics import Diagnostic, Label, Span
from xdpp.common.wording import plural, printable
from xdpp.lsp.documents import Document
from xdpp.lsp.units import Unit
from xdpp.lsp.workspace import Workspace
from xdpp.model.policy import BUILT_IN

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}

ByUri = dict[str, list[types.Diagnostic]]


def by_uri(found: Sequence[Diagnostic], unit: Unit, workspace: Workspace) -> ByUri:
    """Every buffer of the unit has an entry, if only an empty one."""
    placed = [_in_policy(each, unit) for each in found]
    buffers = [unit.own(e) for e in workspace.buffers.values() if e.real_path in unit.real_paths]
    at_includes = [each for buffer in buffers for each in _at_includes(buffer, placed, workspace)]
    result: ByUri = {buffer.uri: [] for buffer in buffers}
    for each in (*placed, *at_includes):
        place = workspace.location(each.span)
        related = [
            types.DiagnosticRelatedInformation(
                workspace.location(label.span), printable(label.text)
            )
            for label in each.labels
            if label.span != BUILT_IN
        ]
        result.setdefault(place.uri, []).append(
            types.Diagnostic(
                range=place.range,
                message="\n".join(map(printable, (each.message, *each.notes))),
                severity=_SEVERITIES[each.severity],
                code=each.code.value,
                source="xdpp",
                related_information=related or None,
            )
        )
    return result


def _in_policy(found: Diagnostic, unit: Unit) -> Diagnostic:
    """A list is seldom open, so a fault in one is shown at the clause that reads it."""

    def is_policy(span: Span) -> bool:
        return os.path.realpath(span.path) in unit.real_paths

    if is_policy(found.span):
        return found
    whole = Span(unit.root.path)
    return _seen_from(next((e.span for e in found.labels if is_policy(e.span)), whole), found)


def _at_includes(
    document: Document, found: list[Diagnostic], workspace: Workspace
) -> Iterator[Diagnostic]:
    """The first error of each included file, again at its `include`."""
    for path, span in document.includes:
        included = workspace.document(path)
        inside = workspace.unit(included).real_paths - {document.real_path} if included else ()
        errors = [e for e in found if e.is_error and os.path.realpath(e.span.path) in inside]
        if errors:
            others = f" (and {plural(len(errors) - 1, 'more error')})" * (len(errors) > 1)
            yield _seen_from(span, errors[0], others)


def _seen_from(span: Span, found: Diagnostic, ending: str = "") -> Diagnostic:
    there = replace(found.span, path=os.path.relpath(found.span.path, os.path.dirname(span.path)))
    labels = (Label(found.span, found.message), *(e for e in found.labels if e.span != span))
    return replace(found, span=span, message=f"{there}: {found.message}{ending}", labels=labels)
