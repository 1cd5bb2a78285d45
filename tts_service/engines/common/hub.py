"""Models on the Hugging Face hub, or in a folder with the same layout."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import constants as hub_settings

from tts_service.errors import SetupError

is_hub_id = re.compile(r"\w[\w.-]*/\w[\w.-]*").fullmatch

logger = logging.getLogger(__name__)


def model_folder(
    location: str, needed: Sequence[str], wanted: Sequence[str] = (), base: Path = Path()
) -> Path:
    """A folder, taken from `base` if it is relative, or else a hub id.

    A download takes the `needed` and `wanted` patterns. One that already has the `needed` ones is
    found without touching the network.
    """
    folder = base / os.path.expanduser(location)  # noqa: PTH111 - Path's raises for an unknown user
    if folder.is_dir():
        return folder
    if not is_hub_id(location):
        raise SetupError(f"There is no folder {folder}.")
    from huggingface_hub import snapshot_download  # Slow to import, and a folder need not wait.

    patterns = [*needed, *wanted]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(location, allow_patterns=patterns, local_files_only=True))
        if not missing_from(folder, needed):
            return folder
    logger.info("Downloading %s. This happens once.", location)
    return download(location, patterns)


def missing_from(folder: Path, needed: Sequence[str]) -> str:
    """The first pattern that matches nothing in the folder, if there is one."""
    return next((pattern for pattern in needed if not any(folder.glob(pattern))), "")


def download(repository: str, patterns: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download

    source = hub_settings.ENDPOINT
    with failing_as(f"{repository} is not a folder, and cannot be downloaded from {source}"):
        return Path(snapshot_download(repository, allow_patterns=list(patterns)))


def model_file(repository: str, filename: str, revision: str | None) -> Path:
    """One file of a repository. If it is downloaded already, the network is not touched."""
    if path := downloaded_file(repository, filename, revision):
        return path
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    with failing_as(f"Cannot download {filename} from {hub_settings.ENDPOINT}/{repository}"):
        # With no network this fails at once, where the download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, filename, revision=revision))
        logger.info("Downloading %s of %s. This happens once.", filename, repository)
        return Path(hf_hub_download(repository, filename, revision=revision))


def downloaded_file(repository: str, filename: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # Not a repository's name, which the download will say.
        if isinstance(path := try_to_load_from_cache(repository, filename, revision=revision), str):
            return Path(path)
    return None


@contextmanager
def failing_as(problem: str, advice: str = "") -> Iterator[None]:
    """Report a failed download once and in one line, where the hub would warn of each retry."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:  # The hub lets its HTTP library's errors through as well.
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        raise SetupError(f"{problem}: {reason}. {advice}".rstrip()) from error
