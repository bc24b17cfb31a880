"""The text of a policy file."""

import re
from functools import cached_property

from xdpp.common import limits
from xdpp.common.diagnostics import Code, PolicyError, Span, error
from xdpp.common.files import Files, opened
from xdpp.common.text import decode


class Source:
    """The text of one policy file, with every line ending made a line feed."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def span(self, line: int, column: int, width: int) -> Span:
        return Span(self.path, line, column, width, self.lines[line - 1])

    def span_at(self, offset: int, width: int = 1) -> Span:
        line_start = self.text.rfind("\n", 0, offset) + 1
        return self.span(self.text.count("\n", 0, offset) + 1, offset - line_start + 1, width)


def read_source(files: Files, path: str, named_at: Span) -> Source:
    with opened(files, path, named_at) as stream:
        data = stream.read(limits.POLICY_BYTES + 1)
    if len(data) > limits.POLICY_BYTES:
        raise too_much_text(named_at)
    try:
        return Source(path, "".join(decode(data)))
    except UnicodeDecodeError as failure:
        before = data[: len(data) - len(failure.object) + failure.start]
        offset = len(Source(path, "".join(decode(before, errors="replace"))).text)
        place = Source(path, "".join(decode(data, errors="replace"))).span_at(offset)
        message = f"this is not {failure.encoding[:6].upper()}"
        raise error(Code.NOT_TEXT, message, place, "save the file as UTF-8") from None


def too_much_text(place: Span) -> PolicyError:
    return error(
        Code.LIMIT,
        f"the policy is over the limit of {limits.POLICY_BYTES // 10**6} MB",
        place,
        'keep long lists in their own files: `set NAME = file "PATH"`',
    )
