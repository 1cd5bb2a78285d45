"""Cartesia's protocol on the wire. tests/interop has its stock clients."""

import io
import json
import re

import aiohttp
import av
import numpy as np
import pytest

from gateway_aio import GatewayLimits
from gateway_aio.lifecycle import Lifecycle
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from tests.gateway.running import running
from tests.gateway.sockets import receive, send
from tests.gateway.speech import FAULT, LONG, SHORT, direct, is_same_pcm
from tests.gateway.vendors.talk import (
    CARTESIA_ID,
    PRICE,
    audio_in,
    generation,
    output,
    until,
    words_in,
)


@pytest.fixture
async def socket(gateway):
    async with gateway.ws_connect("/tts/websocket") as socket:
        yield socket


@pytest.mark.parametrize("delay_ms", [None, 0])
async def test_tokens_are_joined_and_words_come_back_as_written(socket, delay_ms):
    tokens = re.findall(r"\s*(?:\w+|\W)", PRICE)
    settings = {"more": True, "add_timestamps": True, "max_buffer_delay_ms": delay_ms}
    await send(socket, *(generation(token, **settings) for token in tokens))
    await send(socket, generation(""))
    messages = await until(socket, type="done")
    words, starts, ends = zip(*words_in(messages), strict=True)
    assert list(words) == PRICE.split()
    times = [time for pair in zip(starts, ends, strict=True) for time in pair]
    assert times == sorted(times)
    assert ends[3] - starts[3] > 1.5
    assert ends[-1] <= len(audio_in(messages, "data")) / 32_000 + 0.01
    assert [message["done"] for message in messages].count(True) == 1


async def test_unbuffered_sentences_are_spaced_and_spoken_at_once(socket, tap):
    for sentence in "It is 3.", "5 people came.":
        await send(
            socket, generation(sentence, more=True, max_buffer_delay_ms=0, add_timestamps=True)
        )
        assert [w for w, *_ in words_in(await until(socket, type="timestamps"))] == sentence.split()
    await send(socket, generation(""))
    assert "flush_done" not in [message["type"] for message in await until(socket, type="done")]
    assert tap.calls[0].text == "It is 3. 5 people came. "


async def test_a_break_lasts_as_long_as_it_says(socket):
    await send(socket, generation('Wait. <break time="2s"/> Now.', add_timestamps=True))
    (first, _, pause_start), (second, pause_end, _) = words_in(await until(socket, type="done"))
    assert (first, second) == ("Wait.", "Now.")
    assert pause_end - pause_start == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("is_pipecat", [True, False])
async def test_only_pipecats_times_restart_after_a_lull(gateway, skip_time, is_pipecat):
    fields = {"more": True, "flush": True, "add_timestamps": True}
    fields["use_normalized_timestamps"] = False if is_pipecat else None
    async with gateway.ws_connect("/tts/websocket", headers={"X-API-Key": "unused"}) as socket:
        for _ in range(2):
            await send(socket, generation(SHORT, **fields))
            (_, start_s, _), _ = words_in(await until(socket, type="flush_done"))
            skip_time(4)
    assert (0 <= start_s < 0.5) == is_pipecat


async def test_a_drain_closes_the_socket_with_a_code_that_the_sdk_takes_for_an_error(tap):
    lifecycle = Lifecycle()
    async with (
        running(tap.address, lifecycle=lifecycle) as http,
        http.ws_connect("/tts/websocket") as socket,
    ):
        lifecycle.draining.set()
        assert (await socket.receive()).data == 1012


async def test_each_explicit_flush_is_answered_after_its_audio(socket):
    await send(
        socket,
        generation("One, two.", more=True, max_buffer_delay_ms=0),
        generation("", more=True, flush=True),
        generation("", more=True, flush=True),
        generation("Three", flush=True),
    )
    messages = await until(socket, type="flush_done", flush_id=3)
    steps = dict.fromkeys((message["type"], message.get("flush_id")) for message in messages)
    assert list(steps) == [
        *(("chunk", 1), ("flush_done", 1), ("flush_done", 2)),
        *(("chunk", 3), ("flush_done", 3)),
    ]


async def test_a_cancel_stops_one_context_and_drops_its_late_text(socket, tap):
    await send(socket, generation(LONG, "a", more=True))
    await until(socket, type="chunk")
    await send(socket, generation("Hello ", "b", more=True), {"context_id": "a", "cancel": True})
    await send(socket, generation("Late. ", "a", more=True), generation("", "a"))
    await send(socket, generation("there.", "b"))
    messages = await until(socket, type="done")
    first_of_b = next(i for i, message in enumerate(messages) if message["context_id"] == "b")
    assert {message["context_id"] for message in messages[first_of_b:]} == {"b"}
    await tap.calls[0].over.wait()
    assert [call.is_finished for call in tap.calls] == [False, True]


async def test_an_id_can_be_used_again_or_left_out(socket):
    await send(socket, generation(SHORT), generation(SHORT), generation(" "))
    sizes = [len(audio_in(await until(socket, type="done"), "data")) for _ in range(3)]
    assert min(sizes[:2]) > sizes[2]
    await send(socket, generation(SHORT, context=None))
    assert (await until(socket, type="done"))[-1]["context_id"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"voice": "nobody"}, 404, "nobody"),
        ({"output_format": output("pcm_s24le")}, 400, "output_format.encoding"),
        ({"output_format": output(rate=100)}, 400, "sample_rate"),
        ({"generation_config": {"speed": "fast"}}, 400, "generation_config.speed"),
        ({"transcript": "\udc00"}, 400, "surrogate"),
    ],
)
async def test_a_refusal_is_one_error_for_its_context(socket, fields, status, cause):
    await send(socket, generation("Hello. ", more=True, **fields), generation("", **fields))
    error = await receive(socket)
    assert (error["type"], error["context_id"], error["done"]) == ("error", "a", False)
    assert error["status_code"] == status
    assert cause in error["message"]
    await send(socket, generation(SHORT, "b"))
    assert {message["context_id"] for message in await until(socket, type="done")} == {"b"}


async def test_text_is_dropped_after_a_fault_but_not_after_a_long_wait(socket, tap):
    for context, error in {"a": FAULT, "b": OnsetError.of(Reason.IDLE, "no text")}.items():
        tap.fail_after_audio = error
        await send(socket, generation("Hello. ", context, more=True))
        await until(socket, type="error", context_id=context)
    tap.fail_after_audio = None
    await send(socket, generation("Lost.", "a"), generation("Spoken.", "b"))
    await until(socket, type="done", context_id="b")
    assert [call.text for call in tap.calls[2:]] == ["Spoken. "]


@pytest.mark.parametrize("limits", [GatewayLimits(turn_characters=50, queued_turns=1)])
async def test_a_contexts_text_and_a_sockets_contexts_are_bounded(socket):
    await send(socket, generation("Hi ", more=True), *[generation("Hi ", "b", more=True)] * 2)
    await send(socket, *[generation("<emotion value='calm'/>", more=True)] * 3)
    errors = [(await until(socket, type="error"))[-1] for _ in range(2)]
    assert [error["context_id"] for error in errors] == ["b", "a"]
    assert {error["error_code"] for error in errors} == {"over_limit"}


async def test_only_livekit_is_paced_and_its_idle_socket_is_kept(gateway, tap, skip_time):
    for agent in "LiveKit Agents Cartesia Plugin/1.8.9", "Cartesia/Python":
        opening = gateway.ws_connect("/tts/websocket", headers={"User-Agent": agent})
        async with opening as socket:
            await send(socket, {"transcript": 1})
            await receive(socket)
            skip_time(300)
            await send(socket, generation(SHORT))
            await until(socket, type="done")
    assert [call.config.max_lead_ms for call in tap.calls] == [3_000, 0]


async def test_float_audio_is_the_same_speech_in_messages_that_clients_accept(server, socket):
    text = "This sentence is long enough to need more than one message."
    expected = direct(server, text, sample_rate_hz=48_000).audio
    await send(socket, generation(text, output_format=output("pcm_f32le", 48_000)))
    messages = await until(socket, type="done")
    samples = np.frombuffer(audio_in(messages, "data"), "<f4")
    assert is_same_pcm((samples * 32_768).astype("<i2").tobytes(), expected)
    assert max(len(json.dumps(message)) for message in messages) < 2**16


@pytest.mark.parametrize(
    ("container", "encoding", "codec"),
    [
        *(("wav", name, name) for name in ("pcm_f32le", "pcm_s16le", "pcm_mulaw", "pcm_alaw")),
        ("mp3", None, "mp3float"),
    ],
)
async def test_a_file_decodes_at_its_rate(server, gateway, container, encoding, codec):
    body = generation(SHORT, output_format=output(encoding, 24_000, container))
    response = await gateway.post("/tts/bytes", json=body)
    assert response.content_type == {"wav": "audio/wav", "mp3": "audio/mpeg"}[container]
    with av.open(io.BytesIO(await response.read())) as file:
        assert file.streams.audio[0].codec_context.name == codec
        seconds = sum(frame.samples for frame in file.decode()) / 24_000
    assert seconds == pytest.approx(direct(server, SHORT).summary.audio_ms / 1000, abs=0.1)


async def test_settings_are_honoured_or_ignored(gateway, tap):
    extras = {"pronunciation_dict_id": "x", "accent": None, "save": True, "language": "fr"}
    for fields in {"speed": "fast"}, {"generation_config": {"speed": 0.75, "emotion": "sad"}}:
        body = generation(SHORT, voice=CARTESIA_ID, **extras, **fields)
        assert await (await gateway.post("/tts/bytes", json=body)).read()
    await (await gateway.post("/tts/bytes", json=generation(SHORT, locale="en-GB"))).read()
    assert [round(call.config.speed, 2) for call in tap.calls] == [1.15, 0.75, 0]
    assert [call.config.language for call in tap.calls] == ["", "", "en-GB"]


async def test_a_fault_in_server_sent_events_is_an_event_and_a_broken_body(gateway, tap):
    tap.fail_after_audio = FAULT
    response = await gateway.post("/tts/sse", json=generation(SHORT))
    body = b""
    while b"event: error" not in body:
        body += (line := await response.content.readline())
        assert line
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()


async def test_the_voice_list_ends_for_a_client_that_pages_through_it(gateway):
    async def ids(**query):
        page = await (await gateway.get("/voices", params=query)).json()
        return [voice["id"] for voice in page["data"]]

    first, second = await ids()
    assert await ids(starting_after=first) == [second]
    assert await ids(starting_after=second) == await ids(ending_before=first) == []
