"""`onset say`: speaks text to the speakers, a file or a pipe."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, Literal

import click

import onset
from tts_service.audio.rates import HIGHEST_RATE, LOWEST_RATE
from tts_service.cli.client_options import api_key_option, open_client, tls_options
from tts_service.cli.options import EXISTING_FILE, cache_dir_option, option, own_option
from tts_service.errors import SetupError
from tts_service.tools.say import outputs, sources
from tts_service.tools.say.app import RETRIES, SaySettings, say

EXAMPLES = """\b
Examples:
  onset say "Hello there."
  onset say "Hello there." -o hello.wav
  onset say --file book.txt -o book.mp3 --subtitles book.srt
  llm "Tell me a story" | onset say --server 127.0.0.1:50051

Flags that show no variable are set by ONSET_SAY_*, such as ONSET_SAY_VOICE.
"""


_say_option = own_option("say")


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding, such as utf-8 or cp1251") from None
    return name


_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path)


@click.command("say", epilog=EXAMPLES)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@_say_option("--file", "-f", type=click.File("rb"), help="Read this text file.")
@_say_option(
    "--encoding",
    type=_text_encoding,
    metavar="NAME",
    help="Of the file or pipe, such as cp1251. Default: detected.",
)
@_say_option("--output", "-o", type=_PATH, help="Write here, not to the speakers. - is stdout.")
@_say_option(
    "--format",
    "audio_format",
    type=click.Choice(list(outputs.FORMATS), case_sensitive=False),
    help="The audio format. Default: by the extension, or wav for a stream.",
)
@_say_option("--subtitles", type=_PATH, help="Also write subtitles, to a .srt or .vtt file.")
@_say_option(
    "--voice",
    metavar="VOICE",
    help="A name or path, as for `onset serve`. With --server, one that it has loaded.",
)
@_say_option("--speed", type=click.FloatRange(0.25, 4), metavar="X", help="1 is the usual pace.")
@_say_option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Repeats a rendering.")
@_say_option("--variation", type=click.FloatRange(0, 2), metavar="X", help="Scales randomness.")
@_say_option("--language", metavar="TAG", help="Such as en-GB. It decides how dates are read.")
@_say_option(
    "--sample-rate",
    type=click.IntRange(LOWEST_RATE, HIGHEST_RATE),
    metavar="HZ",
    help="Resample to this.",
)
@_say_option(
    "--text-format",
    type=click.Choice(["written", "verbatim", "ssml"], case_sensitive=False),
    help="verbatim rewrites nothing. Default: written, or ssml for a .ssml file.",
)
@_say_option(
    "--pronunciations", type=EXISTING_FILE, help="How to say words, in TOML, as for `onset serve`."
)
@_say_option("--trace", is_flag=True, help="Show on stderr where each turn's time went.")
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
    encoding: str | None,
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
    pronunciations: Path | None,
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
    if audio_format and output is None:
        raise SetupError("--format needs somewhere to write: add -o FILE, or a pipe")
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
    settings = SaySettings(
        options,
        output,
        audio_format,
        sample_rate,
        subtitles,
        trace,
        voice,
        cache_dir,
        pronunciations,
    )
    source = _source(words, file, text_format == "ssml", encoding)
    with open_client(server, api_key, server_tls, RETRIES) if server else nullcontext() as client:
        say(source, settings, client)


def _check_paths(file: BinaryIO | None, output: Path | None, subtitles: Path | None) -> None:
    if subtitles and subtitles.suffix.lower() not in (".srt", ".vtt"):
        raise SetupError(f"--subtitles takes a name that ends in .srt or .vtt, not {subtitles}")
    paths = [Path(str(file.name)) if file else None, output, subtitles]
    files = [path.resolve() for path in paths if path and not outputs.is_stream(path)]
    if len(set(files)) < len(files):
        raise SetupError("--file, --output and --subtitles must be different files")


def _source(
    words: tuple[str, ...], file: BinaryIO | None, is_ssml: bool, encoding: str | None
) -> sources.Source:
    if words and file:
        raise click.UsageError("Give TEXT or --file, not both.")
    if file:
        return sources.from_file(file, str(file.name), is_ssml, encoding)
    if words and words != ("-",):
        return sources.from_argument(" ".join(words), is_ssml)
    if sys.stdin is None or (not words and sys.stdin.isatty()):
        raise click.UsageError("Give TEXT or --file, or pipe text in.")
    return sources.from_stdin(sys.stdin.buffer, is_ssml, encoding)
