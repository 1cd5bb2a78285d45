"""ElevenLabs' protocol on the wire. tests/interop has its stock clients."""

import io
import json
import wave
from urllib.parse import quote

import aiohttp
import pytest

from gateway_aio.protocols.elevenlabs import reconnects
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from tests.gateway.sockets import receive, send
from tests.gateway.speech import FAULT, LONG, SEVERAL_VOICES, SHORT
from tests.gateway.vendors.talk import ELEVENLABS_ID, PRICE, SPEECH, audio_in, until
from tests.support.waiting import PATIENCE_S

PCM = "?output_format=pcm_16000"
MULTI = f"{SPEECH}/multi-stream-input{PCM}"
PIPECAT = f"{MULTI}&auto_mode=true"
LIVEKIT = f"{PIPECAT}&enable_ssml_parsing=false&enable_logging=true&inactivity_timeout=180"
CLOSE = {"context_id": "a", "close_context": True}


def say(text, context="a", **fields):
    return {"text": text, "context_id": context, **fields}


async def close_code(socket):
    assert (await socket.receive()).type is aiohttp.WSMsgType.CLOSE
    return socket.close_code


@pytest.mark.parametrize("route", ["/with-timestamps", "/stream/with-timestamps"])
async def test_timestamps_cover_the_text_exactly(gateway, route):
    response = await gateway.post(SPEECH + route + PCM, json={"text": PRICE})
    objects = [json.loads(line) for line in (await response.text()).splitlines()]
    alignments = [each["alignment"] for each in objects if each["alignment"]]
    characters, starts, ends = (
        [value for alignment in alignments for value in alignment[name]] for name in alignments[0]
    )
    assert "".join(characters) == PRICE
    times = [time for pair in zip(starts, ends, strict=True) for time in pair]
    assert times == sorted(times)
    assert ends[-1] == pytest.approx(len(audio_in(objects, "audio_base64")) / 32_000, abs=0.3)


@pytest.mark.parametrize(
    ("name", "content_type", "rate"),
    [
        ("", "audio/mpeg", 44_100),
        ("mp3_22050_32", "audio/mpeg", 22_050),
        ("opus_48000_64", "audio/ogg", 48_000),
        ("wav_24000", "audio/wav", 24_000),
        ("ulaw_8000", "audio/pcmu", 8_000),
        ("alaw_8000", "audio/pcma", 8_000),
    ],
)
async def test_each_output_format(gateway, name, content_type, rate):
    response = await gateway.post(SPEECH, params={"output_format": name}, json={"text": SHORT})
    assert await response.read()
    assert (response.content_type, response.headers["Onset-Sample-Rate"]) == (
        content_type,
        f"{rate}",
    )


async def test_a_wav_file_has_its_true_length(gateway):
    response = await gateway.post(f"{SPEECH}?output_format=wav_16000", json={"text": SHORT})
    with wave.open(io.BytesIO(body := await response.read())) as file:
        assert file.getnframes() == (len(body) - 44) / 2


async def test_settings_are_honoured_or_ignored(gateway, tap):
    settings = {"speed": 1.25, "stability": 0.5, "style": None}
    body = {"text": SHORT, "seed": 7, "voice_settings": settings, "previous_text": "So."}
    await (await gateway.post(f"/v1/text-to-speech/{ELEVENLABS_ID}/stream", json=body)).read()
    assert (tap.calls[0].config.speed, tap.calls[0].config.seed) == (1.25, 7)


async def test_a_bad_voice_or_format_is_refused_before_the_socket_opens(gateway):
    for path, status in {"nobody/stream-input": 404, "x/stream-input?output_format=y": 400}.items():
        with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
            await gateway.ws_connect(f"/v1/text-to-speech/{path}")
        assert refusal.value.status == status
    response = await gateway.post("/v1/text-to-speech/nobody", json={"text": SHORT})
    assert (response.status, (await response.json())["detail"]["status"]) == (404, "unknown_voice")


async def test_lists_have_its_form_only_for_its_clients(gateway):
    async def get(path, **options):
        return await (await gateway.get(path, **options)).json()

    key = {"xi-api-key": "unused"}
    own, listed = await get("/v1/voices"), await get("/v1/voices", headers=key)
    assert "voice_id" not in own["voices"][0]
    assert [v["voice_id"] for v in listed["voices"]] == [v["name"] for v in own["voices"]]
    assert await get("/v2/voices") == listed
    assert await get("/v1/voices", headers={"X-Fern-SDK-Name": "elevenlabs"}) == listed
    assert "data" in await get("/v1/models")
    assert (await get("/v1/models", headers=key))[0]["can_do_text_to_speech"]


async def test_stream_input_speaks_before_the_end_and_then_closes_normally(gateway, tap):
    async with gateway.ws_connect(f"{SPEECH}/stream-input{PCM}") as socket:
        await send(socket, {"text": " ", "voice_settings": None}, {"text": "Hello", "flush": True})
        assert (await receive(socket))["audio"]
        await send(socket, {"text": "there."}, {"text": ""}, {"text": "Too late. "})
        await until(socket, isFinal=True)
        assert await close_code(socket) == 1000
    assert [call.text for call in tap.calls] == ["Hello there. "]


@pytest.mark.parametrize(("last", "code"), [({"text": ""}, 1011), ({"text": 5}, 1008)])
async def test_stream_input_closes_abnormally_after_an_error(gateway, tap, last, code):
    tap.fail_after_audio = FAULT
    async with gateway.ws_connect(f"{SPEECH}/stream-input{PCM}") as socket:
        await send(socket, {"text": " "}, last if code == 1008 else {"text": SHORT}, last)
        assert not any(message.get("isFinal") for message in await until(socket, code=code))
        assert await close_code(socket) == code


@pytest.mark.parametrize("is_synced", [False, True])
async def test_times_count_from_the_alignment_before_unless_synced(gateway, is_synced):
    async with gateway.ws_connect(f"{MULTI}&auto_mode=true&sync_alignment={is_synced}") as socket:
        await send(
            socket, say(" "), say("Hello there."), say("See you\nsoon."), say("", flush=True)
        )
        await send(socket, CLOSE)
        messages = await until(socket, isFinal=True, contextId="a")
    alignments = [message["alignment"] for message in messages if message.get("alignment")]
    text = "".join(character for each in alignments for character in each["chars"])
    assert text == ("Hello there. See you\nsoon. " if is_synced else "Hello there. See you soon. ")
    ends = [each["charStartTimesMs"][-1] + each["charDurationsMs"][-1] for each in alignments]
    audio_ms = len(audio_in(messages, "audio")) / 32
    assert (ends[-1] if is_synced else sum(ends)) == pytest.approx(audio_ms, abs=10)


@pytest.mark.parametrize(
    ("path", "messages"),
    [
        (f"{MULTI}&auto_mode=false", [say(LONG)]),
        (f"{MULTI}&auto_mode=false", [say(LONG), say("", flush=True), CLOSE]),
        (LIVEKIT, [say(LONG, flush=True)]),
    ],
    ids=["unflushed", "repeated", "livekit"],
)
async def test_a_close_in_the_middle_of_speech_is_a_barge_in(gateway, tap, path, messages):
    async with gateway.ws_connect(path) as socket:
        await send(socket, *messages)
        await receive(socket)
        await send(socket, CLOSE)
        await until(socket, isFinal=True)
        await tap.calls[0].over.wait()
        assert not tap.calls[0].is_finished
        await send(socket, say(SHORT, close_context=True))
        assert audio_in(await until(socket, isFinal=True), "audio")
    assert tap.calls[1].text == f"{SHORT} "


@pytest.mark.parametrize(
    ("path", "before"),
    [(MULTI, []), (PIPECAT, [say("", flush=True)]), (LIVEKIT, [say("", flush=True)])],
)
async def test_a_normal_close_only_ends_the_text(gateway, tap, path, before):
    async with gateway.ws_connect(path) as socket:
        await send(socket, say("Hello there. And then"))
        await receive(socket)
        await send(socket, *before, CLOSE)
        await until(socket, isFinal=True)
    assert tap.calls[0].segments[-1].text.strip().endswith("then")


async def test_keepalives_open_nothing_and_close_socket_lets_turns_finish(gateway, tap):
    async with gateway.ws_connect(MULTI) as socket:
        await send(socket, {"text": ""}, say("", "b"), say(SHORT), {"close_socket": True})
        assert audio_in(await until(socket, isFinal=True), "audio")
        assert await close_code(socket) == 1000
    assert len(tap.calls) == 1


async def test_one_contexts_error_leaves_the_others_alone(gateway):
    async with gateway.ws_connect(MULTI) as socket:
        await send(socket, say("Hello "), say("Hi. ", "b", voice_settings={"speed": 9}))
        assert "speed" in (await until(socket, contextId="b"))[-1]["message"]
        await send(socket, say("Dropped. ", "b"), say("there.", flush=True), CLOSE)
        assert {message["contextId"] for message in await until(socket, isFinal=True)} == {"a"}


@pytest.mark.parametrize(("wait_s", "is_refused"), [(0, True), (4, False)])
async def test_pipecats_turn_that_is_cut_short_costs_it_one_handshake(
    gateway, tap, skip_time, monkeypatch, wait_s, is_refused
):
    if is_refused:
        monkeypatch.setattr(reconnects, "_KEPT_S", PATIENCE_S)
    tap.fail_after_audio = FAULT
    async with gateway.ws_connect(PIPECAT) as socket:
        await send(socket, say(SHORT))
        await until(socket, error="engine_fault", contextId="a")
        assert await close_code(socket) == 1011
    skip_time(wait_s)
    await (await gateway.ws_connect(PIPECAT, headers={"xi-api-key": "another"})).close()
    if is_refused:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await gateway.ws_connect(PIPECAT)
    await (await gateway.ws_connect(PIPECAT)).close()


@pytest.mark.parametrize(
    ("path", "error"),
    [(MULTI, FAULT), (LIVEKIT, FAULT), (PIPECAT, OnsetError.of(Reason.IDLE, "no text"))],
)
async def test_other_errors_after_audio_leave_the_socket_open(gateway, tap, path, error):
    tap.fail_after_audio = error
    async with gateway.ws_connect(path) as socket:
        await send(socket, say(SHORT, flush=True))
        await until(socket, error=error.reason.lower())
        tap.fail_after_audio = None
        await send(socket, say(SHORT, "b", close_context=True))
        await until(socket, isFinal=True, contextId="b")


async def test_only_livekit_is_paced(gateway, tap):
    for path in LIVEKIT, PIPECAT, f"{MULTI}&sync_alignment=true":
        async with gateway.ws_connect(path) as socket:
            await send(socket, say(SHORT, close_context=True))
            await until(socket, isFinal=True)
    assert [call.config.max_lead_ms for call in tap.calls] == [3_000, 0, 0]


@pytest.mark.parametrize(
    ("messages", "joined"),
    [
        (["$1, ", "247. ", "50 ", "at ", "9: ", "30. "], "$1,247.50 at 9:30. "),
        (["Call ", "555- ", "0199 "], "Call 555-0199 "),
        (["It ", "is ", "3. ", " ", "5 ", "came. "], "It is 3.  5 came. "),
        (["May ", "3, ", "2025. ", "Go. "], "May 3, 2025. Go. "),
        (["Well, ", "try ", "100, ", "200. "], "Well, try 100, 200. "),
    ],
)
async def test_numbers_that_the_sdks_chunker_cut_are_joined(gateway, tap, messages, joined):
    async with gateway.ws_connect(f"{SPEECH}/stream-input{PCM}") as socket:
        await send(socket, *({"text": text, "try_trigger_generation": True} for text in messages))
        await send(socket, {"text": ""})
        await until(socket, isFinal=True)
    assert tap.calls[0].text == joined


async def test_long_silent_text_comes_back_in_lines_that_clients_accept(gateway):
    text = f"Run this:\n```python\n{'é = 1; ' * 700}\n```"
    response = await gateway.post(f"{SPEECH}/stream/with-timestamps{PCM}", json={"text": text})
    lines = (await response.read()).splitlines()
    alignments = filter(None, (json.loads(line)["alignment"] for line in lines))
    assert "".join(c for alignment in alignments for c in alignment["characters"]) == text
    assert max(map(len, lines)) < 2**17


async def test_a_listed_speaker_can_be_put_in_a_url_escaped_or_not(gateway, tap):
    tap.voices = SEVERAL_VOICES
    listed = (await (await gateway.get("/v2/voices")).json())["voices"][-1]
    for voice_id in listed["voice_id"], quote(listed["voice_id"]):
        await gateway.post(f"/v1/text-to-speech/{voice_id}/stream", json={"text": SHORT})
        assert await (await gateway.get(f"/v1/voices/{voice_id}")).json() == listed
    assert [call.config.voice for call in tap.calls] == ["kokoro#bf_emma"] * 2
