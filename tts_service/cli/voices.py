"""`onset voices`: lists the published voices or a server's, and fetches or checks a voice."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import click
from babel import Locale
from click.core import ParameterSource

from onset import Tls
from tts_service.cli.client_options import api_key_option, open_client, tls_options
from tts_service.cli.options import cache_dir_option, option, runtime_option
from tts_service.engines.kokoro.files import DOWNLOAD_MB
from tts_service.engines.kokoro.gains import GAINS
from tts_service.engines.kokoro.languages import LANGUAGES
from tts_service.engines.placement import AUTO, Placement, choose_placement
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.engines.vits.formats.piper.catalogue import Listing, downloaded_listings, listings
from tts_service.errors import SetupError
from tts_service.text.language import primary_subtag
from tts_service.tools import voice_check

SHOWN_VARIANTS = 5
_CHECK_ROW = "{:<7}{:<21}{:<18}{}"


@click.group(invoke_without_command=True)
@option("--language", metavar="LANGUAGE", help="Only this one: de, pt-BR or French.")
@option(
    "--server",
    metavar="ADDRESS",
    help="List what a server has loaded instead, by its gRPC HOST:PORT or its URL.",
)
@api_key_option
@tls_options("server")
def command(
    language: str | None, server: str | None, api_key: str | None, server_tls: Tls | None
) -> None:
    """List Piper's voices and Kokoro's speakers, and fetch or check any voice.

    \b
    Examples:
      onset voices --language de
      onset voices fetch de_DE-thorsten-medium
      onset voices --server 127.0.0.1:50051
    """
    context = click.get_current_context()
    if context.invoked_subcommand:
        return
    if server:
        if context.get_parameter_source("server") is ParameterSource.ENVIRONMENT:
            click.echo(
                f"Loaded at {server}. Unset ONSET_SERVER to list published voices.", err=True
            )
        _list_loaded(server, api_key, server_tls, language)
    else:
        _list_catalogue(language)


@command.command(short_help="Download and prepare voices ahead of time.")
@click.argument("voices", nargs=-1, metavar="[VOICE]...")
@runtime_option
@cache_dir_option
def fetch(voices: tuple[str, ...], runtime: str, cache_dir: Path) -> None:
    """Download and prepare voices, so that they start quickly and offline.

    A VOICE is anything that `onset serve --voice` takes. With none, the default is fetched.
    """
    # What is prepared does not depend on the device, but the runtime that `auto` takes does.
    placement = Placement("cpu", choose_placement(AUTO, runtime).runtime)
    for voice in voices or (DEFAULT_VOICE,):
        click.echo(f"{load_voice(voice, cache_dir, placement).info.name} is ready.")


def _step_counts(text: str) -> tuple[int, ...]:
    counts = [part.strip() for part in text.split(",")]
    if not all(count.isdecimal() and int(count) for count in counts):
        raise ValueError(f"{text!r} is not a list of step counts such as 8,12,16,32")
    return tuple(map(int, counts))


@command.command(short_help="Measure a voice's word error rate and cost.")
@click.argument("voice")
@option(
    "--text",
    type=click.File("rb"),
    metavar="FILE",
    help="Speak each line of this instead of the built-in English sentences.",
)
@option("--language", metavar="TAG", help="The language of the text. Default: the voice's own.")
@option(
    "--steps",
    type=_step_counts,
    metavar="N,N...",
    show_default=",".join(map(str, voice_check.DEFAULT_STEPS)),
    help="For a voice with steps: the counts to compare.",
)
@option("--asr", default="openai/whisper-base", metavar="MODEL", help="Whisper's hub id or folder.")
@cache_dir_option
def check(
    voice: str,
    text: BinaryIO | None,
    language: str | None,
    steps: tuple[int, ...] | None,
    asr: str,
    cache_dir: Path,
) -> None:
    """Measure a voice's word error rate and cost, for each step count if it has steps.

    VOICE is anything that `onset serve --voice` takes. The real-time factor is the model's time
    for a second of audio, and first audio is the median over the lines.

    \b
    Examples:
      onset voices check en_US-ljspeech-medium
      onset voices check omnivoice:k2-fsa/OmniVoice --steps 12,16,32
      onset voices check de_DE-thorsten-medium --text german.txt
    """
    lines = voice_check.read_lines(text) if text else None
    for row, result in enumerate(voice_check.check(voice, lines, language, steps, asr, cache_dir)):
        if not row:
            click.echo(_CHECK_ROW.format("STEPS", "WORD ERRORS", "REAL-TIME FACTOR", "FIRST AUDIO"))
        click.echo(
            _CHECK_ROW.format(
                result.steps or "-",
                f"{result.errors / result.words:.1%} ({result.errors} of {result.words})",
                f"{result.real_time_factor:.3f}",
                f"{result.first_audio_ms:.0f} ms",
            )
        )


def _list_catalogue(language: str | None) -> None:
    try:
        catalogue = listings()
    except SetupError as error:
        click.echo(f"{error} Of Piper's voices, only downloaded ones are listed.", err=True)
        catalogue = downloaded_listings()
    chosen = [v for v in catalogue if _speaks(language, v.language, v.language_name)]
    if not (
        rows := [*map(_piper_row, sorted(chosen, key=lambda v: v.name)), *_kokoro_rows(language)]
    ):
        tags = [*(v.language for v in catalogue), *(LANGUAGES[name[0]].tag for name in GAINS)]
        codes = ", ".join(sorted(set(map(primary_subtag, tags))))
        raise SetupError(f"No voice speaks {language!r}. The languages are: {codes}.")
    _print_table(["VOICE", "LANGUAGE", "SPEAKERS", "SIZE", ""], rows)


def _piper_row(voice: Listing) -> list[str]:
    marks = {
        "default": voice.name == DEFAULT_VOICE,
        "downloaded": voice.downloaded(),
        f"cannot load: {voice.problem}": voice.problem,
    }
    notes = ", ".join(note for note, applies in marks.items() if applies)
    return [
        voice.name,
        voice.language_name,
        str(voice.speakers),
        f"{voice.size / 1e6:.0f} MB",
        notes,
    ]


def _kokoro_rows(language: str | None) -> Iterator[list[str]]:
    for speaker in GAINS:
        tag = LANGUAGES[speaker[0]].tag
        name = Locale("en").languages[primary_subtag(tag)]
        if _speaks(language, tag, name):
            yield [f"kokoro#{speaker}", name, "1", f"{DOWNLOAD_MB} MB", "one download for all"]


def _list_loaded(server: str, api_key: str | None, tls: Tls | None, language: str | None) -> None:
    with open_client(server, api_key, tls, retries=0) as client:
        voices = client.voices()
    _print_table(
        ["VOICE", "LANGUAGE", "ENGINE", "RATE", "VARIANTS", ""],
        [
            [
                voice.name,
                ", ".join(voice.languages) or "any",
                voice.engine,
                f"{voice.sample_rate_hz} Hz",
                _some_of(voice.variants),
                "default" if voice is voices[0] else "",
            ]
            for voice in voices
            if not voice.languages or _speaks(language, *voice.languages)
        ],
    )


def _speaks(wanted: str | None, *languages: str) -> bool:
    """Whether `wanted` matches one of the languages. "en" matches every region of English."""
    prefix = f"{wanted}-".replace("_", "-").lower()
    return not wanted or any(f"{language}-".lower().startswith(prefix) for language in languages)


def _some_of(variants: Sequence[str]) -> str:
    more = len(variants) - SHOWN_VARIANTS
    return ", ".join(variants[:SHOWN_VARIANTS]) + (f" and {more} more" if more > 0 else "")


def _print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = [heading, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
