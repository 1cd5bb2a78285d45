"""Kokoro's real voices, served beside a Piper voice. Their files come from the npm package."""

import asyncio
import subprocess
import sys
import tarfile
from pathlib import Path

import aiohttp
import grpc
import numpy as np
import pytest

from benchmarks.sections.kokoro_quality import mel_distance_db
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.engines.kokoro.folders import model_folder
from tests.support.calls import SENTENCE, failure_of, samples_of, streamed, synthesize
from tests.support.docs import ROOT
from tests.support.phonemes import checked_phonemes
from tests.support.servers import running_server
from tests.support.whisper import transcribe, words_of
from tts_service.engines.kokoro.files import KokoroFiles
from tts_service.engines.kokoro.gains import GAINS
from tts_service.engines.kokoro.languages import LANGUAGES
from tts_service.engines.kokoro.moments import FIT, Fit, fingerprint
from tts_service.engines.registry import DEFAULT_VOICE
from tts_service.files import default_cache_dir

RATE = 16_000
SHORT = "Your table is ready by the window."
OTHER_LANGUAGES = {
    "es": ("ef_dora", "Su mesa está lista junto a la ventana."),
    "fr": ("ff_siwis", "Nous allons prendre le train pour Paris."),
    "it": ("if_sara", "Il suo tavolo è pronto vicino alla finestra."),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    archive = default_cache_dir() / "tests/kokoro-js-1.2.1.tgz"
    if not archive.exists():
        archive.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "pack", "-s", "kokoro-js@1.2.1"], cwd=archive.parent, check=True)
    folder = model_folder(tmp_path_factory.mktemp("kokoro"))
    with tarfile.open(archive) as package:
        for member in package:
            if member.name.startswith("package/voices/"):
                voice = folder / "voices" / Path(member.name).name
                voice.write_bytes(package.extractfile(member).read())
    return folder


@pytest.fixture(scope="module")
def both_engines(folder):
    others = [f"{tag}=kokoro:{folder}#{name}" for tag, (name, _) in OTHER_LANGUAGES.items()]
    specs = [f"kokoro:{folder}", DEFAULT_VOICE, *others, f"hi=kokoro:{folder}#hf_alpha"]
    with running_server(*(f"--voice={spec}" for spec in specs)) as server:
        yield server


@pytest.fixture
async def stub(both_engines):
    async with grpc.aio.insecure_channel(both_engines.grpc) as channel:
        yield TextToSpeechServiceStub(channel)


def heard(audio, language="en"):
    return words_of(transcribe(audio, language, "openai/whisper-base"))


async def spoken(stub, text, **config):
    response = await synthesize(stub, text, sample_rate_hz=RATE, **config)
    return samples_of(response.audio), response.segments


async def test_kokoro_and_piper_speak_side_by_side(stub):
    # As batch work, so that a slow machine has no cause to refuse either turn.
    kokoro, piper = await asyncio.gather(
        streamed(stub, SENTENCE, priority="PRIORITY_BATCH", sample_rate_hz=RATE),
        streamed(stub, SHORT, voice=DEFAULT_VOICE, seed=1, sample_rate_hz=RATE),
    )
    clauses = [segment.text for segment in kokoro.all("segment")]
    assert [clause.split()[-1] for clause in clauses] == ["noon,", "that."]
    assert heard(samples_of(kokoro.audio)) == words_of(SENTENCE)
    assert heard(samples_of(piper.audio)) == words_of(SHORT)


@pytest.mark.parametrize("speaker", ["af_heart", "af_nova", "am_fenrir", "bf_emma"])
async def test_speakers_are_understood_start_at_once_and_share_a_level(stub, speaker):
    text = "I can bring you a menu first."
    audio, _ = await spoken(stub, text, voice=f"kokoro#{speaker}", sentence_pause_ms=0)
    audible = np.flatnonzero(np.abs(audio) > 0.004)
    assert heard(audio) == words_of(text)
    assert audible[0] < 0.03 * RATE
    assert 0.1 * RATE < len(audio) - audible[-1] < 0.25 * RATE
    assert 0.05 < np.sqrt(np.mean(audio**2)) < 0.13
    assert np.abs(audio).max() < 0.9


@pytest.mark.parametrize("language", OTHER_LANGUAGES)
async def test_other_languages_are_understood(stub, language):
    _, text = OTHER_LANGUAGES[language]
    audio, _ = await spoken(stub, text, voice=language)
    assert heard(audio, language) == words_of(text)


async def test_word_times_cut_the_audio_between_words(stub):
    audio, (segment,) = await spoken(stub, SHORT)
    cut = segment.words[4].start_ms * RATE // 1000
    assert heard(audio[:cut]) + heard(audio[cut:]) == words_of(SHORT)
    assert heard(audio[cut:]) == ["by", "the", "window"]
    assert segment.words[0].start_ms < 50


@pytest.mark.parametrize("speed", [0.25, 2, 4])
async def test_speed_holds_over_the_whole_range(stub, speed):
    usual, _ = await spoken(stub, SHORT, sentence_pause_ms=0)
    audio, (segment,) = await spoken(stub, SHORT, speed=speed, sentence_pause_ms=0)
    assert len(usual) / len(audio) == pytest.approx(speed, rel=0.15)
    assert segment.words[-1].start_ms / segment.end_ms == pytest.approx(0.65, abs=0.1)
    if speed <= 2:
        assert heard(audio) == words_of(SHORT)


async def test_ipa_replaces_a_word(stub):
    pronunciations = [{"written": "table", "ipa": "ˈkɔːfi"}]
    audio, _ = await spoken(stub, SHORT, pronunciations=pronunciations)
    assert heard(audio) == words_of(SHORT.replace("table", "coffee"))


@pytest.mark.parametrize("option", [{"variation": 0}, {"steps": 8}, {"language": "es"}])
async def test_what_kokoro_cannot_honour_is_refused(stub, option):
    assert (await failure_of(synthesize(stub, SHORT, **option))).reason == "UNSUPPORTED_OPTION"


@pytest.mark.parametrize(
    ("voice", "text"),
    [
        ("af_heart", SHORT),
        ("bm_george(2)+af_sky", "Shall I put you by the fire instead?"),
        ("hi#hm_omega", "आपकी मेज़ खिड़की के पास तैयार है."),
        *((tag, text) for tag, (_, text) in OTHER_LANGUAGES.items()),
    ],
)
async def test_the_streamed_sound_is_close_to_the_exact_one(stub, voice, text):
    soon, exact = [
        await streamed(stub, text, voice=voice, priority=priority, sentence_pause_ms=0)
        for priority in ("PRIORITY_INTERACTIVE", "PRIORITY_BATCH")
    ]
    assert 0.1 < mel_distance_db([samples_of(exact.audio)], [samples_of(soon.audio)]) < 2


async def test_a_blend_is_one_voice_however_it_is_written_and_sent(stub, both_engines):
    text, wanted = "Good evening to you.", "kokoro#af_bella(2)+af_sky(1)"
    audio = (await synthesize(stub, text, voice=wanted)).audio
    assert (await synthesize(stub, text, voice="af_bella")).audio != audio
    assert (await synthesize(stub, text, voice="af_bella(1) + af_sky(.5)")).audio == audio
    cartesia = {"container": "raw", "encoding": "pcm_s16le", "sample_rate": 24_000}
    blend = "af_bella(2)+af_sky"
    bodies = {
        "/v1/audio/speech": {"input": text, "voice": blend, "response_format": "pcm"},
        f"/v1/text-to-speech/{blend}?output_format=pcm_24000": {"text": text},
        "/tts/bytes": {"transcript": text, "voice": {"id": blend}, "output_format": cartesia},
    }
    async with aiohttp.ClientSession(both_engines.http) as http:
        for path, body in bodies.items():
            assert await (await http.post(path, json=body)).read() == audio, path
        async with http.ws_connect(f"/v1/text-to-speech/{blend}/stream-input") as socket:
            await socket.send_json({"text": "Hi. ", "flush": True})
            assert (await socket.receive_json())["audio"]


def test_every_published_speaker_on_offer_has_a_gain_and_is_fitted(folder):
    files = KokoroFiles(folder)
    names = [name for name in files.speakers() if name[0] in LANGUAGES]
    assert sorted(GAINS) == names
    assert Fit.load().speakers.tolist() == [fingerprint(files.read_styles(name)) for name in names]
    assert FIT.stat().st_size < 10_000_000


def test_the_script_makes_a_fit(folder, tmp_path):
    command = [sys.executable, ROOT / "scripts/fit_kokoro.py", folder, "--clips", "4"]
    subprocess.run([*command, "--output", tmp_path / "fit.npz"], check=True)
    made, shipped = Fit.load(tmp_path / "fit.npz"), Fit.load()
    assert made.checkpoint == shipped.checkpoint
    assert made.examples.shape == (4, shipped.examples.shape[1])
    assert np.corrcoef(made.usual, shipped.usual)[0, 1] > 0.95


@pytest.mark.parametrize("speed", [0.5, 1, 3])
async def test_phonemes_are_ipa_and_lie_in_their_words(stub, speed):
    _, segments = await spoken(stub, "I chose, little bird.", phonemes=True, speed=speed)
    assert checked_phonemes(segments) == {
        "I": "aɪ",
        "chose": "tʃ ˈoʊ z",
        "little": "l ˈɪ ɾ ə l",
        "bird": "b ˈɜː d",
    }
