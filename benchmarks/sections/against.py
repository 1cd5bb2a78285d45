"""This checkout against another commit, interleaved in one run."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import pairs
from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.servers import OUTPUT, ROOT, Recipe
from tts_service.errors import SetupError

ROUNDS = 6
"""The range of six rounds holds the true median 97% of the time."""


async def against(harness: Harness) -> Results:
    other = await harness.server(other_commit(harness)())
    ours = await harness.server(harness.onset(name="This checkout"))
    texts = harness.sentences("against")
    comparison = await pairs.compare(harness, ours, other, texts, harness.scaled(ROUNDS))
    return Results(
        f"Against {other.name}",
        f"Both run from the same virtual environment. {comparison.method()}",
        pairs.HEADER,
        comparison.rows(),
    )


def other_commit(harness: Harness) -> Callable[..., Recipe]:
    """Like `Harness.onset`, for the code of `--commit`."""
    assert harness.options.commit
    source = export(harness.options.commit, OUTPUT / "commits")
    # A cache of its own, so that it cannot run a voice that this checkout prepared.
    flags = "--cache-dir", str(source / ".cache")
    return partial(harness.onset, *flags, name=f"`{source.name}`", source=source)


def export(revision: str, parent: Path, repository: Path = ROOT) -> Path:
    """A folder under `parent` with the commit's files, named by its hash. It is made once."""
    commit = f"{revision}^{{commit}}"
    found = subprocess.run(
        ["git", "rev-parse", "--verify", "--short", "--end-of-options", commit],
        cwd=repository,
        capture_output=True,
        text=True,
    )
    if found.returncode:
        raise SetupError(f"There is no commit {revision!r} in {repository}.")
    folder = parent / found.stdout.strip()
    if not folder.exists():
        parent.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(
            ["git", "archive", "--prefix=tree/", folder.name], cwd=repository
        )
        with TemporaryDirectory(dir=parent) as draft:
            subprocess.run(["tar", "-xf", "-", "-C", draft], input=archive, check=True)
            Path(draft, "tree").rename(folder)
    return folder
