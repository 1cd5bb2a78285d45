"""Cartesia's and ElevenLabs' stock clients: the SDKs, and Pipecat's and LiveKit's plug-ins.

The plug-ins are set up as docs/integrations.md shows. A tap in front of the real service tells what
each client should have got, and injects the faults.
"""

import base64
import json
import re
import ssl
import time
from contextlib import closing

import numpy as np
import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer

from gateway_aio import GatewayLimits, Settings, serving
from gateway_aio.backend import client
from gateway_aio.protocols.elevenlabs import reconnects
from gateway_aio.vendors.contexts import LIVEKIT_LEAD_MS
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from tests.gateway.speech import FAULT, LONG
from tests.gateway.tap import tapping
from tests.interop.frameworks import Puppet
from tests.support.docs import blocks
from tests.support.waiting import PATIENCE_S, wait_until

OPENING = 'Sure, the total is $1,247.50 (with tax). It ships on "Friday", by noon. Is that '
REST = "all right?"
REFUSAL = OnsetError.of(Reason.OVERLOADED, "the server is full")
CAUSES = {
    "refusal": "(?i)the server is full|overloaded",
    "fault": "(?i)the engine failed|engine_fault|incomplete chunked|connection error",
}
FRAMEWORKS, VENDORS = ["pipecat", "livekit"], ["cartesia", "elevenlabs"]
SDK_CALLS = {
    "cartesia_bytes": False,
    "cartesia_sse": True,
    "cartesia_websocket": True,
    "elevenlabs_convert": False,
    "elevenlabs_stream": False,
    "elevenlabs_timestamps": True,
    "elevenlabs_stream_timestamps": True,
    "elevenlabs_realtime": False,
}
"""Whether each has timestamps."""
PIPECAT_MODES = {
    "tokens": {"api_key=": "text_aggregation_mode=TextAggregationMode.TOKEN, api_key="},
    "http": {"TTSService": "HttpTTSService", 'url="ws': 'base_url="http', "/tts/websocket": ""},
}
LIVEKIT_AT_8_KHZ = {"cartesia": "sample_rate=8000", "elevenlabs": 'encoding="pcm_8000"'}

each_plugin = pytest.mark.parametrize(
    ("framework", "vendor"), [(f, v) for f in FRAMEWORKS for v in VENDORS]
)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def puppets(authority):
    with (
        authority.cert_pem.tempfile() as trusted,
        closing(Puppet("in_sdks.py", SSL_CERT_FILE=trusted)) as sdks,
        closing(Puppet("in_pipecat.py", LOGURU_LEVEL="WARNING")) as pipecat,
        closing(Puppet("in_livekit.py")) as livekit,
    ):
        yield {"sdks": sdks, "pipecat": pipecat, "livekit": livekit}


@pytest.fixture
async def tap(server, monkeypatch):
    monkeypatch.setattr(client, "UNARY_TIMEOUT_S", PATIENCE_S)
    async with tapping(server.grpc) as tap:
        tap.seed = 1  # So that each run has the same word times.
        yield tap


@pytest.fixture
async def address(tap):
    async with serving(tap.address, "127.0.0.1", 0, Settings(GatewayLimits())) as port:
        yield f"127.0.0.1:{port}"


@pytest.fixture
async def https_url(tap, authority):
    """ElevenLabs' SDK opens its socket only over TLS."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    async with serving(tap.address, "127.0.0.1", 0, Settings(GatewayLimits(), tls=tls)) as port:
        yield f"https://127.0.0.1:{port}"


@pytest.fixture
def code(address, framework, vendor):
    (recipe,) = (b for b in blocks("python", "integrations.md") if framework in b and vendor in b)
    assert "127.0.0.1:8080" in recipe
    if framework == "pipecat":
        # Audio plays at once on the test's clock, and Pipecat would take the lull for an end.
        recipe = recipe.replace("api_key=", "stop_frame_timeout_s=60, api_key=")
    return recipe.replace("127.0.0.1:8080", address)


def without_tags(text):
    return re.sub("<.*?>", "", text).split()


def set_to_fail(tap, failure):
    tap.fail_before_audio = REFUSAL if failure == "refusal" else None
    tap.fail_after_audio = FAULT if failure == "fault" else None


@pytest.mark.parametrize("call", SDK_CALLS)
async def test_an_sdk_gets_all_its_audio(puppets, tap, https_url, call):
    """On the sockets, the rest is written only once there is audio."""
    arguments = {"call": call, "url": https_url, "opening": OPENING, "rest": REST}
    async with puppets["sdks"].scenario("speak", **arguments) as report:
        assert "error" not in report, report["error"]
        assert base64.b64decode(report["audio"]) == tap.calls[0].audio
        assert tap.calls[0].segments[-1].text.strip().endswith(REST)
        assert "$1,247.50" in tap.calls[0].text
        assert report["timed"] == (OPENING + REST if SDK_CALLS[call] else "")


@pytest.mark.parametrize("failure", ["refusal", "fault"])
@pytest.mark.parametrize("call", SDK_CALLS)
async def test_an_sdk_gets_an_error(puppets, tap, https_url, call, failure):
    set_to_fail(tap, failure)
    arguments = {"call": call, "url": https_url, "opening": OPENING, "rest": REST}
    async with puppets["sdks"].scenario("speak", **arguments) as report:
        assert re.search(CAUSES[failure], report["error"])


async def test_the_sdks_list_the_voices(puppets, https_url, http):
    names = [voice["name"] for voice in (await (await http.get("/v1/voices")).json())["voices"]]
    async with puppets["sdks"].scenario("list_voices", url=https_url) as report:
        assert list(report.values()) == [names] * 3


@pytest.mark.parametrize("rate", [24_000, 8_000])
@each_plugin
async def test_a_plugin_plays_live_text_whole(puppets, tap, code, framework, vendor, rate):
    if (framework, rate) == ("livekit", 8_000):
        code = code.replace("api_key=", f"{LIVEKIT_AT_8_KHZ[vendor]}, api_key=")
    arguments = {"code": code, "opening": OPENING, "rest": REST, "rate": rate}
    async with puppets[framework].scenario("speak", **arguments) as report:
        (call,) = tap.calls
        audio = base64.b64decode(report["audio"])
        assert report["history"].strip() == OPENING + REST
        assert len(audio) / 2 / report["rate"] == pytest.approx(call.audio_ms / 1000, abs=0.15)
        if rate == 8_000:
            assert report["rate"] == call.config.sample_rate_hz == rate
            played, sent = (np.trim_zeros(np.frombuffer(a, "<i2")) for a in (audio, call.audio))
            assert np.array_equal(played, sent)


@each_plugin
async def test_a_plugin_keeps_odd_text_in_its_history(puppets, tap, code, framework):
    rest = 'it Zoë\u2019s café? 🎉 <break time="1.5s"/> Call 555-0199\u2014or not.'
    arguments = {"code": code, "opening": OPENING, "rest": rest, "rate": 24_000}
    async with puppets[framework].scenario("speak", **arguments) as report:
        sent = rest.replace("🎉", "") if framework == "livekit" else rest  # It drops emoji.
        assert without_tags(report["history"]) == without_tags(OPENING + sent)
        assert not any("break" in segment.spoken_text for segment in tap.calls[0].segments)


@pytest.mark.parametrize("framework", ["pipecat"])
@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("mode", PIPECAT_MODES)
async def test_pipecats_other_modes_keep_the_text(puppets, tap, code, vendor, mode):
    for old, new in PIPECAT_MODES[mode].items():
        code = code.replace(old, new)
    if (mode, vendor) == ("http", "elevenlabs"):
        code = code.replace("api_key=", "aiohttp_session=aiohttp.ClientSession(), api_key=")
    code = f"import aiohttp\nfrom pipecat.services.tts_service import TextAggregationMode\n{code}"
    arguments = {"code": code, "opening": OPENING, "rest": REST, "rate": 16_000}
    async with puppets["pipecat"].scenario("speak", **arguments) as report:
        sent_s = sum(call.audio_ms for call in tap.calls) / 1000
        assert len(base64.b64decode(report["audio"])) / 32_000 == pytest.approx(sent_s, abs=0.15)
        assert "".join(call.text for call in tap.calls).count("$1,247.50") == 1
        assert report["history"].strip() == OPENING + REST


@pytest.mark.parametrize("text_ends", [True, False], ids=["text ended", "text open"])
@each_plugin
async def test_an_interruption_keeps_what_was_heard_and_stops_the_model(
    puppets, tap, code, framework, vendor, text_ends
):
    text, after_s = f"{OPENING}{REST} {LONG[:2100]}", 7.0 if text_ends else 5.5
    if framework == "pipecat":
        # The model is kept behind the text and in mid-turn, which Pipecat must not take for an end.
        tap.answer_after_characters, tap.stall_after_ms = len(text) - 30, 15_000
    arguments = {"code": code, "text": text, "after_s": after_s, "text_ends": text_ends}
    began = time.monotonic()
    async with puppets[framework].scenario("interrupt", **arguments) as report:
        (call,) = tap.calls
        heard = sum(w.start_ms < after_s * 1000 for s in call.segments for w in s.words)
        kept = report["history"].split()
        assert "$1,247.50" in kept
        assert kept == text.split()[: len(kept)]
        # LiveKit paces words at a fixed rate of syllables, and corrects that only between words.
        assert abs(len(kept) - heard) <= (2 if framework == "livekit" else 1)
        if framework == "pipecat" or (vendor == "elevenlabs" and not text_ends):
            await wait_until(call.over.is_set)
        else:  # It sends no cancel. The slack is for the sentence that is being made.
            assert call.config.max_lead_ms == LIVEKIT_LEAD_MS
            assert call.audio_ms < (time.monotonic() - began) * 1000 + LIVEKIT_LEAD_MS + 5_000
        assert not call.is_finished


@pytest.mark.parametrize("failure", ["refusal", "fault"])
@each_plugin
async def test_a_plugin_gets_an_error(puppets, tap, code, framework, vendor, failure, monkeypatch):
    monkeypatch.setattr(reconnects, "_KEPT_S", PATIENCE_S)
    causes = CAUSES
    if (framework, vendor) == ("pipecat", "elevenlabs"):  # It skips error messages.
        causes = {"refusal": "no audio", "fault": "HTTP 503"}
    set_to_fail(tap, failure)
    async with puppets[framework].scenario("fail", code=code, text=OPENING + REST) as report:
        assert re.search(causes[failure], report["error"])


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_an_example_agent_speaks_its_models_greeting(puppets, tap, address, framework):
    async def complete(request):
        choice = {"index": 0, "delta": {"role": "assistant", "content": "Hello there."}}
        chunk = json.dumps({"id": "1", "model": "any", "choices": [choice]})
        return web.Response(
            text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream"
        )

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as model:
        environment = {"OPENAI_BASE_URL": str(model.make_url("/v1")), "OPENAI_API_KEY": "unused"}
        environment["ONSET_URL"] = f"http://{address}"
        async with puppets[framework].scenario("example", environment=environment):
            assert tap.calls[0].segments[0].text.strip() == "Hello there."
