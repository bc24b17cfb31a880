"""A MaxMind database of the size and form of GeoLite2 Country."""

import random
from pathlib import Path

from mmdb_writer import MMDBWriter, SearchTreeLeaf, SearchTreeNode

_LANGUAGES = ("de", "en", "es", "fr", "ja", "pt-BR", "ru", "zh-CN")
_DEPTH = 20


def write_countries(path: Path) -> None:
    """Every IPv4 /20, in one of 260 countries. Inserting them one by one would take minutes."""
    codes = [first + second for first in "ACEGIKMNSU" for second in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    leaves, chance = [SearchTreeLeaf(_record(code)) for code in codes], random.Random(0)

    def tree(depth: int) -> SearchTreeNode | SearchTreeLeaf:
        if depth == _DEPTH:
            return chance.choice(leaves)
        return SearchTreeNode(tree(depth + 1), tree(depth + 1))

    writer = MMDBWriter()
    writer.tree = SearchTreeNode(tree(1), tree(1))
    writer.to_db_file(str(path))


def _record(code: str) -> dict[str, object]:
    names = {language: f"{code} in {language}" for language in _LANGUAGES}
    country = {"geoname_id": 2186224, "iso_code": code, "names": names}
    continent = {"code": "OC", "geoname_id": 6255151, "names": names}
    return {"continent": continent, "country": country, "registered_country": country}
