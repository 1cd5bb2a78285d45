"""Piper's published voices, by name. They are kept in the Hugging Face cache."""

import difflib
import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import constants as hub_settings

from tts_service.engines.common.hub import failing_as
from tts_service.engines.vits.formats.piper.config import (
    read_config,
    speakers_in,
    unsupported_phonemes,
)
from tts_service.engines.vits.formats.piper.files import VoiceFiles
from tts_service.errors import SetupError

REPOSITORY = "rhasspy/piper-voices"
INDEX = "voices.json"

OTHER_PHONEME_TYPES = {
    "he_IL-saspeech-medium": "hebrew",
    "ja_JP-hi_fi_captain-medium": "japanese",
    "lt_LT-ingute-medium": "lithuanian",
    "lt_LT-reginute1-medium": "lithuanian",
    "th_TH-tsync2-medium": "thai",
    "zh_CN-chaowen-medium": "pinyin",
    "zh_CN-xiao_ya-medium": "pinyin",
}
"""The index omits phoneme types. A newer voice of this kind is refused by its config."""


@dataclass(frozen=True, slots=True)
class Listing:
    name: str
    aliases: tuple[str, ...]
    language: str
    """A BCP 47 tag."""
    language_name: str
    speakers: int
    speaker_names: tuple[str, ...]
    model: str
    """The model's path in the repository."""
    size: int
    md5: str

    @property
    def problem(self) -> str:
        """Why it is known not to load, or nothing."""
        kind = OTHER_PHONEME_TYPES.get(self.name)
        return unsupported_phonemes(kind) if kind else ""

    def downloaded(self) -> VoiceFiles | None:
        candidates = map(VoiceFiles, _copies(self.model))
        return next((files for files in candidates if files.config.is_file()), None)


def listings() -> list[Listing]:
    """The catalogue as it is now or, with no network, as it was last seen."""
    try:
        index = _download(INDEX)
    except SetupError:
        if remembered := _remembered():
            return remembered
        raise
    return _read_index(index)


def downloaded_listings() -> list[Listing]:
    """The voices in the cache, from their own configs. Another program may have left no index."""
    found = {}
    for config in _snapshots().glob("*/**/*.onnx.json"):
        model = config.with_suffix("")
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            path = "/".join(model.relative_to(_snapshots()).parts[1:])
            files = {path: {"size_bytes": model.stat().st_size, "md5_digest": ""}}
            fields = json.loads(config.read_bytes()) | {"key": model.stem, "files": files}
            found[model.stem] = _listing(fields)
    return list(found.values())


def files_named(name: str) -> VoiceFiles:
    """A voice that was downloaded before is found without touching the network."""
    known = _find(name, _remembered() or downloaded_listings())
    if known and (files := known.downloaded()):
        return files
    catalogue = listings()
    listing = _find(name, catalogue)
    if listing is None:
        raise SetupError(f"There is no Piper voice {name!r}. {_suggest(name, catalogue)}")
    _check_before_download(listing)
    model = _download_model(listing)
    # The config comes last: a voice counts as downloaded only once its model has been checked.
    _download(listing.model + ".json")
    return VoiceFiles(model)


def _remembered() -> list[Listing]:
    return next(map(_read_index, _copies(INDEX)), [])


def _read_index(path: Path) -> list[Listing]:
    try:
        return [_listing(fields) for fields in json.loads(path.read_bytes()).values()]
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise SetupError(f"The list of voices at {path} is damaged. Delete it.") from error


def _listing(fields: dict[str, Any]) -> Listing:
    (model,) = (path for path in fields["files"] if path.endswith(".onnx"))
    return Listing(
        name=fields["key"],
        aliases=tuple(fields.get("aliases", ())),
        language=fields["language"]["code"].replace("_", "-"),
        language_name=fields["language"]["name_english"],
        speakers=fields["num_speakers"],
        speaker_names=tuple(speakers_in(fields)),
        model=model,
        size=fields["files"][model]["size_bytes"],
        md5=fields["files"][model]["md5_digest"],
    )


def _find(name: str, catalogue: list[Listing]) -> Listing | None:
    return next((voice for voice in catalogue if name in (voice.name, *voice.aliases)), None)


def _suggest(name: str, catalogue: list[Listing]) -> str:
    names = [voice.name for voice in catalogue]
    containing = [known for known in names if name.lower() in known.lower()]
    close = containing[:3] or difflib.get_close_matches(name, names)
    guess = f"Did you mean {' or '.join(close)}? " if close else ""
    return guess + "`onset voices` lists them all."


def _copies(filename: str) -> list[Path]:
    """Newest first. The hub's own look-up forgets a file whenever the repository moves on."""
    copies = (snapshot / filename for snapshot in _snapshots().glob("*"))
    return sorted(filter(os.path.isfile, copies), key=lambda copy: -copy.lstat().st_mtime)


def _snapshots() -> Path:
    return Path(hub_settings.HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots")


def _check_before_download(listing: Listing) -> None:
    if listing.problem:
        raise SetupError(f"{listing.name} cannot load: {listing.problem}.")
    # Outside the cache, where a config would mark the voice as downloaded.
    with TemporaryDirectory() as folder:
        read_config(_download(listing.model + ".json", folder), f"{listing.name}.onnx.json")


def _download_model(listing: Listing) -> Path:
    path = _download(listing.model)
    with path.open("rb") as file:
        md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if md5 != listing.md5:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise SetupError(f"The download of {path.name} does not match its checksum. Try again.")
    return path


def _download(filename: str, cache_dir: str | None = None) -> Path:
    # This import takes a good part of a second, which a downloaded voice need not wait for.
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    problem = f"Cannot download {Path(filename).name} from {hub_settings.ENDPOINT}/{REPOSITORY}"
    with failing_as(problem, "A voice can also be given as the path of its .onnx file."):
        # With no network this fails at once, where the download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, filename))
        return Path(hf_hub_download(REPOSITORY, filename, cache_dir=cache_dir))
