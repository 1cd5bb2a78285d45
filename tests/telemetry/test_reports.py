"""What a listener reports of a turn goes into that turn's trace, and into the metrics."""

import aiohttp
import pytest

from benchmarks.webrtc_client import connected
from gateway_aio import GatewayLimits
from gateway_aio.protocols.onset_stream.messages import parse_message
from onset.errors import OnsetError
from tests.gateway import sockets, webrtc
from tests.gateway.webrtc import on_loopback  # noqa: F401
from tests.telemetry.tiers import named, new_traceparent, scrape, total

REPORT = {"first_sound_ms": 84.5, "gaps": 2, "gap_ms": 90, "jitter_ms": 4, "loss": 0.02}


@pytest.mark.parametrize("transport", ["websocket", "webrtc"])
async def test_a_report_is_recorded_once_against_its_turn(receiver, gateway, transport):
    trace_id, traceparent = new_traceparent()
    until = webrtc.until if transport == "webrtc" else sockets.until
    async with (
        aiohttp.ClientSession(gateway.address) as http,
        connected(http) if transport == "webrtc" else http.ws_connect("/v1/stream") as client,
    ):
        await sockets.send(client, {"traceparent": traceparent, "text": "Hi.", "end": True})
        await until(client)
        report = {"turn": 1, "report": {**REPORT, "concealed_ms": None}}
        await sockets.send(client, {"text": "Hel"}, report, report, {**report, "turn": 7})
        await sockets.send(client, {"turn": 2, "report": {"loss": 2}}, {"text": "lo.", "end": True})
        refusals = [(await until(client))[-1] for _ in range(3)]
        assert {(each["turn"], each["error"]["reason"]) for each in refusals} == {
            (None, "BAD_FIELD")
        }
        assert sockets.text_of(await until(client)) == "Hello."
    spans = receiver.trace(trace_id, "gateway.turn", "client.report")
    span = named(spans, "client.report")
    assert span.parent_id == named(spans, "gateway.turn").id
    assert span.attributes == {
        f"onset.{k}": v for k, v in {**REPORT, "transport": transport}.items()
    }
    names, samples = ("gaps_total", "jitter_seconds_sum", "loss_sum"), scrape(gateway.address)
    totals = [total(samples, f"onset_client_{name}", transport=transport) for name in names]
    assert totals == [2, 0.004, 0.02]


@pytest.mark.parametrize(
    "message",
    [
        '{"report": {}}',
        '{"turn": 1, "report": {}, "text": "Hi"}',
        '{"turn": 1, "report": []}',
        '{"turn": 1, "report": {"label": 1}}',
        '{"turn": 1, "report": {"gaps": 1.5}}',
        '{"turn": 1, "report": {"gaps": true}}',
        '{"turn": 1, "report": {"gaps": 1001}}',
        '{"turn": 1, "report": {"loss": NaN}}',
        '{"turn": 1, "report": {"loss": "0"}}',
        '{"turn": 1, "report": {"jitter_ms": -1}}',
        '{"turn": 1, "report": {"gap_ms": 1e999}}',
    ],
)
def test_a_bad_report_is_refused(message):
    with pytest.raises(OnsetError, match="report"):
        parse_message(message, GatewayLimits())
