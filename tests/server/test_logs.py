"""Which log lines reach stderr."""

import logging
import tomllib
from functools import partial
from pathlib import Path

import pytest

from tts_service.server.logs import logging_to_stderr, logging_to_terminal

PYPROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
PACKAGES = [
    Path(folder).name
    for folder in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
]


@pytest.mark.parametrize("package", PACKAGES)
@pytest.mark.parametrize("setup", [logging_to_terminal, partial(logging_to_stderr, "text")])
def test_info_prints_for_every_package_of_ours_and_for_no_library(
    setup, package, capsys, monkeypatch
):
    monkeypatch.setattr("tts_service.server.logs._DRAIN_S", None)  # Wait for the last line.
    with setup():
        logging.getLogger("library").info("their note")
        logging.getLogger("library").warning("their warning")
        logging.getLogger(f"{package}.module").debug("our detail")
        logging.getLogger(f"{package}.module").info("our note")
    lines = capsys.readouterr().err.splitlines()
    assert [line.split()[-2:] for line in lines] == [["their", "warning"], ["our", "note"]]
