"""What `--voice` and `--on-demand` name: the state of a voice's files, and Piper's catalogue.

Each function here blocks on the disk or the network.
"""

import os
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from tts_service.engines.common.profile import FILENAME as PROFILE
from tts_service.engines.protocol import VoiceInfo
from tts_service.engines.registry import parse_spec
from tts_service.errors import SetupError

if TYPE_CHECKING:
    from tts_service.engines.vits.formats.piper.catalogue import Listing

_PATH_IN_YAML = re.compile(r"""_path\w*: *["']?([^"'#\n]+)""")
"""The weights and the tokenizer that a Pocket config names."""


def fingerprint(spec: str) -> Hashable:
    """Changes when the spec does, or a file that it names. Downloads are never updated."""
    path = Path(os.path.expanduser(parse_spec(spec)[1].location))  # noqa: PTH111
    states = set()
    for file in _files_at(path):
        with suppress(OSError, ValueError):
            status = file.stat()
            states.add((file, status.st_ino, status.st_size, status.st_mtime_ns))
    return spec, frozenset(states)


def catalogue_voices(patterns: Sequence[str]) -> list[VoiceInfo]:
    """The voices that match and can load, in the order of the patterns."""
    if not patterns:
        return []
    from tts_service.engines.vits.formats.piper.catalogue import listings  # Slow to import.

    catalogue = sorted((each for each in listings() if not each.problem), key=lambda v: v.name)
    found: dict[str, Listing] = {}
    for pattern in patterns:
        if not (matches := {v.name: v for v in catalogue if fnmatchcase(v.name, pattern)}):
            raise SetupError(
                f"--on-demand {pattern!r} matches no Piper voice that can load. "
                "Give a name from `onset voices`, or a pattern such as 'de_*-medium'."
            )
        found |= matches
    return list(map(_as_listed, found.values()))


def fetch(name: str) -> str:
    """Downloads a catalogue voice, and returns its spec. A bare name could be taken for a path."""
    from tts_service.engines.vits.formats.piper.catalogue import files_named

    return f"{name}={files_named(name).model}"


def _files_at(path: Path) -> list[Path]:
    """The files that a voice may be made of. A lone file's folder may hold anything else."""
    folder = path.parent if path.name == PROFILE else path
    if os.path.isdir(folder):  # noqa: PTH112 - it never raises
        return [Path(root, name) for root, _, names in os.walk(folder) for name in names]
    if path.suffix.lower() in (".yaml", ".yml"):
        with suppress(OSError):
            named = _PATH_IN_YAML.findall(path.read_text(errors="replace"))
            return [path, *(path.parent / each.strip() for each in named)]
    model = str(path).removesuffix(".json")
    return [Path(model), Path(f"{model}.json")]


def _as_listed(listing: "Listing") -> VoiceInfo:
    """What the catalogue tells of a voice. The rest is as nearly all Piper voices have it."""
    return VoiceInfo(
        name=listing.name,
        engine="piper",
        sample_rate=16_000 if listing.name.endswith("low") else 22_050,
        languages=(listing.language,),
        variants=listing.speaker_names,
        has_word_timing=True,
        has_phoneme_timing=True,
        takes_ipa=True,
    )
