"""Flags that several subcommands share, and the rule that each flag has a variable."""

import functools
import inspect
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


def grouped(
    name: str, build: Callable[..., object], *options: Callable[[Any], Any]
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Hands the command one value, `name`, which `build` makes from the `options` of a topic."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_group(**values: Any) -> None:
            parts = {part: values.pop(part) for part in inspect.signature(build).parameters}
            command(**values, **{name: build(**parts)})

        return functools.reduce(lambda inner, add: add(inner), reversed(options), with_group)

    return decorate


def file_option(flag: str, help: str) -> Callable[[Command], Command]:
    return option(flag, type=click.Path(exists=True, dir_okay=False, path_type=Path), help=help)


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
