"""A voice that learns a segment's length only at the end, through every way of calling it."""

import itertools
import json
import re
import subprocess
import wave

import pytest

import onset
from tests.gateway.sockets import kind, send
from tests.gateway.sockets import until as until_ending
from tests.gateway.vendors.talk import audio_in, generation, output, until, words_in
from tests.support.calls import streamed, synthesize
from tests.support.servers import ONSET, running_server
from tests.support.tiny_pocket import SAMPLE_RATE, voice_spec
from tts_service.engines.registry import DEFAULT_VOICE

TEXT = "Good morning to you. How can I help you today?"
VOICE = {"mode": "id", "id": "tiny"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    spec = voice_spec(tmp_path_factory.mktemp("pocket"))
    with running_server("--voice", spec, "--voice", DEFAULT_VOICE) as running:
        yield running


def ms(pcm):
    return len(pcm) // 2 * 1000 // SAMPLE_RATE


async def test_each_segments_end_follows_its_audio_even_from_the_cache(stub):
    made, cached = [await streamed(stub, TEXT, seed=1) for _ in range(2)]
    assert (cached.audio, cached.all("finished")[0].compute_ms) == (made.audio, 0)
    for stream in made, cached:
        kinds = [name for name, _ in itertools.groupby(stream.kinds)]
        assert kinds == ["started", *["segment", "audio", "segment_end"] * 2, "finished"]
        first, second = stream.all("segment_end")
        assert (first.index, second.index, second.end_ms) == (0, 1, ms(stream.audio))
        times = [(each.start_ms, each.end_ms) for each in stream.all("segment")]
        assert times == [(0, 0), (first.end_ms, 0)]


async def test_a_segment_that_is_only_a_pause_ends_too(stub):
    ssml = '<speak><break time="300ms"/>Hello there.</speak>'
    stream = await streamed(stub, ssml, text_format="TEXT_FORMAT_SSML")
    assert [each.index for each in stream.all("segment_end")] == [0, 1]
    assert stream.all("segment_end")[0].end_ms == 300


async def test_other_voices_send_none(stub, http):
    stream = await streamed(stub, TEXT, voice=DEFAULT_VOICE)
    assert "segment_end" not in stream.kinds
    assert all(segment.end_ms for segment in stream.all("segment"))
    async with http.get("/v1/voices") as response:
        assert [v["sends_segment_end"] for v in (await response.json())["voices"]] == [True, False]


async def test_a_whole_turn_has_the_ends_in_its_segments(stub, server):
    ends = [each.end_ms for each in (await streamed(stub, TEXT, seed=2)).all("segment_end")]
    assert [each.end_ms for each in (await synthesize(stub, TEXT, seed=2)).segments] == ends
    async with onset.AsyncClient(server.http) as client:
        assert [each.end_ms for each in (await client.synthesize(TEXT, seed=2)).segments] == ends


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_the_client_counts_a_segment_as_heard_only_at_its_end(server, transport):
    with onset.Client(getattr(server, transport)) as client:
        assert client.voices()[0].sends_segment_end
        turn, heard, ends = client.stream(TEXT), [], []
        for event in turn:
            if isinstance(event, onset.Segment):
                heard.append(turn.text_heard(10**6))
            elif isinstance(event, onset.SegmentEnd):
                ends.append(event.end_ms)
    assert heard == ["", "Good morning to you."]
    assert [turn.text_heard(ends[0] - 1), turn.text_heard(ends[1])] == ["", TEXT]


async def test_turns_on_one_socket_follow_each_other(http):
    async with http.ws_connect("/v1/stream") as socket:
        await send(socket, *[{"text": TEXT, "end": True}] * 2)
        for _ in range(2):
            kinds = list(map(kind, await until_ending(socket)))
            assert (kinds.count("segment_end"), kinds[-2:]) == (2, ["segment_end", "finished"])


async def test_cartesias_words_cover_the_audio(http):
    wanted = generation(TEXT, voice=VOICE, add_timestamps=True, output_format=output(rate=24_000))
    async with http.ws_connect("/tts/websocket") as socket:
        await socket.send_json(wanted)
        messages = await until(socket, type="done")
    words = words_in(messages)
    assert [word for word, _, _ in words] == TEXT.split()
    assert all(start < end for _, start, end in words)
    assert words[-1][2] == pytest.approx(ms(audio_in(messages, "data")) / 1000, abs=0.002)


@pytest.mark.parametrize("route", ["with-timestamps", "stream/with-timestamps"])
async def test_elevenlabs_characters_cover_the_audio(http, route):
    url = f"/v1/text-to-speech/tiny/{route}?output_format=pcm_24000"
    async with http.post(url, json={"text": TEXT}) as response:
        messages = list(map(json.loads, (await response.text()).splitlines()))
    alignments = [each["alignment"] for each in messages if each["alignment"]]
    ends = [end for each in alignments for end in each["character_end_times_seconds"]]
    assert "".join("".join(each["characters"]) for each in alignments) == TEXT
    assert 0 < ends[0] < ends[-1] == pytest.approx(ms(audio_in(messages, "audio_base64")) / 1000)
    assert ends == sorted(ends)


def test_subtitles_last_as_long_as_the_speech(server, tmp_path):
    audio, subtitles = tmp_path / "out.wav", tmp_path / "out.srt"
    say = [ONSET, "say", TEXT, "--server", server.grpc, "-o", audio, "--subtitles", subtitles]
    subprocess.run(say, check=True)
    times = [int(s + ms) for s, ms in re.findall(r"(\d\d),(\d{3})", subtitles.read_text())]
    with wave.open(str(audio)) as file:
        length_ms = 1000 * file.getnframes() / file.getframerate()
    assert len(times) == 4
    assert times == sorted(times)
    assert 0.7 * length_ms < times[-1] <= length_ms + 1
