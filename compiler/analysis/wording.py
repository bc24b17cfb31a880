"""What the warnings share."""

from collections.abc import Iterable

from xdpp.compiler.analysis.examples import Example
from xdpp.compiler.diagnostics import Code, Diagnostic, Label, Span
from xdpp.compiler.model.printer import format_packet


def warning(
    code: Code,
    message: str,
    span: Span,
    hint: str,
    example: Example | None = None,
    labels: Iterable[Label] = (),
) -> Diagnostic:
    hint += f"; if it is meant, add `# xdpp: allow {code.slug}`"
    packet, state = (format_packet(example.packet), example.state) if example else (None, ())
    return Diagnostic(code, message, span, hint, tuple(labels), packet, state)


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
