"""The metrics, at /metrics and by OTLP."""

from contextlib import suppress

import aiohttp
import pytest

import onset
from tests.support.waiting import wait_until
from tests.telemetry import tiers
from tests.telemetry.tiers import scrape, total
from tts_service.engines.registry import DEFAULT_VOICE


def test_a_turn_moves_each_metric_by_its_share(server):
    before = scrape(server.http)
    with onset.Client(server.grpc) as client:
        speech = client.synthesize("Count this one. And count this one too.")
        client.synthesize("Count this one.")
    after = scrape(server.http)

    def grew(name, **labels):
        return total(after, f"onset_{name}", **labels) - total(before, f"onset_{name}", **labels)

    assert grew("turns_total", outcome="finished", voice=DEFAULT_VOICE) == 2
    assert grew("first_audio_seconds_count") == 2
    assert grew("queue_wait_seconds_count") == grew("real_time_factor_count") == 2
    assert [grew("cache_lookups_total", hit=hit) for hit in ("true", "false")] == [1, 2]
    audio_ms = speech.audio_ms + speech.segments[0].end_ms
    assert 1000 * grew("audio_seconds_total") == pytest.approx(audio_ms, abs=2)
    assert grew("slack_seconds_count") > 0
    assert grew("slots_busy_seconds_total") > 0
    bounds = {float(s.labels["le"]) for s in after if s.name == "onset_first_audio_seconds_bucket"}
    assert {step / 100 for step in range(1, 21)} <= bounds


def test_nothing_that_a_client_chooses_becomes_a_label(server):
    with onset.Client(server.http, retries=0) as client:
        for options in (
            {"voice": "chosen"},
            {"voice": f"{DEFAULT_VOICE}#chosen"},
            {"language": "chosen"},
            {"ordering": onset.Ordering("chosen", 0)},
        ):
            with suppress(onset.OnsetError):
                client.synthesize("chosen", **options)
    samples = [sample for sample in scrape(server.http) if sample.name.startswith("onset_")]
    assert total(samples, "onset_turns_total", outcome="refused", reason="UNKNOWN_VOICE") > 0
    assert "chosen" not in str(samples)
    labels = {label for sample in samples for label in sample.labels}
    assert labels <= {"voice", "outcome", "reason", "hit", "device", "transport", "le"}


async def test_open_connections_are_counted(gateway):
    async def until_open(count):
        await wait_until(lambda: total(scrape(gateway.address), "onset_connections_open") == count)

    await until_open(0)
    async with (
        aiohttp.ClientSession(gateway.address) as session,
        session.ws_connect("/v1/stream"),
        session.post("/v1/synthesize", json={"text": "Nobody reads this. " * 200}),
    ):
        await until_open(2)
    await until_open(0)


def test_metrics_are_exported_by_either_protocol(receiver, gateway):
    with onset.Client(gateway.address) as client:
        receiver.trace(client.synthesize("Hi.").trace_id, tiers.RPC)
    wanted = {("grpc", "onset.first_audio"), ("http", "onset.connections.open")}
    receiver.wait_until(lambda: wanted <= receiver.metrics)
