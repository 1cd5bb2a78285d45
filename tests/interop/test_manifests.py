"""What can be checked of deploy/ without a container engine or a cluster."""

import json
import re
import shutil
import ssl
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest
import trustme
import yaml

from tests.interop.daemons import free_addresses
from tests.support.servers import running_gateway, running_server
from tts_service.cli import gateway, serve

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULES = yaml.safe_load((DEPLOY / "prometheus-adapter.yaml").read_text())["rules"]["custom"]
COMMANDS = {"serve": serve.command, "gateway": gateway.command}


@dataclass(frozen=True)
class Built:
    """What `kubectl apply -k` would send."""

    objects: list
    has_gpu: bool
    has_tls: bool

    def named(self, kind, name):
        return next(o for o in self.objects if (o["kind"], o["metadata"]["name"]) == (kind, name))


@pytest.fixture(scope="module", params=["kubernetes", "kubernetes-gpu", "kubernetes-gpu, with all"])
def built(request, tmp_path_factory):
    folder, _, with_all = request.param.partition(",")
    deploy = shutil.copytree(DEPLOY, tmp_path_factory.mktemp("built") / "deploy")
    if with_all:
        base = deploy / "kubernetes/kustomization.yaml"
        base.write_text(re.sub(r"# (?=- |components)", "", base.read_text()))
    objects = yaml.safe_load_all(subprocess.check_output(["kustomize", "build", deploy / folder]))
    return Built(list(objects), has_gpu="gpu" in folder, has_tls=bool(with_all))


@pytest.fixture(scope="module")
def secret(tmp_path_factory):
    """The files of the Secret onset-tls."""
    folder, authority = tmp_path_factory.mktemp("secret"), trustme.CA()
    issued = authority.issue_cert("onset-speech")
    authority.cert_pem.write_to_path(folder / "ca.crt")
    issued.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    issued.private_key_pem.write_to_path(folder / "tls.key")
    return folder


@pytest.fixture(scope="module")
def mutual_tls_server(secret):
    flags = "--tls-cert", secret / "tls.crt", "--tls-key", secret / "tls.key"
    with running_server(*flags, "--client-ca", secret / "ca.crt") as running:
        yield running


def settings_of(arguments, variables):
    """Parses a container's command as `onset` would, and refuses variables that it ignores."""
    command = COMMANDS[arguments[0]]
    assert set(variables) <= {parameter.envvar for parameter in command.params}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        return command.make_context("onset", arguments[1:]).params


def get(server, path, scheme="HTTP"):
    """As the kubelet does, with no client certificate and no check of the server's."""
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl._create_unverified_context()))
    with opener.open(f"{scheme.lower()}://{server.http.partition('://')[2]}{path}") as response:
        return response.read().decode()


def test_the_manifests_fit_the_schemas(built, tmp_path):
    own = [each for each in built.objects if each["kind"] != "PodMonitor"]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(own))
    validator = Path(sys.executable).with_name("kubernetes-validate")
    command = [validator, "--strict", "-k", "1.30", "-k", "1.37", tmp_path / "all.yaml"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count(" passed ") == 2 * len(own)


@pytest.mark.parametrize("name", ["onset-speech", "onset-gateway"])
def test_a_deployment_fits_the_command_and_its_companions(name, built, secret, request):
    pod = built.named("Deployment", name)["spec"]["template"]
    [container] = pod["spec"]["containers"]
    mounts = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
    assert set(mounts) == {volume["name"] for volume in pod["spec"]["volumes"]}
    inside = mounts.get("tls", "/nowhere")
    variables = {v["name"]: v["value"].replace(inside, str(secret)) for v in container["env"]}
    settings = settings_of(container["args"], variables)
    assert bool(settings["tls_cert"]) == built.has_tls

    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {kind: settings[f"{kind}_port"] for kind in ports}
    server = request.getfixturevalue("mutual_tls_server" if built.has_tls else "server")
    for probe in (container[key]["httpGet"] for key in container if key.endswith("Probe")):
        assert get(server, probe["path"], probe.get("scheme", "HTTP"))

    labels = pod["metadata"]["labels"]
    service = built.named("Service", name)["spec"]
    assert service["selector"] == labels
    assert all(port["port"] == ports[port["name"]] for port in service["ports"])
    assert built.named("PodDisruptionBudget", name)["spec"]["selector"]["matchLabels"] == labels
    assert built.named("HorizontalPodAutoscaler", name)["spec"]["scaleTargetRef"]["name"] == name

    takes_gpu = built.has_gpu and name == "onset-speech"
    requests, limits = container["resources"]["requests"], container["resources"]["limits"]
    assert ("nvidia.com/gpu" in limits, container["image"].endswith("cuda")) == (takes_gpu,) * 2
    assert requests["memory"] == limits["memory"]

    if built.has_tls:
        monitor = built.named("PodMonitor", "onset")["spec"]
        [selector], [end] = monitor["selector"]["matchExpressions"], monitor["podMetricsEndpoints"]
        assert labels[selector["key"]] in selector["values"]
        assert end["port"] in ports
        assert "onset_slots" in get(server, "/metrics", end["scheme"])


def test_the_autoscaler_reads_metrics_that_a_replica_has(built, server):
    metrics = built.named("HorizontalPodAutoscaler", "onset-speech")["spec"]["metrics"]
    names = {metric["pods"]["metric"]["name"] for metric in metrics}
    assert names == ({"onset_load", "onset_loop_use"} if built.has_gpu else {"onset_slot_use"})
    rules = {rule["name"]["as"]: rule["seriesQuery"] + rule["metricsQuery"] for rule in RULES}
    wanted = {series for name in names for series in re.findall(r"onset_\w+", rules[name])}
    assert wanted <= set(re.findall(r"(?m)^onset_\w+", get(server, "/metrics")))


def test_the_autoscalers_queries_have_answers_at_a_scrape_a_minute(tmp_path):
    values = {
        'onset_slots{pod="a",device="cpu"}': "3x10",
        'onset_slots_busy_seconds_total{pod="a",device="cpu"}': "0+90x10",
        'onset_load_seconds_total{pod="a",device="cpu"}': "0+0x10",
        'onset_load_seconds_total{pod="a",device="cuda"}': "0+30x10",
        'onset_loop_busy_seconds_total{pod="a"}': "0+30x10",
    }
    queries = [
        rule["metricsQuery"].replace("<<.GroupBy>>", "pod").replace("<<.LabelMatchers>>", 'pod="a"')
        for rule in RULES
    ]
    half = [{"labels": '{pod="a"}', "value": 0.5}]
    checks = [
        {"expr": query, "eval_time": at, "exp_samples": half}
        for query in queries
        for at in ("1m10s", "5m", "5m59s")
    ]
    series = [{"series": name, "values": each} for name, each in values.items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"tests": [test]}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yaml"], check=True)


@pytest.mark.parametrize("overlays", ["", ".cuda", ".replicas", ".cuda .replicas"])
def test_compose_accepts_each_layout(overlays):
    files = [f"--file={DEPLOY}/compose{name}.yaml" for name in ("", *overlays.split())]
    config = subprocess.check_output(["docker-compose", *files, "config", "--format=json"])
    published = set()
    for service in json.loads(config)["services"].values():
        assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
        [mount] = (each for each in service["volumes"] if each["type"] == "bind")
        command = [word.replace(mount["target"], mount["source"]) for word in service["command"]]
        settings = settings_of(command, service.get("environment", {}))
        listening = {settings.get(f"{kind}_port") for kind in ("http", "grpc", "wyoming")}
        for port in service.get("ports", []):
            assert port["host_ip"] == "127.0.0.1"
            assert port["target"] in listening
            published.add(port["target"])
    assert {8080, 10200} <= published


def test_the_images_health_check_follows_readiness_with_or_without_tls(server, mutual_tls_server):
    def check(address):
        variables = {"ONSET_HTTP_PORT": address.rpartition(":")[2]}
        command = [sys.executable, DEPLOY / "healthcheck.py"]
        run = subprocess.run(command, env=variables, capture_output=True, text=True)
        return run.returncode, run.stderr.partition(" on port")[0].strip()

    assert check(server.http) == check(mutual_tls_server.http) == (0, "")
    assert check(server.grpc) == (1, "nothing answers HTTP")
    with running_gateway(*free_addresses(1)) as alone:
        assert check(alone.http) == (1, "/readyz answers 503")


def test_the_image_copies_only_files_of_its_build_context():
    context = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    copies = re.findall(r"(?m)^COPY (?!--from)(.*) \S+$", (DEPLOY / "Dockerfile").read_text())
    assert set(" ".join(copies).split()) - {"."} <= set(context)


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
