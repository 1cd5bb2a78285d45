"""`onset say` against the real service."""

import os
import re
import signal
import subprocess
import sys
import termios
import wave
from contextlib import contextmanager
from pathlib import Path

import av
import pytest
from click.testing import CliRunner

import onset
from tests.support.servers import ONSET
from tts_service.cli import main
from tts_service.tools.say import sources

TEXT = "Hello there."


@pytest.fixture(autouse=True)
def folder(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONSET_SERVER", server.grpc)
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def say(*arguments):
    return CliRunner().invoke(main.onset, ["say", *arguments], catch_exceptions=False)


@contextmanager
def running_say(*arguments, **streams):
    with subprocess.Popen([ONSET, "say", *arguments], **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_file_holds_what_the_service_said(server):
    with onset.Client(server.grpc, retries=10) as client:
        voice = client.voices()[1].name
        speech = client.synthesize(TEXT, voice=voice, seed=3, speed=1.5)
    say(*TEXT.split(), "-o", "a.wav", "--voice", voice, "--seed", "3", "--speed", "1.5")
    with wave.open("a.wav") as file:
        assert (file.getframerate(), file.getnframes()) == (22_050, len(speech.audio) // 2)


@pytest.mark.parametrize(
    ("arguments", "codec", "rate"),
    [
        (["a.MP3"], "mp3", 22_050),
        (["a.ogg"], "opus", 48_000),
        (["a.flac", "--sample-rate", "16000"], "flac", 16_000),
        (["a.audio", "--format", "aac"], "aac", 22_050),
    ],
)
def test_formats(arguments, codec, rate):
    assert say(TEXT, "-o", *arguments).exit_code == 0
    with av.open(arguments[0]) as file:
        stream = file.streams.audio[0]
        assert (stream.codec.canonical_name, stream.rate) == (codec, rate)
        assert file.duration > 400_000


def test_many_turns_make_one_file_with_one_timeline(monkeypatch):
    monkeypatch.setattr(sources, "TURN_CHARS", 62)
    book = "# **Part** one\r\n\r\nIt cost $5, which was far too\r\nmuch for us.\r\n\r\nWe left."
    Path("book.txt").write_text(book, "utf-16", newline="")
    assert say("--file", "book.txt", "-o", "book.wav", "--subtitles", "book.vtt").exit_code == 0
    cues = re.findall(r"00:00:(\S+) --> 00:00:(\S+)\n(.+)", Path("book.vtt").read_text())
    lines = ["Part one", "It cost $5, which was far too much for us.", "We left."]
    assert [text for *_, text in cues] == lines
    times = [float(time) for cue in cues for time in cue[:2]]
    with wave.open("book.wav") as file:
        length_s = file.getnframes() / file.getframerate()
    assert times == sorted(times)
    assert length_s - 1.5 < times[-1] <= length_s


@pytest.mark.parametrize(
    ("text", "text_format", "shown"),
    [
        ('- "Well," (**he**) — [see](a.html)?', "written", '"Well," (he) — see?'),
        ('<speak>Tom &amp;<break/><sub alias="Jo">J</sub>, hi!</speak>', "ssml", "Tom & J, hi!"),
    ],
)
def test_subtitles_have_the_punctuation_but_not_the_markup(text, text_format, shown):
    say("-o", "a.pcm", "--subtitles", "a.srt", "--text-format", text_format, "--", text)
    assert Path("a.srt").read_text().split("\n")[2:] == [shown, "", ""]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" ", "-o", "old.wav"], "nothing to say"),
        ([TEXT, "-o", "old.wav", "--voice", "nobody", "--subtitles", "a.srt"], "nobody"),
        (["<speak>Hello there. <p>Bye</speak>", "--text-format", "ssml", "-o", "old.wav"], "SSML"),
        ([TEXT, "-o", "a.m4a"], "cannot tell the format"),
        ([TEXT, "-o", "missing/a.wav"], "cannot write missing/a.wav: No such file"),
        ([TEXT, "-o", "a.opus", "--sample-rate", "44100"], "--sample-rate is 44100"),
        ([TEXT, "-o", "old.wav", "--subtitles", "a.txt"], ".srt or .vtt"),
        (["--file", "old.wav", "-o", "old.wav"], "must be different files"),
        ([TEXT, "-o", "old.wav", "--server", "http://"], "expected a URL"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_folder_as_it_was(arguments, message):
    Path("old.wav").write_text("precious")
    result = say(*arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.wav", "precious")]


def test_a_live_pipe_is_spoken_before_it_ends_and_a_kill_leaves_no_file():
    with running_say(
        "--subtitles", "a.srt", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(b"The first sentence is here. The sec")
        process.stdin.flush()
        assert process.stdout.read(8000).startswith(b"RIFF")
        process.terminate()
        process.stdout.read()
        assert process.wait() != 0
    assert not list(Path().iterdir())


def test_a_redirected_wav_has_its_true_length():
    Path("in.txt").write_text(TEXT)
    with Path("in.txt").open() as text, Path("a.wav").open("wb") as audio:
        subprocess.run([ONSET, "say"], stdin=text, stdout=audio, check=True)
    with wave.open("a.wav") as file:
        assert file.getnframes() * 2 + 44 == Path("a.wav").stat().st_size > 10_000


def test_encoding_names_a_codec():
    Path("in.txt").write_bytes("Déjà vu.".encode("mac_roman"))
    say("-f", "in.txt", "--encoding", "mac_roman", "-o", "a.wav", "--subtitles", "a.srt")
    assert "Déjà vu." in Path("a.srt").read_text()
    assert "not a text encoding" in say("-f", "in.txt", "--encoding", "zip").stderr


def test_a_file_shows_its_progress_on_a_terminal(monkeypatch):
    Path("in.txt").write_text("Go home. Go away.")
    monkeypatch.setenv("TQDM_MININTERVAL", "0")
    monkeypatch.setenv("TQDM_MINITERS", "1")
    at_once = (
        "from tts_service.cli.main import main; from tts_service.tools.say import app; "
        "app.PROGRESS_AFTER_S = 0; main()"
    )
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb") as shown, os.fdopen(terminal, "wb", buffering=0) as stderr:
        termios.tcsetwinsize(terminal, (24, 80))
        command = [sys.executable, "-c", at_once, "say", "-f", "in.txt", "-o", "a.wav"]
        subprocess.run(command, stderr=stderr, check=True)
        stderr.write(b"\n")
        before, halfway, after = map(int, re.findall(rb"(\d+)%", shown.readline()))
    assert before == 0 < halfway < 90 < after
