"""Writes the default voice's weights and Kokoro's to one file, to take to a GPU with no network."""

from pathlib import Path

import click

from benchmarks.gpu.networks import save_weights
from benchmarks.servers import VOICE
from tts_service.engines.common.hub import model_folder
from tts_service.engines.kokoro.files import MODEL, REPOSITORY
from tts_service.engines.kokoro.network import convert as kokoro
from tts_service.engines.vits.formats.piper import convert as piper
from tts_service.engines.vits.formats.piper.catalogue import files_named
from tts_service.errors import SetupError


@click.command(help=__doc__)
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
def main(file: Path) -> None:
    try:
        models = files_named(VOICE).model, model_folder(REPOSITORY, [MODEL]) / MODEL
    except SetupError as error:
        raise click.ClickException(str(error)) from error
    file.parent.mkdir(parents=True, exist_ok=True)
    save_weights(piper.read_network(models[0]), kokoro.read_network(models[1]), file)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.gpu.prepare")
