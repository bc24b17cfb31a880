import json
import subprocess
import sys
from random import Random

import pytest

import xdpp
from bench.farm import CLIENTS, SERVICE, Farm
from tests.support.network import endpoint


def uploads_in(folder):
    return [each.read_bytes() for each in folder.glob("nginx*/upload")]


class OperatedFarm(Farm):
    def apply(self, rules, **options):
        with self.balancer.namespace.entered():
            return xdpp.apply(self.write(rules), "eth0", **options)

    def status(self):
        with self.balancer.namespace.entered():
            return xdpp.status("eth0")

    def backends_seen(self):
        return {b.address: b for pool in self.status().forwarding.pools for b in pool.backends}

    def xdpp(self, *arguments):
        command = [sys.executable, "-m", "xdpp", *arguments, "--dev", "eth0"]
        with self.balancer.namespace.entered():
            result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode < 2, result.stderr
        assert "Traceback" not in result.stderr
        return result.stdout

    def problems(self):
        findings = json.loads(self.xdpp("doctor", "--format", "json"))["findings"]
        return [each["message"] for each in findings if each["level"] != "ok"]

    def upload(self, family, size=1_000_000, uploads=uploads_in):
        """Whether a backend got all of it."""
        (self.folder / "sent").write_bytes(content := Random(family).randbytes(size))
        command = ["curl", "--silent", "--globoff", "--noproxy", "*", "--max-time", "20"]
        command += ["--interface", CLIENTS[family][0], "-T", self.folder / "sent"]
        with self.client.namespace.entered():
            address = f"http://{endpoint(SERVICE[family], 80)}/upload"
            subprocess.run([*command, address], capture_output=True)
        return content in uploads(self.folder)

    def curl(self, family, count=1, *, client=0, path="", seconds=10):
        """The words of each answer. Each request has a connection of its own."""
        command = ["curl", "--silent", "--globoff", "--noproxy", "*", "-H", "Connection: close"]
        command += ["--interface", CLIENTS[family][client], "--max-time", str(seconds)]
        command += [f"http://{endpoint(SERVICE[family], 80)}/{path}"] * count
        with self.client.namespace.entered():
            answers = subprocess.run(command, capture_output=True, text=True).stdout
        return [line.split() for line in answers.splitlines()]


@pytest.fixture
def farm(pins, tmp_path):
    with OperatedFarm(tmp_path) as made:
        yield made


@pytest.fixture
def routed(pins, tmp_path):
    with OperatedFarm(tmp_path, is_routed=True) as made:
        made.serve(0), made.serve(1)
        yield made
