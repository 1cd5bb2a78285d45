"""The tables of docs/configuration.md match the commands, in both directions."""

import re
from dataclasses import asdict

import click

import gateway_aio
from tests.support.docs import table
from tts_service.cli.main import onset
from tts_service.limits import Limits


def flags_in_help(context):
    """Each flag of the subcommands, as (command, flag, variable, default, repeats)."""
    group = context.command
    for name in group.list_commands(context) if isinstance(group, click.Group) else []:
        command = group.get_command(context, name)
        inner = click.Context(command, context, name, **command.context_settings)
        path = inner.command_path.removeprefix("onset ").split(" [")[0]
        for option in command.params:
            if isinstance(option, click.Option):
                shown = option.get_help_extra(inner)
                # `say` names its variables in one line of its help, not beside each flag.
                (variable,) = shown.get("envvars", [option.envvar])
                # Help describes a computed default in brackets, and the table in plain words.
                default = re.sub(r"^\(.*\)$", "", shown.get("default", ""))
                yield path, max(option.opts, key=len), variable, default, option.multiple
        yield from flags_in_help(inner)


def flags_in_table():
    for row in table("configuration.md", "Flag"):
        if row["Flag"].startswith("**"):
            commands = row["Flag"].strip("*").split(", ")
            continue
        flag, variable, default = (code_in(row[name]) for name in ("Flag", "Variable", "Default"))
        for command in commands:
            yield command, flag, variable, default, row["Flag"].endswith("…")


def code_in(cell):
    return "".join(re.findall("`(.*?)`", cell))


def test_every_flag_is_listed_with_its_variable_and_default():
    in_help = flags_in_help(click.Context(onset, info_name="onset"))
    assert sorted(flags_in_table()) == sorted(in_help)


def test_every_limit_is_listed_and_both_tiers_agree():
    rows = table("configuration.md", "Limit")
    listed = {code_in(row["Limit"]): int(row["Default"].replace(",", "")) for row in rows}
    service, gateway = asdict(Limits()), asdict(gateway_aio.GatewayLimits())
    assert listed == service | gateway == gateway | service
    assert {code_in(row["Limit"]) for row in rows if "†" in row["Limit"]} == set(gateway)
