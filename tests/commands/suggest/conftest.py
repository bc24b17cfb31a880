import json
from itertools import count

import pytest
from click.testing import CliRunner

from bench.suggest.trials import calm, write
from xdpp.cli import cli


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    return write(tmp_path_factory.mktemp("baseline") / "calm.pcap", calm(6000, 50))


@pytest.fixture
def suggest(tmp_path):
    """Runs the command on some frames, and returns its JSON with the rules' `texts`."""
    numbers = count()

    def run(frames, *options):
        path = write(tmp_path / f"{next(numbers)}.pcap", frames)
        words = ["suggest", str(path), "--format", "json", *map(str, options)]
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        report = json.loads(result.stdout)
        return report | {"texts": [rule["text"] for rule in report["rules"]]}

    return run
