"""`onset text`: shows how text would be said, with no model."""

import sys
from pathlib import Path

import click

from gateway_aio import GatewayLimits
from tts_service.cli.options import own_option, pronunciations_option
from tts_service.cli.server_options import LimitOverrides, build_limits, limit_option
from tts_service.limits import Limits
from tts_service.server.pronunciation_file import pronunciation_file
from tts_service.text.lexicon import PronunciationIndex
from tts_service.text.types import TextFormat
from tts_service.tools.preview import Preview, default_config
from tts_service.tools.say import sources

EXAMPLES = """\b
Examples:
  onset text 'Dr. Lee owes $12.50.'
  onset text --language de --phonemes 'Am 3. Mai'
  echo '{"text": "Use SQL."}' | onset text --jsonl --pronunciations words.toml

Flags that show no variable are set by ONSET_TEXT_*, such as ONSET_TEXT_LANGUAGE.
"""

_option = own_option("text")


@click.command("text", epilog=EXAMPLES)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@_option(
    "--jsonl",
    is_flag=True,
    help='Read a SynthesizeRequest from each line of stdin, and write {"segments": …} or '
    '{"error": …} for each. A line\'s own config beats the flags.',
)
@_option("--language", metavar="TAG", default="", help="Such as de or en-GB. Default: en-US.")
@_option(
    "--text-format",
    type=click.Choice([each.value for each in TextFormat], case_sensitive=False),
    default=TextFormat.WRITTEN.value,
    help="verbatim rewrites nothing. Default: written.",
)
@_option("--phonemes", is_flag=True, help="Also show the IPA, in the language's own accent.")
@pronunciations_option
@limit_option(Limits, GatewayLimits)
def command(
    words: tuple[str, ...],
    jsonl: bool,
    language: str,
    text_format: str,
    phonemes: bool,
    pronunciations: Path | None,
    limit_overrides: LimitOverrides,
) -> None:
    """Show how TEXT, or whatever is piped in, would be said: one line for each segment."""
    if words and jsonl:
        raise click.UsageError("--jsonl reads standard input, and takes no TEXT.")
    is_piped = words in ((), ("-",))
    if is_piped and (sys.stdin is None or (not (words or jsonl) and sys.stdin.isatty())):
        raise click.UsageError("Give TEXT, or pipe text in.")
    limits = build_limits(Limits, limit_overrides)
    preview = Preview(
        limits,
        build_limits(GatewayLimits, limit_overrides),
        pronunciation_file(pronunciations, limits).read()
        if pronunciations
        else PronunciationIndex(),
        default_config(language, TextFormat(text_format), phonemes),
    )
    if jsonl:
        for line in preview.of_lines(sys.stdin.buffer):
            click.echo(line)
        return
    is_ssml = text_format == TextFormat.SSML
    source = (
        sources.from_stdin(sys.stdin.buffer, is_ssml, None)
        if is_piped
        else sources.from_argument(" ".join(words), is_ssml)
    )
    for turn in source.turns:
        for segment in preview.of_text("".join(turn)):
            if segment.words:
                click.echo(segment.spoken_text)
            if segment.words and phonemes:
                said = ("".join(each.ipa for each in word.phonemes) for word in segment.words)
                click.echo(f"  /{' '.join(said)}/")
