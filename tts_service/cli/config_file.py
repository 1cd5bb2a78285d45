"""`--config`: a TOML file that gives any flag of `serve` or `gateway` its default.

Both commands can read one file. Each skips what only the other takes.
"""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path

import click
from click.core import ParameterSource

from tts_service.cli.options import EXISTING_FILE, option
from tts_service.errors import SetupError
from tts_service.operator_files import WatchedFile, parse_fields

_OTHER_COMMAND = {"serve": "gateway", "gateway": "serve"}
_FLAG = re.compile(r"--([a-z0-9-]+)")


@dataclass(slots=True)
class ConfigFile:
    """What one command took from the file."""

    path: Path
    keys: dict[str, str] = field(default_factory=dict)
    """By parameter name: its key, as the file spells it."""
    values: dict[str, str | list[str]] = field(default_factory=dict)
    """By parameter name: its value, as a command line would spell it."""
    skipped: list[str] = field(default_factory=list)
    """What only the other command takes."""

    def __len__(self) -> int:
        return len(self.values)


def options_of(command: click.Command) -> dict[str, click.Option]:
    """The options that a file can set, by flag without its dashes."""
    options = (each for each in command.params if isinstance(each, click.Option))
    return {each.opts[0].removeprefix("--"): each for each in options if each.expose_value}


@contextmanager
def naming_the_file(context: click.Context) -> Iterator[None]:
    """Adds the file and the key to an error that names a flag, if its value came from there."""
    try:
        yield
    except (click.UsageError, SetupError) as error:
        if (config := context.meta.get(__name__)) is None:
            raise
        options = options_of(context.command)
        if isinstance(error, click.BadParameter) and error.param:
            message, mentions = error.message, error.param.opts
        else:
            message = error.format_message() if isinstance(error, click.UsageError) else str(error)
            mentions = [message, *getattr(error, "__notes__", ())]
        names = (
            options[flag].name for flag in _FLAG.findall(" ".join(mentions)) if flag in options
        )
        keys = [config.keys[name] for name in dict.fromkeys(names) if _is_from_file(context, name)]
        if not keys:
            raise
        raise SetupError(f"config file {config.path}: {', '.join(keys)}: {message}") from error


def unused_settings(context: click.Context) -> list[str]:
    """For the log: the settings in the file that have no effect, and why."""
    if (config := context.meta.get(__name__)) is None:
        return []
    beaten = [key for name, key in config.keys.items() if not _is_from_file(context, name)]
    by_cause = {
        "a flag or a variable overrides": beaten,
        f"only `onset {_OTHER_COMMAND[str(context.command.name)]}` reads": config.skipped,
    }
    return [f"in {config.path}, {why} {', '.join(keys)}" for why, keys in by_cause.items() if keys]


def _is_from_file(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) is ParameterSource.DEFAULT_MAP


def _read(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        config = WatchedFile(path, "config", partial(_parse, context.command, path)).read()
        context.meta[__name__], context.default_map = config, config.values


def _parse(command: click.Command, path: Path, data: bytes) -> ConfigFile:
    config, options = ConfigFile(path), options_of(command)
    for key, value in parse_fields(data, ["cp1252"]).items():
        flag = key.replace("_", "-")
        if (own := options.get(flag)) is None:
            _refuse_if_unknown(key, [*options, *_options_of_the_other(command)])
            config.skipped.append(key)
            continue
        if (twin := config.keys.setdefault(own.name, key)) != key:
            raise ValueError(f"{twin} and {key} are one setting; keep one of them")
        try:
            words = [_relative_to(path.absolute().parent, own, word) for word in _words(own, value)]
        except (ValueError, SetupError) as error:
            raise ValueError(f"{key}: {error}") from None
        if own.multiple:
            foreign = [word for word in words if _is_for_the_other(command, flag, word)]
            config.skipped += foreign
            words = [word for word in words if word not in foreign]
        if words:
            config.values[own.name] = words if own.multiple else words[0]
        else:
            del config.keys[own.name]
    return config


def _words(own: click.Option, value: object) -> list[str]:
    """The value as a command line would give it, so that click is as strict with both."""
    if own.multiple and isinstance(value, dict):
        return [f"{name}={_word(own, each)}" for name, each in value.items()]
    if own.multiple and isinstance(value, list):
        return [_word(own, each) for each in value]
    return [_word(own, value)]


def _word(own: click.Option, value: object) -> str:
    if type(value) not in (str, int, bool if own.is_flag else float):
        wanted = "true or false" if own.is_flag else "a number, or text in quotes"
        raise ValueError(f"it must be {wanted}" + (", or a list of those" if own.multiple else ""))
    if not str(value).strip():
        raise ValueError("it is empty; to leave it unset, remove the line")
    if re.search(r"[\0-\x1f]", str(value)):
        raise ValueError("it holds a control character; put a path with \\ in 'single quotes'")
    return str(value)


def _relative_to(folder: Path, own: click.Option, word: str) -> str:
    """A type whose values only contain a path has a `relative_to` of its own."""
    if hasattr(own.type, "relative_to"):
        return str(own.type.relative_to(folder, word))
    if isinstance(own.type, click.Path) or (own.metavar == "FILE" and word != "public"):
        return str(folder / os.path.expanduser(word))  # noqa: PTH111 - Path's raises for a bad user
    return word


def _refuse_if_unknown(key: str, flags: list[str]) -> None:
    if (flag := key.replace("_", "-")) not in flags:
        close = difflib.get_close_matches(flag.lower(), flags, n=1)
        advice = f"did you mean {close[0]}?" if close else "the keys are the flags in --help"
        raise ValueError(f"unknown key {key[:70]!r}; {advice}")


def _is_for_the_other(command: click.Command, flag: str, word: str) -> bool:
    """Whether only the other command takes this value of a shared flag, as with some limits."""

    def takes(options: dict[str, click.Option]) -> bool:
        try:
            options[flag].type(word)
        except (KeyError, click.BadParameter):
            return False
        return True

    return not takes(options_of(command)) and takes(_options_of_the_other(command))


def _options_of_the_other(command: click.Command) -> dict[str, click.Option]:
    return options_of(import_module(f"{__package__}.{_OTHER_COMMAND[str(command.name)]}").command)


config_option = option(
    "--config",
    type=EXISTING_FILE,
    is_eager=True,
    expose_value=False,
    callback=_read,
    help='Any of these flags in TOML, as in voice = ["a", "b"], after `version = 1`. A flag or a '
    "variable beats it.",
)
