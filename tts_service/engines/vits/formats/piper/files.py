"""The two files of a Piper voice."""

from dataclasses import dataclass
from pathlib import Path

from tts_service.errors import SetupError


@dataclass(frozen=True, slots=True)
class VoiceFiles:
    model: Path

    @property
    def config(self) -> Path:
        return self.model.with_name(self.model.name + ".json")

    @property
    def name(self) -> str:
        return self.model.stem


def files_at(path: Path) -> VoiceFiles:
    """From a model, its config, or a folder that holds one model."""
    if path.is_dir():
        models = sorted(path.glob("*.onnx"))
        if len(models) != 1:
            raise SetupError(f"{path} holds {len(models)} .onnx models. Give the path of one.")
        path = models[0]
    files = VoiceFiles(path.with_suffix("") if path.suffix == ".json" else path)
    if not files.model.is_file():
        raise SetupError(f"There is no voice model at {files.model}.")
    if not files.config.is_file():
        raise SetupError(f"The model {files.model} needs its config beside it: {files.config}.")
    return files
