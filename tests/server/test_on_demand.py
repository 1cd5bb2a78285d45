"""Voices on demand, from a small hub on loopback."""

import asyncio
import json
import threading

import aiohttp
import pytest

from onset.v1 import tts_pb2 as pb
from tests.engines.speaking import cache_for, model_path
from tests.engines.vits.formats.piper.test_catalogue import PINYIN, Hub, HubHandler, listing
from tests.gateway.wyoming import connected, event
from tests.server.operated import DONE, operated
from tests.support.calls import Stream, failure_of, synthesize
from tests.support.waiting import PATIENCE_S, wait_until

AMY, BO, CHOIR = "en_US-amy-x_low", "en_US-bo-x_low", "en_US-choir-medium"
OUTSIDE = "de_DE-eva-x_low"
SECRET = "0123456789abcdef"


class GatedHandler(HubHandler):
    def do_GET(self):
        if self.path.endswith(".onnx"):
            self.server.downloads.append(self.path.rpartition("/")[2].removesuffix(".onnx"))
            self.server.gate.wait(PATIENCE_S)
        super().do_GET()


@pytest.fixture
def hub(tmp_path):
    hub, index = Hub(tmp_path), {}
    hub.RequestHandlerClass, hub.downloads, hub.gate = GatedHandler, [], threading.Event()
    for name in (AMY, BO, CHOIR, OUTSIDE, PINYIN):
        model = model_path("speakers" if name == CHOIR else "x_low")
        config = model.with_suffix(".onnx.json").read_bytes()
        hub.files |= {f"{name}.onnx": model.read_bytes(), f"{name}.onnx.json": config}
        index[name] = listing(name, f"{name}.onnx", model.read_bytes(), "Any")
        index[name] |= {key: json.loads(config)[key] for key in ("num_speakers", "speaker_id_map")}
    hub.files["voices.json"] = json.dumps(index).encode()
    hub.gate.set()
    threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
    yield hub
    hub.gate.set()
    hub.stop()


@pytest.fixture
def serving(tmp_path, hub):
    env = hub.environment | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
    return lambda **settings: operated(tmp_path, env, **with_own(**settings))


def with_own(**settings):
    return {"voice": f"own={model_path('x_low')}", "cache_dir": cache_for("x_low"), **settings}


async def test_they_are_off_until_a_pattern_allows_them(serving, hub):
    async with serving() as operator:
        assert (await failure_of(synthesize(operator.stub, "Hi.", voice=AMY))).reason == (
            "UNKNOWN_VOICE"
        )
        assert (await operator.names(), hub.requests) == (["own"], [])

        log = await operator.reload(**with_own(on_demand=["en_*", "zh_*"]))
        assert "'zh_*' matches no Piper voice that can load" in log
        assert DONE in await operator.reload(**with_own(on_demand=["de_*", "*"]))
        assert await operator.names() == ["own", OUTSIDE, AMY, BO, CHOIR]
        assert (await synthesize(operator.stub, "Hi.", voice=AMY)).info.voice == AMY

        await operator.reload(**with_own(on_demand="de_*"))
        assert await operator.names() == ["own", OUTSIDE]
        await operator.logged(f"{AMY} is unloaded")


async def test_every_route_lists_them_and_only_a_sound_request_for_one_downloads_it(serving, hub):
    async with (
        serving(on_demand="en_*", wyoming_port=0) as operator,
        aiohttp.ClientSession(operator.server.http) as http,
        connected(operator.server.wyoming) as wyoming,
    ):
        own, amy, _, choir = await operator.voices()
        assert (own.on_demand, amy.on_demand, amy.sample_rate_hz) == (False, True, 16_000)
        assert (choir.languages, choir.variants) == (["en-US"], ["ada", "2", "speaker2", "bo"])
        for path in ("/v1/voices", "/v1/audio/voices", "/v2/voices", "/voices"):
            page = await (await http.get(path)).text()
            assert [name in page for name in (AMY, CHOIR, OUTSIDE)] == [True, True, False], path
        wyoming.send(event("describe"))
        (program,) = (await wyoming.receive())["tts"]
        assert [voice["name"] for voice in program["voices"]] == ["own", AMY, BO, CHOIR]

        path = str(model_path("x_low"))
        for name in (OUTSIDE, AMY.lower(), "en_*", f"../{AMY}", f"piper:{AMY}", f"a={AMY}", path):
            failure = await failure_of(synthesize(operator.stub, "Hi.", voice=name))
            assert failure.reason == "UNKNOWN_VOICE"
        for bad in ({"voice": f"{AMY}#nobody"}, {"voice": AMY, "speed": 99}):
            await failure_of(synthesize(operator.stub, "Hi.", **bad))
        for digit in "01234567":  # A vendor's own voices.
            assert (await http.post(f"/v1/text-to-speech/{digit * 20}", json={"text": "Hi."})).ok
        for name in ("ash", "echo", "nova"):
            assert (await http.post("/v1/audio/speech", json={"input": "Hi.", "voice": name})).ok
        assert hub.downloads == []

        wyoming.send(event("synthesize", text="Hi.", voice={"name": CHOIR, "speaker": "bo"}))
        assert (await wyoming.until("audio-stop"))[1]["payload"]
        assert hub.downloads == [CHOIR]


async def test_callers_share_one_fetch_which_holds_up_nobody_else(serving, hub):
    async with serving(on_demand="en_*") as operator:
        stub, model = operator.stub, hub.files.pop(f"{AMY}.onnx")
        failure = await failure_of(synthesize(stub, "Hi.", voice=AMY))
        assert failure.message == f"{AMY} failed to load; see the server's log"
        await operator.logged(f"Cannot download {AMY}.onnx")

        hub.files[f"{AMY}.onnx"] = model
        hub.gate.clear()
        first = await Stream.open(stub, "Hi.", end=True, voice=AMY)
        await wait_until(lambda: hub.downloads)
        others = [await Stream.open(stub, "Hi.", end=True, voice=AMY) for _ in range(5)]
        first.call.cancel()
        assert (await synthesize(stub, "Hi.")).audio
        hub.gate.set()
        await asyncio.gather(*(each.read_until("finished") for each in others))
        assert hub.downloads == [AMY]
        assert operator.log.count(f"{AMY} is loaded") == 1


async def test_the_voice_that_is_idle_the_longest_makes_room_and_a_busy_one_never(serving, hub):
    async with serving(on_demand="en_*", limit="on_demand_voices=2") as operator:
        stub = operator.stub
        for name in (AMY, BO, AMY, CHOIR):
            await synthesize(stub, "Hi.", voice=name)
        await operator.logged(f"{BO} is unloaded")

        busy = [await Stream.open(stub, "Hello. And", voice=name) for name in (AMY, CHOIR)]
        await asyncio.gather(*(each.read_until("audio") for each in busy))
        failure = await failure_of(synthesize(stub, "Hi.", voice=BO))
        assert (failure.reason, failure.retry_after_s) == ("OVERLOADED", 1)
        assert operator.log.count("is unloaded") == 1


async def test_an_idle_one_is_unloaded_and_a_key_reaches_only_its_own(serving, hub, tmp_path):
    async def speak(voice):
        request = pb.SynthesizeRequest(text="Hi.", config={"voice": voice})
        return (await operator.stub.Synthesize(request, metadata=key)).info.voice

    key = [("authorization", f"Bearer {SECRET}")]
    keys = f'version = 1\n[keys.app]\nsecret = "{SECRET}"\nvoices = ["{BO}"]'
    (tmp_path / "keys.toml").write_text(keys)
    settings = {"key_file": "keys.toml", "limit": "on_demand_idle_s=0.01"}
    async with serving(on_demand="en_*", **settings) as operator:
        assert await operator.names(key) == [BO]
        assert (await failure_of(speak(AMY))).reason == "VOICE_FORBIDDEN"
        assert (await failure_of(synthesize(operator.stub, "Hi.", voice=AMY))).reason == "BAD_KEY"
        assert await speak("") == BO
        await operator.logged(f"{BO} is unloaded")
        assert await speak(BO) == BO
        assert hub.downloads == [BO]
        assert "not loaded" not in operator.log
