"""Kokoro's real voices, served beside a Piper voice. Their files come from the npm package."""

import asyncio
import subprocess
import tarfile
from pathlib import Path

import grpc
import numpy as np
import pytest

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.engines.kokoro.folders import model_folder
from tests.support.calls import SENTENCE, failure_of, samples_of, streamed, synthesize
from tests.support.phonemes import checked_phonemes
from tests.support.servers import running_server
from tests.support.whisper import transcribe, words_of
from tts_service.engines.kokoro.gains import GAINS
from tts_service.engines.kokoro.languages import LANGUAGES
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
    specs = [f"kokoro:{folder}", DEFAULT_VOICE, *others]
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


def test_every_published_speaker_on_offer_has_a_gain(folder):
    names = {path.stem for path in folder.glob("voices/*.bin")}
    assert GAINS.keys() == {name for name in names if name[0] in LANGUAGES}


@pytest.mark.parametrize("speed", [0.5, 1, 3])
async def test_phonemes_are_ipa_and_lie_in_their_words(stub, speed):
    _, segments = await spoken(stub, "I chose, little bird.", phonemes=True, speed=speed)
    assert checked_phonemes(segments) == {
        "I": "aɪ",
        "chose": "tʃ ˈoʊ z",
        "little": "l ˈɪ ɾ ə l",
        "bird": "b ˈɜː d",
    }
