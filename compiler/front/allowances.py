"""`# xdpp: allow NAME`, which silences a warning in the statement that it is in, or above."""

import re
from collections import defaultdict

from xdpp.common.diagnostics import Code, Diagnostic, Reporter
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.syntax_errors import STATEMENT_WORDS

_CODE_THEN_COMMENT = re.compile(r'((?>(?:[^"#]++|"(?:[^"\\]|\\.)*")*))#(.*)')
_DIRECTIVE = re.compile(r"\bxdpp:\s*allow\s+([\w-]+(?:\s*,\s*[\w-]+)*)", re.IGNORECASE)
_WARNINGS = {
    name: code
    for code in Code
    if not code.value.startswith("E")
    for name in (code.slug, code.value.lower())
}


class Allowances:
    def __init__(self) -> None:
        self._by_file: dict[str, dict[int, set[Code]]] = {}

    def read(self, source: Source, reporter: Reporter) -> None:
        by_line = self._by_file[source.path] = defaultdict(set)
        if not _DIRECTIVE.search(source.text):
            return
        waiting: set[Code] = set()
        statement: set[Code] = set()  # one set for all its lines, so that `fmt` may wrap it
        for number, line in enumerate(source.text.split("\n"), start=1):
            parts = _CODE_THEN_COMMENT.match(line)
            if parts and (directive := _DIRECTIVE.search(line, parts.start(2))):
                for name in re.findall(r"[\w-]+", directive[1]):
                    if name.lower() in _WARNINGS:
                        waiting.add(_WARNINGS[name.lower()])
                        continue
                    span = source.span(number, line.index(name, directive.start(1)) + 1, len(name))
                    hint = did_you_mean(name, _WARNINGS, "copy the name from the warning's hint")
                    reporter.warn(Code.UNKNOWN_WARNING, f"no warning is named `{name}`", span, hint)
            if words := (parts[1] if parts else line).split():
                statement = set() if words[0].lower() in STATEMENT_WORDS else statement
                statement |= waiting
                by_line[number], waiting = statement, set()
            by_line[0] |= waiting | by_line[number]  # for a warning about the whole file

    def silence(self, found: Diagnostic) -> bool:
        """A warning about a list is silenced where the policy names that list."""
        is_in_policy = found.span.path in self._by_file
        places = [found.span] if is_in_policy else [label.span for label in found.labels]
        return any(
            found.code in self._by_file.get(place.path, {}).get(place.line, ()) for place in places
        )
