import gzip
import io
import tarfile

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from tests.lists.support import prefixes, read, refusal, request, stream
from xdpp.common.diagnostics import Code, Reporter
from xdpp.lists.reader import read_entries

NZ, AU = {"iso_code": "NZ", "names": {"en": "New Zealand"}}, {"iso_code": "AU"}
RECORDS = {
    "192.0.2.0/25": {"registered_country": AU, "country": NZ, "autonomous_system_number": 64496},
    "192.0.2.128/25": {"registered_country": NZ, "country": AU, "is_anycast": True},
    "198.51.100.0/24": {"registered_country": NZ, "subdivisions": [{"name": "a"}, {"name": "b"}]},
    "2001:db8::/32": {"country": NZ, "autonomous_system_number": 64497},
}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    writer = MMDBWriter(ip_version=6, ipv4_compatible=True)
    for network, record in RECORDS.items():
        writer.insert_network(IPSet([network]), record)
    path = tmp_path_factory.mktemp("database") / "country.mmdb"
    writer.to_db_file(str(path))
    return path.read_bytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ([], "192.0.2.0/24 198.51.100.0/24 2001:db8::/32"),
        ([("iso_code", "==", "NZ")], "192.0.2.0/25 198.51.100.0/24 2001:db8::/32"),
        ([("iso_code", "!=", "NZ")], "192.0.2.128/25"),
        ([("country.iso_code", "==", "NZ")], "192.0.2.0/25 2001:db8::/32"),
        ([("registered_country.iso_code", "==", "AU")], "192.0.2.0/25"),
        ([("autonomous_system_number", "==", 64497)], "2001:db8::/32"),
        ([("autonomous_system_number", "<", 64497), ("iso_code", "==", "NZ")], "192.0.2.0/25"),
        ([("is_anycast", "==", "true")], "192.0.2.128/25"),
        ([("name", "==", "b")], "198.51.100.0/24"),
    ],
)
def test_where_picks_networks(database, pack, where, expected):
    assert prefixes(pack(database), where=where) == expected


@pytest.mark.parametrize(
    ("clause", "code", "text"),
    [
        ({"where": [("isocode", "==", "NZ")]}, Code.BAD_LIST_CLAUSE, "did you mean `iso_code`"),
        ({"where": [("iso_code", "==", "nz")]}, Code.EMPTY_LIST, "letter case"),
        ({"where": [("iso_code", "==", 5)]}, Code.BAD_LIST_ENTRY, "with a number"),
        ({"field": "country"}, Code.BAD_LIST_CLAUSE, "remove `field`"),
    ],
)
def test_a_clause_that_does_not_fit(database, clause, code, text):
    found = refusal(database, **clause)
    assert found.code is code
    assert text in str(found)


def test_a_damaged_database_is_refused(database):
    assert "cut off" in refusal(database[: len(database) // 2]).hint
    assert "corrupt" in refusal(database[:-20]).message
    assert "corrupt" in refusal(database[:60] + b"\xff" * 60 + database[120:]).message


def test_an_archive_must_be_unpacked(database):
    member, packed = tarfile.TarInfo("country.mmdb"), io.BytesIO()
    member.size = len(database)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(database))
    assert "tar archive" in refusal(packed.getvalue()).message


def test_a_dynamic_set_can_read_one(database):
    assert read(database)[0].shape == "MaxMind database"
    assert len(read_entries(stream(database), request(), Reporter())) == len(RECORDS)
