"""`--limit NAME=VALUE`: sets the field of that name in the limits of each tier that has one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tts_service.cli.options import Command, option

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Limits = TypeVar("Limits", bound="DataclassInstance")

_HIGHEST = 2**31 - 1  # The most that gRPC takes.


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    value: float


def limit_option(*tiers: "DataclassInstance") -> Callable[[Command], Command]:
    defaults = {name: value for tier in tiers for name, value in asdict(tier).items()}
    return option(
        "--limit",
        type=_SettingType(defaults),
        multiple=True,
        help="Change a limit from docs/configuration.md, as in unary_characters=20000. Repeat it, "
        "or use commas in the variable, to change several.",
    )


def with_settings(defaults: Limits, settings: Iterable[Setting]) -> Limits:
    own = {each.name: each.value for each in settings if hasattr(defaults, each.name)}
    return replace(defaults, **own)


class _SettingType(click.ParamType[Setting]):
    name = "NAME=VALUE"
    envvar_list_splitter = ","

    def __init__(self, defaults: Mapping[str, float]) -> None:
        self._defaults = defaults

    def convert(self, value: Any, param: Any, ctx: Any) -> Setting:
        name, _, written = (part.strip() for part in value.partition("="))
        if name not in self._defaults:
            known = ", ".join(f"{name}={value:.10g}" for name, value in self._defaults.items())
            self.fail(f"there is no limit {name!r} here. The limits and their defaults: {known}")
        kind = type(self._defaults[name])
        try:
            number = kind(written)
        except ValueError:
            number = 0
        if not 0 < number <= _HIGHEST:
            wanted = "a whole number" if kind is int else "a number of seconds"
            self.fail(f"{name} must be {wanted} above 0 and up to {_HIGHEST}, not {written!r}")
        return Setting(name, number)
