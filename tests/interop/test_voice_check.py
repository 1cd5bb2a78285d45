import re
import sys

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from tests.engines.speaking import MEDIUM, speak, voice_named
from tests.support import tiny_omnivoice, tiny_pocket
from tests.support.calls import samples_of
from tests.support.whisper import MODEL, listener, transcribe, words_of
from tts_service.audio.encoder import Encoder
from tts_service.audio.types import Encoding
from tts_service.cli.main import onset
from tts_service.engines.registry import DEFAULT_VOICE

pytestmark = pytest.mark.usefixtures("never_full")

ROW = re.compile(r"(\S+) +[\d.]+% \((\d+) of (\d+)\) +([\d.]+) +\d+ ms")


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, torch's threads spend most of their time waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def check(voice, *flags, text=None):
    from_stdin = [] if text is None else ["--text", "-"]
    arguments = ["voices", "check", voice, "--asr", MODEL, *from_stdin, *flags]
    return CliRunner().invoke(onset, arguments, input=text, catch_exceptions=False)


def rows_of(result):
    heading, *rows = result.stdout.splitlines()
    assert heading.startswith("STEPS"), result.output
    return [ROW.fullmatch(row).groups() for row in rows]


def test_a_real_voice_gets_one_row_with_few_errors():
    ((steps, errors, words, factor),) = rows_of(check(DEFAULT_VOICE))
    assert steps == "-"
    assert int(errors) < int(words) / 5
    assert float(factor) > 0


def test_a_voice_with_steps_gets_a_row_for_each_and_noise_is_all_errors(tmp_path):
    voice = f"omnivoice:{tiny_omnivoice.build(tmp_path)}"
    rows = rows_of(check(voice, "--steps", "2,4", text="Fetch seven purple kites.\n\n"))
    assert [steps for steps, *_ in rows] == ["2", "4"]
    assert all(int(errors) >= int(words) == 4 for _, errors, words, _ in rows)


def test_an_autoregressive_voice_gets_one_row(tmp_path):
    result = check(tiny_pocket.voice_spec(tmp_path), text="Fetch seven purple kites.")
    ((steps, errors, words, factor),) = rows_of(result)
    assert steps == "-"
    assert int(errors) >= int(words) == 4
    assert float(factor) > 0


@pytest.mark.parametrize(
    ("flags", "text", "words"),
    [
        (["--steps", "8"], None, "has no steps"),
        (["--steps", "8,x"], None, "not a list of step counts"),
        (["--language", "de"], None, "sentences are English"),
        (["--language", "de"], "Hallo", "does not speak 'de'"),
        (["--language", "tlh"], "Hallo", "does not know the language 'tlh'"),
        (["--asr", "/"], None, "Cannot load / as a Whisper model"),
        ([], b"\xff\xfe", "not UTF-8"),
        ([], "\n", "no words"),
    ],
)
def test_bad_input_is_explained(flags, text, words):
    result = check(DEFAULT_VOICE, *flags, text=text)
    assert result.exit_code
    assert words in result.stderr
    assert not result.stdout


def test_without_transformers_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert re.search(r"-m pip install .*\[check\]", check(DEFAULT_VOICE).stderr)


@pytest.mark.parametrize(
    ("language", "written", "heard", "count"),
    [
        ("en", "It's twenty dollars, in colour.", "it is $20 in color", 5),
        ("fr", "L’été, déjà !", "l'été déjà", 2),
        ("hi", "आपकी मेज़ है।", "आपकी मेज़ है", 3),
        ("zh", "OK，你好。", "ok 你 好", 3),
    ],
)
def test_spelling_and_punctuation_are_not_errors(language, written, heard, count):
    words = listener(MODEL).words(written, language)
    assert words == listener(MODEL).words(heard, language)
    assert len(words) == count


def test_speech_after_whispers_first_thirty_seconds_is_heard():
    voice = voice_named(MEDIUM)
    texts = ("Good morning to you.", "Please open the window.")
    first, last = (speak(voice, text, seed=1).audio for text in texts)
    rate = voice.info.sample_rate
    audio = np.concatenate([first, np.zeros(30 * rate, np.float32), last])
    heard = transcribe(samples_of(Encoder(Encoding.PCM_S16LE, rate, 16_000).encode(audio)))
    assert {"morning", "window"} <= set(words_of(heard))
