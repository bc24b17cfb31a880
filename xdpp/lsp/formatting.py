"""`xdpp fmt`, as an edit."""

from lsprotocol import types

from xdpp.common.diagnostics import PolicyError
from xdpp.compiler.formatter.layout import format_policy
from xdpp.lsp.documents import Document


def edits(document: Document) -> list[types.TextEdit]:
    """None for text that does not parse; its diagnostics say why."""
    if not document.is_utf_8:
        return []
    try:
        text = format_policy(document.source)
    except PolicyError:
        return []
    return [types.TextEdit(document.whole, text)] if text != document.text else []
