import pytest

from tests.drivers.machine import Guest


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    with Guest(tmp_path_factory.mktemp("guest")) as made:
        made.boot()
        yield made


@pytest.fixture
def guest(booted):
    booted.reset()
    return booted
