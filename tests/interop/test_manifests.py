"""What can be checked of deploy/ without a container engine or a cluster."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from tts_service.cli import gateway, serve

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
MANIFESTS = [DEPLOY / "kubernetes" / name for name in KUSTOMIZATION["resources"]]
OBJECTS = [each for path in MANIFESTS for each in yaml.safe_load_all(path.read_text())]
COMMANDS = {"serve": serve.command, "gateway": gateway.command}


def named(kind, name):
    return next(o for o in OBJECTS if (o["kind"], o["metadata"]["name"]) == (kind, name))


def settings_of(arguments, variables):
    """Parses a container's command as `onset` would, and refuses variables that it ignores."""
    command = COMMANDS[arguments[0]]
    assert set(variables) <= {parameter.envvar for parameter in command.params}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        return command.make_context("onset", arguments[1:]).params


def get(server, path):
    with build_opener(ProxyHandler({})).open(server.http + path) as response:
        return response.read().decode()


@pytest.mark.parametrize("version", ["1.30", "1.37"])
def test_the_manifests_fit_the_schemas(version):
    validator = Path(sys.executable).with_name("kubernetes-validate")
    command = [validator, "--strict", "-k", version, *MANIFESTS]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count(" passed ") == len(OBJECTS)


@pytest.mark.parametrize("name", ["onset-speech", "onset-gateway"])
def test_a_deployment_fits_the_command_and_its_companions(name, server):
    pod = named("Deployment", name)["spec"]["template"]
    [container] = pod["spec"]["containers"]
    settings = settings_of(container["args"], {v["name"]: v["value"] for v in container["env"]})

    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {kind: settings[f"{kind}_port"] for kind in ports}
    for probe in (container[key] for key in container if key.endswith("Probe")):
        assert get(server, probe["httpGet"]["path"])

    labels = pod["metadata"]["labels"]
    service = named("Service", name)["spec"]
    assert service["selector"] == labels
    assert all(port["port"] == ports[port["name"]] for port in service["ports"])
    assert named("PodDisruptionBudget", name)["spec"]["selector"]["matchLabels"] == labels
    assert named("HorizontalPodAutoscaler", name)["spec"]["scaleTargetRef"]["name"] == name


def test_the_autoscaler_reads_metrics_that_a_replica_has(server):
    [rule] = yaml.safe_load((DEPLOY / "prometheus-adapter.yaml").read_text())["rules"]["custom"]
    [metric] = named("HorizontalPodAutoscaler", "onset-speech")["spec"]["metrics"]
    assert metric["pods"]["metric"]["name"] == rule["name"]["as"]
    wanted = set(re.findall(r"onset_\w+", rule["seriesQuery"] + rule["metricsQuery"]))
    offered = set(re.findall(r"(?m)^onset_\w+", get(server, "/metrics")))
    assert len(wanted) == 2
    assert wanted <= offered


@pytest.mark.parametrize("overlay", [None, "compose.cuda.yaml", "compose.replicas.yaml"])
def test_compose_accepts_each_layout(overlay):
    files = [f"--file={DEPLOY / name}" for name in ("compose.yaml", overlay) if name]
    config = subprocess.check_output(["docker-compose", *files, "config", "--format=json"])
    for service in json.loads(config)["services"].values():
        settings = settings_of(service.get("command") or ["serve"], service.get("environment", {}))
        for port in service.get("ports", []):
            assert port["host_ip"] == "127.0.0.1"
            assert port["target"] in (settings["http_port"], settings.get("grpc_port"))


def test_the_images_health_check_follows_readiness(server):
    check = json.loads(re.search(r"(?m)^ +CMD (.*)", (DEPLOY / "Dockerfile").read_text())[1])

    def status(address):
        variables = {"ONSET_HTTP_PORT": address.rpartition(":")[2]}
        return subprocess.run([sys.executable, *check[1:]], env=variables, capture_output=True)

    assert status(server.http).returncode == 0
    assert status(server.grpc).returncode == 1


def test_the_images_variables_are_the_commands_own():
    variables = re.findall(r"(ONSET_\w+)=", (DEPLOY / "Dockerfile").read_text())
    assert variables
    assert set(variables) <= {parameter.envvar for parameter in serve.command.params}


def test_the_build_context_is_enough_for_a_wheel(tmp_path):
    for name in re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."]
    subprocess.run(pip, cwd=tmp_path, check=True)
    assert list(tmp_path.glob("onset_tts-*.whl"))
