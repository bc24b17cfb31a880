import pytest

from bench.lsp_client import serving
from tests.support.editor import Editor


@pytest.fixture(scope="session")
def client():
    with serving() as started:
        yield started


@pytest.fixture
def editor(client, tmp_path):
    folder = tmp_path / "a b%20é😀"
    folder.mkdir()
    yield Editor(client, folder)
    for uri in list(client.versions):
        client.close(uri)
