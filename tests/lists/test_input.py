"""Packing, encodings, limits, and what happens where blocks meet."""

import gzip
import json
import lzma
import re
from pathlib import Path

import pytest

from tests.lists.support import FORMATS, outcome, prefixes, read, refusal
from xdpp.common import limits
from xdpp.common.diagnostics import Code
from xdpp.lists import lines, text

PACKED = gzip.compress(b"192.0.2.1\n" * 100)
HOSTS = [f"10.0.{number // 100}.{number % 100 * 2}" for number in range(1000)]


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (PACKED[:-9], Code.UNREADABLE_FILE, "cut off"),
        (PACKED[:-8] + bytes(8), Code.UNREADABLE_FILE, "corrupt"),
        (PACKED + b"more", Code.UNREADABLE_FILE, "corrupt"),
        (gzip.compress(PACKED), Code.NOT_TEXT, "twice"),
        (lzma.compress(b"192.0.2.1"), Code.NOT_TEXT, "xz"),
        (b"PK\x03\x04", Code.NOT_TEXT, "spreadsheet"),
        (b"192.0.2.1\n\0\0\0\0", Code.NOT_TEXT, "zero bytes"),
        ("192.0.2.11".encode("utf-16")[:-1], Code.NOT_TEXT, "UTF-16"),
        (b"[" * 100, Code.LIMIT, "64"),
        (b"192.0.2.1 " + b"x" * 2_000_000, Code.LIMIT, "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_even_if_lenient(content, code, cause):
    found = refusal(content, lenient=True)
    assert found.code is code
    assert cause in found.message


def test_gzip_members_join():
    assert prefixes(PACKED + gzip.compress(b"192.0.2.3\n")) == "192.0.2.1 192.0.2.3"


def test_other_code_pages():
    assert prefixes("Адрес;Город\n192.0.2.1;Москва".encode("cp1251")) == "192.0.2.1"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit(monkeypatch, pack):
    monkeypatch.setattr(limits, "LIST_BYTES", 1_000_000)
    assert "limit of 1 MB" in refusal(pack(b"\n" * 1_000_001)).message


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("join", ["\n".join, ",".join, json.dumps])
def test_the_entry_limit(monkeypatch, pack, join):
    monkeypatch.setattr(limits, "LIST_ENTRIES", 999)
    assert read(pack(join(HOSTS[:999]).encode()))[0].entries == 999
    assert "limit of 999 entries" in refusal(pack(join(HOSTS).encode())).message


@pytest.mark.parametrize("size", [16, 17, 64])
def test_the_size_of_blocks_changes_nothing(monkeypatch, size):
    contents = [path.read_bytes() for path in FORMATS.iterdir()]
    contents.append(
        b'ip,note\r\n10.0.0.1,"a\r\n' + b"10.0.0.2,b\r\n" * 20 + b'"\r\n10.0.0.3,c\r\nx'
    )
    expected = [outcome(content, lenient=True) for content in contents]
    monkeypatch.setattr(text, "CHUNK_SIZE", size)
    assert [outcome(content, lenient=True) for content in contents] == expected


@pytest.mark.parametrize("gap", [",", ", ", " ", ";"])
@pytest.mark.parametrize("form", ["{0}", "{0} - {0}", "{0} 255.255.255.255"])
def test_one_huge_line_is_cut_between_entries(monkeypatch, gap, form):
    monkeypatch.setattr(text, "CHUNK_SIZE", 1001)
    monkeypatch.setattr(lines, "LONGEST_LINE", 2000)
    assert prefixes(gap.join(map(form.format, HOSTS[:400]))) == " ".join(HOSTS[:400])


@pytest.mark.parametrize("form", ["add element inet f s { %s }", "-I INPUT -s %s -j DROP"])
def test_one_huge_statement_is_cut_between_entries(monkeypatch, form):
    monkeypatch.setattr(text, "CHUNK_SIZE", 1001)
    monkeypatch.setattr(lines, "LONGEST_LINE", 2000)
    monkeypatch.setattr("xdpp.lists.shapes._SAMPLE_BYTES", 1500)
    assert prefixes(form % ", ".join(HOSTS)) == " ".join(HOSTS)


def test_entries_after_a_long_comment():
    assert refusal("# a note\n" * 100_000 + "192.0.2.1\nx").span.line == 100_002


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, as in Debian 12, such a group can lose the end of its match."""
    folders = [path for path in (Path(__file__).parents[2] / "xdpp").iterdir() if path.is_dir()]
    sources = [path for folder in folders for path in folder.rglob("*.py")]
    assert len(sources) > 50
    assert [path.name for path in sources if re.search(r"[^\\]\)[*+?]\+", path.read_text())] == []
