"""What the warnings share."""

from collections.abc import Iterable, Iterator

from xdpp.common.diagnostics import Code, Diagnostic, Label, Span
from xdpp.compiler.symbolic.witness import Witness
from xdpp.model.conditions import Condition, In, InDynamic, Not, children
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


def signed_tests(condition: Condition, is_plain: bool = True) -> Iterator[tuple[Condition, bool]]:
    """Each test, and whether it stands under an even number of `not`s."""
    if not children(condition):
        yield condition, is_plain
    for child in children(condition):
        yield from signed_tests(child, is_plain != isinstance(condition, Not))


def is_about_source(test: Condition) -> bool:
    if isinstance(test, In):
        return test.field.attribute == "src"
    return isinstance(test, InDynamic) and test.address == "src"
