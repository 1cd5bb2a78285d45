"""Prepares one MMS checkpoint. The loader runs this as a program."""

from typing import Any

from tts_service.engines.vits import preparing
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.formats.mms.config import read_text_config
from tts_service.engines.vits.formats.mms.loader import find_checkpoint
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.protocol import Runtime


def check(checkpoint: Checkpoint, network: Vits, runtime: Runtime[Any]) -> None:
    vocabulary = read_text_config(checkpoint.model).vocabulary
    preparing.check_ids("symbol", vocabulary.values(), network.symbols)


if __name__ == "__main__":
    preparing.main(lambda model: find_checkpoint(str(model)), check)
