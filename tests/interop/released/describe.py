"""Prints the public surface of the importable Onset as JSON, for comparing two versions.

Usage: describe.py package, or describe.py commands PYPROJECT. The result has:

- `file`: the code that was described.
- `offers`: one sentence for each thing that a user can rely on. A later version may only add some.
- `requires`: the arguments that each callable or command needs. It may only need fewer.
- `ranges`: the lowest and highest value of each numeric flag. It may only widen them.
"""

import inspect
import json
import math
import pkgutil
import re
import sys
import tomllib
import typing
from pathlib import Path
from unittest import mock

import click

MODULES = ("onset", "onset.errors", "onset.v1.tts_pb2", "onset.v1.tts_pb2_grpc")
PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__aenter__", "__aexit__", "__aiter__")

offers, requires, ranges = [], {}, {}


def describe_package():
    for path in MODULES:
        module = pkgutil.resolve_name(path)
        for name in getattr(module, "__all__", None) or own_names(module):
            describe_value(f"{path}.{name}", getattr(module, name))
    return sys.modules["onset"].__file__


def own_names(module):
    for name, value in vars(module).items():
        is_imported = inspect.ismodule(value) or (callable(value) and not is_ours(value))
        if not name.startswith("_") and not is_imported:
            yield name


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] == "onset"


def describe_value(path, value):
    offers.append(f"{path} exists")
    if hasattr(value, "DESCRIPTOR"):
        for field in getattr(value.DESCRIPTOR, "fields", None) or ():
            offers.append(f"{path}.{field.name} is field {field.number} of type {field.type}")
    elif typing.is_typeddict(value):
        requires[path] = sorted(value.__required_keys__)
        for key, hint in typing.get_type_hints(value).items():
            offers.extend(f"{path}[{key}] may be {each}" for each in alternatives(hint))
    elif typing.get_origin(value):
        offers.extend(f"{path} may be {each}" for each in alternatives(value))
    elif inspect.isclass(value):
        describe_class(path, value)
    elif inspect.isroutine(value):
        describe_signature(path, value)


def alternatives(hint):
    """Returns the types and literals in a hint by their bare names, which survive a move."""
    if members := typing.get_args(hint):
        return [each for member in members for each in alternatives(member)]
    return [getattr(hint, "__name__", None) or str(hint)]


def describe_class(path, kind):
    if issubclass(kind, Exception):
        offers.extend(f"{path} is caught as {base.__name__}" for base in kind.__mro__)
    # Only a client makes a turn, so those constructors are private.
    if inspect.isfunction(kind.__init__) and path not in ("onset.Turn", "onset.AsyncTurn"):
        describe_signature(path, kind)
    for name in {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}:
        if name in PROTOCOLS:
            offers.append(f"{path}.{name} exists")
        elif not name.startswith("_") and not hasattr(Exception, name):
            describe_value(f"{path}.{name}", getattr(kind, name, None))


def describe_signature(path, function):
    offers.append(f"{path} is {'async' if inspect.iscoroutinefunction(function) else 'sync'}")
    requires[path] = []
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            offers.append(f"{path} takes {each.kind.description} arguments")
            continue
        if each.kind is not each.KEYWORD_ONLY:
            offers.append(f"{path} takes {each.name} at position {position}")
        if each.kind is not each.POSITIONAL_ONLY:
            offers.append(f"{path} takes {each.name} by name")
        if each.default is each.empty:
            requires[path].append(each.name)
        else:
            offers.append(f"{path} defaults {each.name} to {each.default!r}")


def describe_commands(pyproject):
    """Finds the root command by running the entry point up to where click would parse."""
    entry_point = tomllib.loads(Path(pyproject).read_text())["project"]["scripts"]["onset"]
    with mock.patch.object(click.Command, "main", autospec=True) as main:
        pkgutil.resolve_name(entry_point)()
    describe_command("onset", main.call_args.args[0], None)
    return sys.modules[entry_point.partition(":")[0]].__file__


def describe_command(name, command, parent):
    context = click.Context(command, parent, name, **command.context_settings)
    path = context.command_path
    offers.append(f"{path} exists")
    requires[path] = []
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.get_params(context):
        for spelling in [f"argument {arguments.index(each)}"] if each in arguments else each.opts:
            describe_parameter(f"{path} {spelling}", each, context)
            if each.required:
                requires[path].append(spelling)
    if any("--limit" in each.opts for each in command.params):
        describe_limits(path, command)
    if isinstance(command, click.Group):
        if command.invoke_without_command:
            offers.append(f"{path} runs without a subcommand")
        for child in command.list_commands(context):
            describe_command(child, command.get_command(context, child), context)


def describe_parameter(path, parameter, context):
    info, kind = parameter.to_info_dict(), parameter.type
    offers.append(f"{path} takes {'no value' if info.get('is_flag') else 'a value'}")
    default = parameter.get_default(context) if info["default"] is not None else None
    # An absent default and an empty one mean the same to a user.
    default = None if default is False or default in ([], ()) else default
    offers.append(f"{path} defaults to {json.dumps(default, default=str)}")
    if parameter.multiple or parameter.nargs == -1:
        offers.append(f"{path} repeats")
    for choice in getattr(kind, "choices", ()):
        offers.append(f"{path} may be {kind.normalize_choice(choice, context)}")
    if not getattr(kind, "case_sensitive", True):
        offers.append(f"{path} ignores case")
    variables = [info["envvar"]] if isinstance(info["envvar"], str) else [*(info["envvar"] or ())]
    if not variables and context.auto_envvar_prefix and info.get("is_flag") is False:
        variables = [f"{context.auto_envvar_prefix}_{parameter.name.upper()}"]
    for variable in variables:
        offers.append(f"{path} is set by {variable}")
        if parameter.multiple:
            for mark in (",", " "):
                parts = kind.split_envvar_value(f"a{mark}b")
                verb = "splits" if len(parts) > 1 else "does not split"
                offers.append(f"{path} {verb} {variable} at {mark!r}")
    low, high = getattr(kind, "min", None), getattr(kind, "max", None)
    ranges[path] = [-math.inf if low is None else low, math.inf if high is None else high]


def describe_limits(path, command):
    """Reads the limits and their defaults from the refusal of an unknown one, which lists them."""
    try:
        command.make_context(path, ["--limit", "unknown=1"])
    except click.UsageError as error:
        for name, default in re.findall(r"(\w+)=(\d[\d.]*)", error.message):
            offers.append(f"{path} --limit {name} defaults to {float(default)}")


if __name__ == "__main__":
    file = {"package": describe_package, "commands": describe_commands}[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({"file": file, "offers": offers, "requires": requires, "ranges": ranges}))
