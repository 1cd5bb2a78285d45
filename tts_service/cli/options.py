"""Helpers that declare flags, each with its environment variable, and `--cache-dir`."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from tts_service.engines.placement import AUTO, RUNTIMES
from tts_service.files import default_cache_dir

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """A click option that `--some-flag` or `ONSET_SOME_FLAG` sets."""
    variable = "ONSET_" + flag.removeprefix("--").replace("-", "_").upper()
    settings.setdefault("show_default", True)
    return click.option(flag, *names, envvar=variable, show_envvar=True, **settings)


def own_option(command: str) -> Callable[..., Callable[[Command], Command]]:
    """Declares options whose variable is ONSET_COMMAND_*. ONSET_VOICE belongs to `serve`."""

    def declare(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
        variable = f"ONSET_{command}_{flag.removeprefix('--')}".replace("-", "_").upper()
        return click.option(flag, *names, envvar=variable, **settings)

    return declare


def grouped(
    name: str, build: Callable[..., object], *options: Callable[[Any], Any]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A group of options that reaches the command as one argument, `name`.

    `build` makes that argument, and takes each option's value as a keyword.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_group(**values: Any) -> Any:
            parts = {part: values.pop(part) for part in inspect.signature(build).parameters}
            return command(**values, **{name: build(**parts)})

        return functools.reduce(lambda inner, add: add(inner), reversed(options), with_group)

    return decorate


def file_option(flag: str, help: str) -> Callable[[Command], Command]:
    return option(flag, type=EXISTING_FILE, help=help)


pronunciations_option = file_option(
    "--pronunciations", "How to say words, in TOML, for every turn. A server follows its changes."
)


cache_dir_option = option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=default_cache_dir,
    show_default="onset in your cache folder",
    help="Where prepared voices are kept. Safe to delete.",
)


runtime_option = option(
    "--runtime",
    type=click.Choice([AUTO, *RUNTIMES]),
    default=AUTO,
    help="For all but OmniVoice. auto is native on a CPU, and torch, which batches, on a GPU.",
)
