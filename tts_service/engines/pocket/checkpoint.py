"""Finds a model's config and files, fetches them if need be, and has the makers' package load them.

The package would fetch them too, but after any failure it goes on with weights that cannot clone.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import yaml
from pydantic import ValidationError

from tts_service.engines.common import hub
from tts_service.engines.common.profile import FILENAME
from tts_service.engines.placement import Placement
from tts_service.engines.pocket import upstream
from tts_service.engines.pocket.model import Model
from tts_service.errors import SetupError

_HUB, _WEB = "hf://", ("http://", "https://")
_YAML = re.compile(r"\.ya?ml(@[^/]+)?$", re.IGNORECASE)

_models: WeakValueDictionary[str, Model] = WeakValueDictionary()


@dataclass(frozen=True, slots=True)
class Checkpoint:
    path: Path
    """Of its YAML config."""
    config: upstream.Config

    @property
    def released_name(self) -> str:
        """Empty unless it is one of the makers' own, which alone have presets."""
        return self.path.stem if self.path.is_relative_to(upstream.CONFIGS_DIR) else ""


def find_checkpoint(location: str, base: Path = Path()) -> Checkpoint:
    """A model name of the makers, or a YAML config, taken from `base` if its path is relative."""
    released = {path.stem: path for path in sorted(upstream.CONFIGS_DIR.glob("*.yaml"))}
    if location in released:
        path = released[location]
    elif _YAML.search(location):
        path = _fetch(location, base).absolute()
    elif (base / location).is_dir():
        raise SetupError(f"{location} is a folder with no {FILENAME}. For a model, name its YAML.")
    elif (base / location).is_file():
        raise SetupError(f"{location} is not a YAML config. A clip goes in a profile's {FILENAME}.")
    else:
        raise SetupError(
            f"{location} is neither a profile's folder, a YAML config nor a Pocket model. "
            f"The models are {', '.join(released)}."
        )
    return Checkpoint(path, _read_config(path))


def preset_file(checkpoint: Checkpoint, name: str) -> Path:
    return _fetch(upstream.get_predefined_voice(checkpoint.released_name, name))


def shared_model(checkpoint: Checkpoint, placement: Placement, *, clones: bool) -> Model:
    """Voices on the same files hold one model, which is freed with the last of them."""
    config, files = _with_local_files(checkpoint, clones=clones)
    versions = [(path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    key = f"{config.model_dump_json()} {versions} {placement}"
    name = f"pocket:{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    if model := _models.get(name):
        return model
    try:
        source = upstream.TTSModel._from_pydantic_config_with_weights(
            config,
            temp=config.default_temperature,
            sampler_decode_steps=upstream.DEFAULT_SAMPLER_DECODE_STEPS,
            noise_clamp=None,
            eos_threshold=config.default_eos_threshold,
        )
        model = _models[name] = Model(name, source, placement)
    except Exception as error:  # Each library has errors of its own for a damaged file.
        reason = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise SetupError(f"Cannot load the model of {checkpoint.path}: {reason}.") from error
    return model


def _read_config(path: Path) -> upstream.Config:
    try:
        return upstream.Config.model_validate(yaml.safe_load(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "the file"
        problem = f"is not a Pocket config: {key}: {first['msg']}"
    except (yaml.YAMLError, ValueError) as error:  # The second is for an impossible date.
        problem = f"is not valid YAML: {' '.join(str(error).split())}"
    raise SetupError(f"{path} {problem.rstrip('.')}.")


def _with_local_files(
    checkpoint: Checkpoint, *, clones: bool
) -> tuple[upstream.Config, list[Path]]:
    """A config that names only files on this machine, and those files."""
    config, files = checkpoint.config.model_copy(deep=True), []

    def local(address: str | None) -> str | None:
        if address is None:
            return None
        files.append(_fetch(address, _base_of(address, checkpoint)))
        # Not the file itself: the hub's are links, and their own names have no suffix.
        return str(files[-1].parent.resolve() / files[-1].name)

    gated, open_to_all = config.weights_path, config.weights_path_without_voice_cloning
    config.weights_path_without_voice_cloning = None
    if open_to_all and not clones and not (gated and _is_at_hand(gated, checkpoint)):
        config.weights_path = local(open_to_all)
    elif not (gated or config.flow_lm.weights_path):  # The makers go on with random weights.
        raise SetupError(f"{checkpoint.path} has no weights_path.")
    elif not open_to_all:
        config.weights_path = local(gated)
    else:
        try:
            config.weights_path = local(gated)
        except SetupError as error:
            raise SetupError(
                f"Cloning needs the gated weights. {error} Accept the terms on their page, and "
                "log in with `hf auth login` or HF_TOKEN. Presets work without them."
            ) from error
    for section in config.flow_lm, config.mimi:
        section.weights_path = local(section.weights_path)
    for path in files:
        _check_safetensors(path)
    table = config.flow_lm.lookup_table
    table.tokenizer_path = local(table.tokenizer_path)
    return config, files


def _check_safetensors(path: Path) -> None:
    """The format is eight bytes of length, and then JSON. The library's own error says little."""
    with path.open("rb") as file:
        if file.read(9)[8:] != b"{":
            raise SetupError(
                f"{path} is not a safetensors file. Convert a .pt file, or fetch a Git LFS one."
            )


def _base_of(address: str, checkpoint: Checkpoint) -> Path:
    """A relative path is taken from the config's folder, or as the makers do, from the current."""
    folder = checkpoint.path.parent
    return Path() if Path(address).is_file() and not (folder / address).is_file() else folder


def _is_at_hand(address: str, checkpoint: Checkpoint) -> bool:
    if address.startswith(_HUB):
        return hub.downloaded_file(*_hub_parts(address)) is not None
    return (_base_of(address, checkpoint) / address).is_file()


def _fetch(address: str, folder: Path = Path()) -> Path:
    """A path, `hf://OWNER/REPOSITORY/FILE[@REVISION]` or a URL, as the makers write them."""
    if address.startswith(_HUB):
        return hub.model_file(*_hub_parts(address))
    if address.startswith(_WEB):
        with hub.failing_as(f"Cannot download {address}"):
            return Path(upstream.download_if_necessary(address))
    path = folder / os.path.expanduser(address)  # noqa: PTH111 - Path's raises for an unknown user
    if not path.is_file():
        raise SetupError(f"There is no file {path}.")
    return path


def _hub_parts(address: str) -> tuple[str, str, str | None]:
    place, _, revision = address.removeprefix(_HUB).partition("@")
    names = place.split("/")
    return "/".join(names[:2]), "/".join(names[2:]), revision or None
