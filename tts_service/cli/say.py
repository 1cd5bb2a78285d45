"""`onset say`: speaks text to the speakers, a file or a pipe."""

import os
import signal
import stat
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, Literal

import click

import onset
from tts_service.audio.rates import resolve_sample_rate
from tts_service.audio.types import Encoding
from tts_service.cli.client_options import api_key_option, open_client, tls_options
from tts_service.cli.options import Command, cache_dir_option, option
from tts_service.errors import SetupError, TurnError
from tts_service.tools.say import outputs, sources
from tts_service.tools.say.speakers import open_speakers
from tts_service.tools.say.speaking import speak
from tts_service.tools.say.subtitles import Subtitles

# About five seconds of patience with a server that is busy or restarting.
RETRIES = 6

EXAMPLES = """\b
Examples:
  onset say "Hello there."
  onset say "Hello there." -o hello.wav
  onset say --file book.txt -o book.mp3 --subtitles book.srt
  llm "Tell me a story" | onset say --server 127.0.0.1:50051

Flags that show no variable are set by ONSET_SAY_*, such as ONSET_SAY_VOICE.
"""


def _own_option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """Set by ONSET_SAY_*, since ONSET_VOICE and its like mean something else to `onset serve`."""
    variable = "ONSET_SAY_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **settings)


_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path)


@click.command("say", epilog=EXAMPLES)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@_own_option("--file", "-f", type=click.File("rb"), help="Read this text file, of any length.")
@_own_option("--output", "-o", type=_PATH, help="Write here, not to the speakers. - is stdout.")
@_own_option(
    "--format",
    "audio_format",
    type=click.Choice(list(outputs.FORMATS), case_sensitive=False),
    help="The audio format. Default: by the extension, or wav for a stream.",
)
@_own_option("--subtitles", type=_PATH, help="Also write subtitles, to a .srt or .vtt file.")
@_own_option(
    "--voice",
    metavar="VOICE",
    help="A name or path, as for `onset serve`. With --server, one that it has loaded.",
)
@_own_option("--speed", type=click.FloatRange(0.25, 4), metavar="X", help="1 is the usual pace.")
@_own_option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Repeats a rendering.")
@_own_option("--variation", type=click.FloatRange(0, 2), metavar="X", help="Scales randomness.")
@_own_option("--language", metavar="TAG", help="Such as en-GB. It decides how dates are read.")
@_own_option(
    "--sample-rate", type=click.IntRange(8000, 48_000), metavar="HZ", help="Resample to this."
)
@_own_option(
    "--text-format",
    type=click.Choice(["written", "verbatim", "ssml"], case_sensitive=False),
    help="verbatim rewrites nothing. Default: written, or ssml for a .ssml file.",
)
@_own_option("--trace", is_flag=True, help="Show on stderr where each turn's time went.")
@option(
    "--server",
    metavar="ADDRESS",
    help="Use a running server, by its gRPC HOST:PORT or its URL, rather than start one.",
)
@api_key_option
@tls_options("server")
@cache_dir_option
def command(
    words: tuple[str, ...],
    file: BinaryIO | None,
    output: Path | None,
    audio_format: str | None,
    subtitles: Path | None,
    voice: str | None,
    speed: float | None,
    seed: int | None,
    variation: float | None,
    language: str | None,
    sample_rate: int | None,
    text_format: Literal["written", "verbatim", "ssml"] | None,
    trace: bool,
    server: str | None,
    api_key: str | None,
    server_tls: onset.Tls | None,
    cache_dir: Path,
) -> None:
    """Speak TEXT, a file, or whatever is piped in, as it arrives.

    The sound goes to the speakers, unless there is an --output or stdout is piped.
    """
    if output is None and not sys.stdout.isatty():
        output = outputs.STDOUT
    if text_format is None and file and str(file.name).lower().endswith(".ssml"):
        text_format = "ssml"
    is_ssml = text_format == "ssml"
    _check_paths(file, output, subtitles)
    options = onset.Options(
        voice=voice if server else None,
        speed=speed,
        seed=seed,
        variation=variation,
        language=language,
        text_format=text_format,
        sample_rate_hz=None if output else sample_rate,
        priority="batch" if file and output and not outputs.is_stream(output) else None,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed.

    # Whatever the user may have got wrong is opened before the slow start of a service.
    with ExitStack() as stack:
        source = stack.enter_context(_source(words, file, is_ssml))
        cues = None
        if subtitles:
            is_vtt = subtitles.suffix.lower() == ".vtt"
            cues = Subtitles(stack.enter_context(outputs.written(subtitles)), is_vtt, is_ssml)
        sound = stack.enter_context(_output(output, audio_format, sample_rate or 0))
        stack.enter_context(_telemetry(trace))
        if not server:
            from tts_service.server.app import embedded_service  # Slow to import.

            server, server_tls = stack.enter_context(embedded_service(voice, cache_dir)), None
        client = stack.enter_context(open_client(server, api_key, server_tls, RETRIES))
        speak(client, options, source, sound, cues)


def _check_paths(file: BinaryIO | None, output: Path | None, subtitles: Path | None) -> None:
    if subtitles and subtitles.suffix.lower() not in (".srt", ".vtt"):
        raise SetupError(f"--subtitles takes a name that ends in .srt or .vtt, not {subtitles}")
    paths = [Path(str(file.name)) if file else None, output, subtitles]
    files = [path.resolve() for path in paths if path and not outputs.is_stream(path)]
    if len(set(files)) < len(files):
        raise SetupError("--file, --output and --subtitles must be different files")


def _source(
    words: tuple[str, ...], file: BinaryIO | None, is_ssml: bool
) -> AbstractContextManager[sources.Source]:
    if words and file:
        raise click.UsageError("Give TEXT or --file, not both.")
    if file:
        return sources.from_file(file, str(file.name), is_ssml)
    if words and words != ("-",):
        return nullcontext(sources.from_argument(" ".join(words), is_ssml))
    if sys.stdin is None or (not words and sys.stdin.isatty()):
        raise click.UsageError("Give TEXT or --file, or pipe text in.")
    if stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode):
        return sources.from_file(sys.stdin.buffer, "standard input", is_ssml)
    return nullcontext(sources.from_pipe(sys.stdin.fileno(), is_ssml))


def _output(
    path: Path | None, audio_format: str | None, sample_rate: int
) -> AbstractContextManager[outputs.Output]:
    if path is None:
        if audio_format:
            raise SetupError("--format needs somewhere to write: add -o FILE, or a pipe")
        return open_speakers()
    if path == outputs.STDOUT and sys.stdout.isatty():
        raise SetupError("stdout is a terminal, which cannot take audio: pipe it, or use -o FILE")
    encoding = outputs.EXTENSIONS.get(audio_format or path.suffix.lower().removeprefix("."))
    if encoding is None and not outputs.is_stream(path):
        endings = ", ".join(f".{name}" for name in outputs.EXTENSIONS)
        raise SetupError(f"cannot tell the format of {path}: add --format, or end it in {endings}")
    encoding = encoding or Encoding.WAV
    try:
        resolve_sample_rate(encoding, sample_rate, native=sample_rate)
    except TurnError as error:
        raise SetupError(str(error).replace("sample_rate_hz", "--sample-rate")) from None
    return outputs.encoded(path, encoding, sample_rate)


def _telemetry(trace: bool) -> AbstractContextManager[None]:
    if not trace and not any(name.startswith("OTEL_EXPORTER_OTLP_") for name in os.environ):
        return nullcontext()
    # Slow to import.
    from tts_service.server.otel import exporting_telemetry
    from tts_service.tools.say.waterfall import Waterfall

    return exporting_telemetry("onset-say", Waterfall() if trace else None)
