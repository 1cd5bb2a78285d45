"""Flags that several subcommands share, and the rule that each flag has a variable."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """A click option that `--some-flag` or `ONSET_SOME_FLAG` sets."""
    variable = "ONSET_" + flag.removeprefix("--").replace("-", "_").upper()
    settings.setdefault("show_default", True)
    return click.option(flag, *names, envvar=variable, show_envvar=True, **settings)


def default_cache_dir() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/onset"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onset"


cache_dir_option = option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=default_cache_dir,
    show_default="onset in your cache folder",
    help="Where prepared voices are kept. Safe to delete.",
)
host_option = option("--host", default="127.0.0.1", help="The address to listen on.")
http_port_option = option(
    "--http-port",
    type=click.IntRange(0, 65535),
    default=8080,
    metavar="PORT",
    help="For HTTP, WebSocket and the playground. 0 takes a free one.",
)
log_format_option = option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="Of the lines on stderr.",
)
