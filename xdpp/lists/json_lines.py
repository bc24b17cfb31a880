"""Lets `lenient` skip the broken lines of JSON Lines, where each line stands alone."""

import json
from collections.abc import Iterator

from xdpp.lists.findings import Place, Unreadable
from xdpp.lists.lines import Line, is_comment_or_blank, read_blocks, whole_lines


def is_json_lines(chunks: Iterator[bytes]) -> bool:
    """Whether the first line is a whole object, and others follow."""
    block = next(read_blocks([next(chunks, b"")]))
    texts = [text for _, text in block.lines() if not is_comment_or_blank(text)]
    return len(texts) > 1 and not _is_broken(texts[0])


def broken_lines(chunks: Iterator[bytes]) -> Iterator[Unreadable]:
    for line in _lines(chunks):
        if _is_broken(line[1]):
            yield Unreadable("the line is not valid JSON", "write one object a line", Place(*line))


def without_broken_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    for _, text in _lines(chunks):
        yield b"\n" if _is_broken(text) else f"{text}\n".encode()


def _lines(chunks: Iterator[bytes]) -> Iterator[Line]:
    return whole_lines(read_blocks(chunks))


def _is_broken(text: str) -> bool:
    try:
        return not (is_comment_or_blank(text) or isinstance(json.loads(text), dict | list))
    except (ValueError, RecursionError):
        return True
