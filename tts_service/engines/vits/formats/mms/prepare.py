"""Exports, checks and calibrates one checkpoint. The loader runs this as a program."""

from pathlib import Path

from tts_service.engines.vits import preparing
from tts_service.engines.vits.formats.mms.config import read_text_config
from tts_service.engines.vits.formats.mms.convert import read_network
from tts_service.engines.vits.formats.mms.loader import find_checkpoint
from tts_service.engines.vits.runtimes.onnx.export import export_graphs
from tts_service.engines.vits.runtimes.onnx.graphs import Graphs


def prepare(model: Path, folder: Path) -> None:
    layout = export_graphs(read_network(model), folder)
    preparing.check_ids("symbol", read_text_config(model).vocabulary.values(), layout.symbols)
    preparing.finish(find_checkpoint(str(model)), Graphs(folder, layout), folder)


if __name__ == "__main__":
    preparing.main(prepare)
