"""`onset watermark`: says whether a recording is marked."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import groupby
from operator import attrgetter
from tempfile import TemporaryFile
from typing import BinaryIO

import click

from tts_service.audio.reader import read_audio
from tts_service.engines.watermark.detector import LEAST_SOUND_S, Detector, Stretch
from tts_service.engines.watermark.perth import SAMPLE_RATE
from tts_service.errors import SetupError


class _CannotTell(click.ClickException):
    exit_code = 2


@click.command("watermark")
@click.argument("file", type=click.File("rb"))
@click.pass_context
def command(context: click.Context, file: BinaryIO) -> None:
    """Say whether FILE, or - for standard input, has Perth's watermark, and where.

    The exit status is 0 if any of it is marked, 1 if none is, and 2 on an error.

    The mark has no key, so anyone can add or remove it. It does not say who made the speech, and
    its absence does not show that a person spoke.
    """
    try:
        detector = Detector()
        with _seekable(file) as source:
            stretches = list(detector.scan(read_audio(source, SAMPLE_RATE, skips_damage=True)))
    except SetupError as error:
        raise _CannotTell(str(error)) from error
    except ValueError as error:
        raise _CannotTell(f"{file.name} {error}.") from error
    except OSError as error:
        raise _CannotTell(f"{file.name} cannot be read: {error.strerror}.") from error
    scored = [stretch for stretch in stretches if stretch.score is not None]
    if not scored:
        raise _CannotTell(f"{file.name} has under {LEAST_SOUND_S} s of sound: too little to tell.")
    click.echo(_verdict(scored))
    context.exit(0 if any(stretch.is_marked for stretch in scored) else 1)


@contextmanager
def _seekable(file: BinaryIO) -> Iterator[BinaryIO]:
    """A pipe is copied first, since most M4A files have their index at the end."""
    if file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


def _verdict(stretches: Sequence[Stretch]) -> str:
    score = f"(score {max(stretch.score or 0 for stretch in stretches):.2f})"
    runs = [list(run) for _, run in groupby(stretches, attrgetter("is_marked"))]
    if len(runs) == 1:
        return f"{'Marked' if stretches[0].is_marked else 'Not marked'} {score}"
    spans = (
        f"{timedelta(seconds=round(run[0].start_s))} to {timedelta(seconds=round(run[-1].end_s))}"
        for run in runs
        if run[0].is_marked
    )
    return f"Marked in part {score}: {', '.join(spans)}"
