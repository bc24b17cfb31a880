"""Diagnostics as the workflow commands that GitHub Actions shows beside the lines of a change."""

import os

from xdpp.common.diagnostics import Diagnostic
from xdpp.common.wording import printable


def annotation(found: Diagnostic) -> str:
    span = found.span
    properties = {"file": os.path.normpath(span.path)}
    if span.line:
        last = span.column + max(span.width, 1) - 1
        properties |= {"line": str(span.line), "col": str(span.column), "endColumn": str(last)}
    properties["title"] = f"xdpp {found.code.value}"
    lines = [found.message, *(f"{each.span}: {each.text}" for each in found.labels), *found.notes]
    listed = ",".join(
        f"{name}={_escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    level = "notice" if found.severity == "note" else found.severity
    return f"::{level} {listed}::{'%0A'.join(map(_escape, lines))}"


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")
