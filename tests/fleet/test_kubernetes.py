"""The manifests fit the schema, and the pod's command works with only what the pod is given."""

import os
import subprocess

import kubernetes_validate
import pytest
import yaml

from tests.fleet.support import FLEET, XDPP
from tests.support.network import CLIENTS4, HOST4

CONFIG_MAP = yaml.safe_load((FLEET / "configmap.yaml").read_text())
DAEMON_SET = yaml.safe_load((FLEET / "daemonset.yaml").read_text())
POD = DAEMON_SET["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]
CAPABILITIES = CONTAINER["securityContext"]["capabilities"]["add"]


def publish(volume, version, files):
    """As the kubelet updates a ConfigMap's volume."""
    (volume / version).mkdir(parents=True)
    for name, text in files.items():
        (volume / version / name).write_text(text)
        if not (volume / name).is_symlink():
            (volume / name).symlink_to(f"..data/{name}")
    (volume / "..next").symlink_to(version)
    (volume / "..next").rename(volume / "..data")


@pytest.fixture
def start_pod(net, pins, tmp_path):
    """Runs the container's command, with folders of the test's for its volumes."""
    volumes = {name: tmp_path / name for name in ("policy", "state", "scratch")}
    volumes["bpf"] = pins.parent
    assert volumes.keys() == {volume["name"] for volume in POD["volumes"]}
    publish(volumes["policy"], "..v1", CONFIG_MAP["data"])
    volumes["scratch"].mkdir()

    def resolved(text):
        for mount in CONTAINER["volumeMounts"]:
            if text.startswith(mount["mountPath"]):
                return text.replace(mount["mountPath"], str(volumes[mount["name"]]), 1)
        return text.replace("$(NODE_IP)", HOST4)

    def start(capabilities):
        given = {each["name"]: resolved(each.get("value", HOST4)) for each in CONTAINER["env"]}
        assert all(given[name] == os.environ[name] for name in ("XDPP_PIN_DIR", "XDPP_STATE_DIR"))
        bounds = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)])
        return net.host.start(
            *("setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set={bounds}"),
            *(XDPP, *map(resolved, CONTAINER["args"])),
            env=os.environ | given | {"TMPDIR": resolved("/tmp")},
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


def wait_for_a_policy(pod):
    assert any("node is on" in line for line in pod.stdout)


def fetch(net, path, port):
    (number,) = (each["containerPort"] for each in CONTAINER["ports"] if each["name"] == port)
    url = f"http://{HOST4}:{number}{path}"
    return net.client.run("curl", "--silent", "--fail", "--noproxy", "*", url).stdout


@pytest.mark.parametrize("manifest", [CONFIG_MAP, DAEMON_SET], ids=lambda each: each["kind"])
def test_the_manifests_fit_the_schema(manifest):
    assert kubernetes_validate.validate(manifest, "1.34", strict=True) == "1.34"


def test_the_policy_passes_a_strict_check(tmp_path):
    publish(tmp_path, "..v1", CONFIG_MAP["data"])
    subprocess.run([XDPP, "check", "--strict", tmp_path / "node.xdpp"], check=True)


@pytest.mark.kernel
def test_the_pod_filters_answers_probes_and_follows_its_config_map(net, start_pod, tmp_path):
    pod = start_pod(CAPABILITIES)
    wait_for_a_policy(pod)
    assert net.status().mode == "native"
    assert [net.passes(each) for each in CLIENTS4[:2]] == [False, True]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert fetch(net, **CONTAINER[probe]["httpGet"]) == "ok\n"
    assert 'rule="blocklist",verdict="drop"} 1.0' in fetch(net, "/metrics", "metrics")

    publish(tmp_path / "policy", "..v2", CONFIG_MAP["data"] | {"blocked.txt": CLIENTS4[1]})
    wait_for_a_policy(pod)
    assert [net.passes(each) for each in CLIENTS4[:2]] == [True, False]
    pod.terminate()
    assert (pod.wait(30), net.passes(CLIENTS4[1])) == (0, False)


@pytest.mark.kernel
@pytest.mark.parametrize("missing", CAPABILITIES)
def test_the_pod_needs_each_of_its_capabilities(net, start_pod, missing):
    pod = start_pod(set(CAPABILITIES) - {missing})
    assert (pod.wait(60), net.status()) == (2, None)
