import asyncio
import json
import socket
from itertools import groupby

import pytest
from zeroconf.asyncio import AsyncServiceBrowser, AsyncZeroconf

from gateway_aio import GatewayLimits, Lifecycle
from onset.v1 import tts_pb2 as pb
from tests.gateway.speech import FAULT, LONG, SEVERAL_VOICES, SHORT, direct, is_same_pcm
from tests.gateway.wyoming import connected, event, listening
from tests.support.waiting import PATIENCE_S

SPEECH = ["audio-start", "audio-chunk", "audio-stop"]
START, STOP = event("synthesize-start"), event("synthesize-stop")


@pytest.fixture
async def client(no_logged_errors, tap, limits):
    async with listening(tap.address, limits) as address, connected(address) as client:
        yield client


def kinds(events):
    return [kind for kind, _ in groupby(each["type"] for each in events)]


def text_of(call):
    return "".join(request.text for request in call.requests)


async def test_info_lists_languages_and_speakers(client, tap):
    many = [f"speaker-{number}" for number in range(5_000)]  # More than a line may hold.
    tap.voices = [*SEVERAL_VOICES, pb.Voice(name="any", variants=many)]
    client.send(b'{"type": "describe"}\n')
    (program,) = (await client.receive())["tts"]
    amy, _, kokoro, polyglot = program["voices"]
    assert (amy["name"], amy["languages"], amy["speakers"]) == ("amy", ["en_US"], None)
    assert kokoro["speakers"] == [{"name": "af_heart"}, {"name": "bf_emma"}]
    assert {"de", "en"} < set(polyglot["languages"])


async def test_a_whole_text_gives_the_services_audio(client, server):
    expected = direct(server, SHORT).audio  # The cache then repeats this rendering.
    client.send(event("synthesize", text=SHORT))
    events = await client.until("audio-stop")
    assert kinds(events) == SPEECH
    assert {(e["rate"], e["width"], e["channels"]) for e in events[:-1]} == {(22_050, 2, 1)}
    assert is_same_pcm(b"".join(each["payload"] for each in events), expected)


async def test_requests_are_answered_in_order_even_after_a_half_close(client):
    stream = START, event("synthesize-chunk", text=SHORT), STOP
    client.send(*stream, event("synthesize", text=SHORT), *stream, b'{"type": "ping"}')
    client.writer.write_eof()
    streamed = [*SPEECH, "synthesize-stopped"]
    assert kinds(await client.rest()) == [*streamed, *SPEECH, *streamed, "pong"]


@pytest.mark.parametrize("chunks", [["Hello ", "", "there."], []])
async def test_a_stream_is_spoken_once_though_its_text_is_repeated(client, tap, chunks):
    client.send(START, *(event("synthesize-chunk", text=chunk) for chunk in chunks))
    client.send(event("synthesize", text=SHORT), STOP)
    assert kinds(await client.until("synthesize-stopped")) == [*SPEECH, "synthesize-stopped"]
    assert [text_of(call) for call in tap.calls] == [SHORT]


async def test_no_text_still_starts_and_stops_the_audio(client):
    client.send(event("synthesize", text=""), START, STOP)
    events = await client.until("synthesize-stopped")
    assert kinds(events) == [*["audio-start", "audio-stop"] * 2, "synthesize-stopped"]


async def test_data_may_be_in_the_line_and_other_events_are_ignored(client, tap):
    client.send(b'{"type": "audio-chunk", "data": null, "payload_length": 3}\r\n\n\n\n')
    client.send(event("select-program", name="onset"), event("ping", text="né"))
    assert (await client.receive())["text"] == "né"
    data = json.dumps({"text": "Hi."})
    in_line = {"text": "Overridden.", "voice": {"name": "en_US-john-medium"}}
    header = {"type": "synthesize", "data": in_line, "data_length": len(data)}
    client.send(f"{json.dumps(header)}\n{data}".encode())
    await client.until("audio-stop")
    assert (text_of(tap.calls[0]), tap.calls[0].config.voice) == ("Hi.", "en_US-john-medium")


@pytest.mark.parametrize(
    ("voice", "name", "language"),
    [
        ({"name": "kokoro", "speaker": "bf_emma"}, "kokoro#bf_emma", ""),
        ({"name": "kokoro#af_heart", "speaker": 0}, "kokoro#0", ""),
        ({"name": "amy", "speaker": None, "language": "en_GB"}, "amy", "en_GB"),
        ({"language": "en_GB"}, "kokoro", "en_GB"),
        ({"language": "de"}, "eva", "de"),
        ({"language": "fr"}, "", "fr"),
        ("eva", "eva", ""),
    ],
)
async def test_a_voice_is_chosen_by_name_speaker_or_language(client, tap, voice, name, language):
    tap.voices = SEVERAL_VOICES
    client.send(event("synthesize", text=SHORT, voice=voice))
    await client.receive()
    assert (tap.calls[0].config.voice, tap.calls[0].config.language) == (name, language)


@pytest.mark.parametrize(
    ("sent", "code", "named"),
    [
        (b"POST / HTTP/1.1\r\n", "BAD_FIELD", "not JSON"),
        (b"{}\n", "BAD_FIELD", "needs a type"),
        (b'{"type": "ping", "data_length": -1}\n', "BAD_FIELD", "data_length"),
        (b'{"type": "ping", "data_length": 2}\n[]', "BAD_FIELD", "not a list"),
        (b'{"type": "ping", "data_length": 9999999999}\n', "OVER_LIMIT", "1,048,576"),
        (b'{"type": "ping", "payload_length": 1048576}\n', "OVER_LIMIT", "1,048,576"),
        (b" " * 2**22, "OVER_LIMIT", "1,048,576"),
        (b'{"type": "synthesize", "data": {"text": "\\ud800"}}\n', "BAD_FIELD", "surrogate"),
        (event("synthesize"), "BAD_FIELD", "text is missing"),
        (event("synthesize", text="a" * 100_001), "OVER_LIMIT", "100,000"),
        (event("synthesize", text="Hi", voice=[]), "BAD_FIELD", "voice must be an object"),
        (event("synthesize", text="Hi", voice={"name": "x"}), "UNKNOWN_VOICE", "john"),
        (event("synthesize", text="<speak></p>", text_format="ssml"), "BAD_SSML", ""),
        (event("synthesize-chunk", text="Hi"), "BAD_FIELD", "needs a synthesize-start"),
        (START + START, "BAD_FIELD", "synthesize-stop"),
    ],
    ids=lambda value: repr(value)[:50],
)
async def test_a_mistake_is_named_and_ends_the_connection(client, sent, code, named):
    client.send(sent)
    (error,) = await client.rest()
    assert (error["type"], error["code"]) == ("error", code)
    assert named in error["text"]


@pytest.mark.parametrize("limits", [GatewayLimits(body_bytes=100)])
async def test_an_event_may_be_as_large_as_the_limit(client):
    largest = b'{"type": "ping"}'.ljust(99) + b"\n"
    client.send(largest, b" " + largest)
    assert kinds(await client.rest()) == ["pong", "error"]


async def test_a_turn_that_fails_before_its_audio_sends_only_the_error(client, tap):
    tap.fail_before_audio = FAULT
    client.send(event("synthesize", text=SHORT))
    assert kinds(await client.rest()) == ["error"]


async def test_a_fault_after_audio_never_looks_like_an_ending(client, tap):
    tap.fail_after_audio = FAULT
    client.send(START, event("synthesize-chunk", text=LONG), STOP)
    assert kinds(await client.rest()) == ["audio-start", "audio-chunk", "error"]


@pytest.mark.parametrize(
    "sent",
    [event("synthesize", text=LONG), START + event("synthesize-chunk", text=LONG)],
    ids=["whole", "streamed"],
)
async def test_leaving_cancels_the_turn(client, tap, sent):
    client.send(sent)
    await client.until("audio-chunk")
    client.writer.close()
    await tap.calls[0].over.wait()
    assert not tap.calls[0].is_finished


async def test_draining_finishes_the_turn_and_then_closes(no_logged_errors, tap, limits):
    lifecycle = Lifecycle()
    async with listening(tap.address, limits, lifecycle) as address, connected(address) as client:
        client.send(START, event("synthesize-chunk", text=f"{SHORT} And"))
        await client.until("audio-chunk")
        draining = asyncio.create_task(lifecycle.drain())
        await lifecycle.draining.wait()
        client.send(event("synthesize-chunk", text=" goodbye."), STOP)
        assert kinds(await client.rest())[-2:] == ["audio-stop", "synthesize-stopped"]
        await draining


async def test_zeroconf_announces_the_port_and_withdraws_it(no_logged_errors, tap, limits):
    kind, changes = "_wyoming._tcp.local.", asyncio.Queue()

    def note(name, state_change, **_):
        changes.put_nowait((name, state_change.name))

    async def until(change):
        while await changes.get() != change:
            pass

    async with (
        AsyncZeroconf(interfaces=["127.0.0.1"]) as zeroconf,
        AsyncServiceBrowser(zeroconf.zeroconf, kind, handlers=[note]),
    ):
        async with listening(tap.address, limits, zeroconf=True) as address:
            port = address.rpartition(":")[2]
            name = f"onset-{socket.gethostname().partition('.')[0][:40]}-{port}.{kind}"
            await until((name, "Added"))
            found = await zeroconf.async_get_service_info(kind, name, PATIENCE_S * 1000)
            assert f"{found.parsed_addresses()[0]}:{found.port}" == address
        await until((name, "Removed"))
