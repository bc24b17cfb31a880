"""What the warnings share."""

from collections.abc import Iterable

from xdpp.common.diagnostics import Code, Diagnostic, Label, Span
from xdpp.compiler.symbolic.witness import Witness
from xdpp.model.printer import format_packet


def warning(
    code: Code,
    message: str,
    span: Span,
    hint: str,
    witness: Witness | None = None,
    labels: Iterable[Label] = (),
) -> Diagnostic:
    hint += f"; if it is meant, add `# xdpp: allow {code.slug}`"
    packet, state = (format_packet(witness.packet), witness.state) if witness else (None, ())
    return Diagnostic(code, message, span, hint, tuple(labels), packet, state)


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
