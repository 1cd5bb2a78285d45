"""otel/ against a real Prometheus, promtool and Compose."""

import json
import re
import subprocess
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import yaml
from websockets.sync.client import connect

import onset
from tests.interop.daemons import eventually, fetch, free_addresses, running
from tests.support import tiny_omnivoice
from tests.support.servers import running_server
from tts_service.engines.registry import DEFAULT_VOICE

ROOT = Path(__file__).parents[2]
OTEL = ROOT / "otel"
PANELS = json.loads((OTEL / "grafana/onset.json").read_text())["panels"]
QUERIES = [t["expr"].replace("$__rate_interval", "1m") for p in PANELS for t in p["targets"]]
RULES = yaml.safe_load((OTEL / "alerts.yaml").read_text())["groups"][0]["rules"]


def metrics_in(text):
    return set(re.findall(r"\bonset_\w+", text))


def report_a_turn(server):
    with connect(f"ws://{urlsplit(server.http).netloc}/v1/stream") as socket:
        socket.send('{"end": true}')
        assert any('"finished"' in frame for frame in socket)
        socket.send('{"turn": 1, "report": {"jitter_ms": 1, "loss": 0}}')


def test_every_query_has_an_answer(tmp_path):
    stepped = f"stepped=omnivoice:{tiny_omnivoice.build(tmp_path / 'tiny')}"
    (address,) = free_addresses(1)

    def ask(query):
        return fetch(f"http://{address}/api/v1/query?{urlencode({'query': query})}")["data"][
            "result"
        ]

    with running_server("--voice", DEFAULT_VOICE, "--voice", stepped) as server:
        config = yaml.safe_load((OTEL / "prometheus.yaml").read_text())
        config["global"]["scrape_interval"] = "200ms"
        config["rule_files"] = [str(OTEL / name) for name in config["rule_files"]]
        config["scrape_configs"][0]["static_configs"][0]["targets"] = [urlsplit(server.http).netloc]
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        flags = f"--config.file={tmp_path}/config.yaml", f"--storage.tsdb.path={tmp_path}/data"
        with (
            running("prometheus", f"--web.listen-address={address}", *flags),
            onset.Client(server.grpc) as client,
        ):
            report_a_turn(server)
            rounds = count(1)

            def has_answer(query):
                """Speaks until it has: a rate needs a rise between two scrapes of its series."""
                if any(each["value"][1] != "NaN" for each in ask(query)):
                    return True
                text = f"This is round {next(rounds)}. It has two sentences."  # Not yet cached.
                for voice in 2 * [DEFAULT_VOICE, "stepped"]:
                    client.synthesize(text, voice=voice)
                return False

            for query in QUERIES:
                eventually(partial(has_answer, query))
            turns = 1 + 4 * (next(rounds) - 1)
            eventually(lambda: ask(f"sum(onset_turns_total) == {turns}"))
            scraped = {each["metric"]["__name__"] for each in ask('{__name__=~"onset_.*"}')}

    assert metrics_in(" ".join(rule["expr"] for rule in RULES)) <= scraped
    families = {re.sub("_(bucket|sum|count)$", "", name) for name in scraped}
    assert metrics_in((ROOT / "docs/observability.md").read_text()) == families


def test_the_alerts_fire_when_they_should(tmp_path):
    def buckets(voice, fast):
        """Of 100 turns a minute, so many are fast, and the rest take up to a second."""
        return [
            {
                "series": f'onset_first_audio_seconds_bucket{{voice="{voice}",le="{bound}"}}',
                "values": f"0+{turns}x20",
            }
            for bound, turns in (("0.2", fast), ("1", 100), ("+Inf", 100))
        ]

    series = [
        *buckets("well", fast=100),
        *buckets("ill", fast=97),
        {"series": 'onset_gaps_total{voice="well"}', "values": "3x20"},
        {"series": 'onset_gaps_total{voice="ill"}', "values": "0x17 1 1 1"},
    ]
    firing = [
        {"labels": f'{{alertname="{rule["alert"]}",voice="ill"}}', "value": 1} for rule in RULES
    ]
    query = 'sum by (alertname, voice) (ALERTS{alertstate="firing"})'
    check = {"expr": query, "eval_time": "20m", "exp_samples": firing}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    file = tmp_path / "test.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(OTEL / "alerts.yaml")], "tests": [test]}))
    subprocess.run(["promtool", "check", "config", OTEL / "prometheus.yaml"], check=True)
    subprocess.run(["promtool", "test", "rules", file], check=True)


def test_compose_mounts_real_files_and_publishes_on_loopback():
    command = ["docker-compose", "-f", OTEL / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command))["services"].values()
    assert {port["host_ip"] for each in services for port in each["ports"]} == {"127.0.0.1"}
    mounted = {Path(volume["source"]) for each in services for volume in each.get("volumes", ())}
    assert mounted == {*OTEL.rglob("*.yaml"), *OTEL.rglob("*.json")} - {OTEL / "compose.yaml"}
