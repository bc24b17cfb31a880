import gzip

import pytest

from tests.lists.support import CLAUSE, FORMATS, prefixes, read, refusal
from tests.support.files import DATA
from xdpp.common.diagnostics import Code

EXPECTED = "192.0.2.8/29 198.51.100.0/24 203.0.113.77"
CLAUSES = {
    "two-columns.csv": {"field": "offender"},
    "by-key.json": {"field": "hooks"},
    "by-service.json": {"where": [("service", "==", "EDGE")]},
    "host-names.txt": {"lenient": True},
}
NAMES = sorted({path.name for path in FORMATS.iterdir()} - {"error-page.txt"})
REAL = DATA / "lists"


def sample(name):
    return (FORMATS / name).read_bytes()


@pytest.mark.parametrize("name", NAMES)
def test_every_sample(name):
    assert prefixes(sample(name), **CLAUSES.get(name, {})) == EXPECTED
    warnings = read(sample(name), **CLAUSES.get(name, {}))[1]
    assert [w.code for w in warnings] == [Code.SKIPPED_LINES] * (name == "host-names.txt")


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"plain.txt.gz", "utf-16.txt"}))
def test_every_sample_however_it_is_saved(name):
    text = sample(name).decode("cp1252" if name == "spreadsheet.csv" else "utf-8-sig")
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"):
        for ending in ("\n", "\r\n", "\r"):
            content = ending.join(text.splitlines()).encode(encoding)
            assert prefixes(content, **CLAUSES.get(name, {})) == EXPECTED, (encoding, ending)
        assert prefixes(gzip.compress(content), **CLAUSES.get(name, {})) == EXPECTED


def test_two_columns_are_both_named():
    found = refusal(sample("two-columns.csv"))
    assert found.message == "column 1 (reporter) and column 2 (offender) both hold addresses"
    assert prefixes(sample("two-columns.csv"), field=2) == EXPECTED


@pytest.mark.parametrize("name", ["by-key.json", "by-service.json"])
def test_json_gives_every_address_without_a_clause(name):
    assert "192.0.2.128/25" in prefixes(sample(name))


def test_a_host_name_is_blamed_in_the_list_and_in_the_policy():
    found = refusal(sample("host-names.txt"))
    assert (str(found.span), found.span.line_text) == ("feed:2:1", "time.example.org")
    assert [label.span for label in found.labels] == [CLAUSE]


@pytest.mark.parametrize("clause", [{}, {"lenient": True}, {"field": 3}])
def test_an_error_page_is_always_an_error(clause):
    assert refusal(sample("error-page.txt"), **clause).code is Code.EMPTY_LIST


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("plain.txt", "plain list"),
        ("quoted.csv", "CSV, column 2 (address)"),
        ("spreadsheet.csv", "semicolon-separated, column 2 (Netz), 1 title line skipped"),
        ("start-end-length.txt", "tab-separated, column 1 (Start), ending at column 2 (End)"),
        ("by-service.json", 'JSON, under ip_prefix, where "service" == "EDGE"'),
        ("registry.txt", "registry file"),
    ],
)
def test_the_shape_is_told(name, shape):
    assert read(sample(name), **CLAUSES.get(name, {}))[0].shape == shape


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("name", "where", "entries", "fewest"),
    [
        ("ipsum.txt", [], 120_430, 95_644),
        ("ipsum.txt", [(2, ">=", 3)], 14_217, None),
        ("country_us_v4.cidr", [], 27_769, 27_769),
        ("country_us_v6.cidr", [], 10_009, 10_009),
        ("country_cn_v4.cidr", [], 5_493, 5_493),
        ("country_cn_v6.cidr", [], 2_022, 2_022),
        ("ipverse_cn.json", [], 7_525, 7_525),
    ],
)
def test_real_lists(name, where, entries, fewest):
    found, warnings = read((REAL / name).read_bytes(), where=where)
    assert (found.entries, warnings) == (entries, ())
    assert (found.shape == "plain list") == name.endswith(".cidr")
    assert fewest in (None, sum(1 for _ in found.addresses.prefixes()))
