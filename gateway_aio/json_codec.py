"""The contract's messages to and from JSON: snake_case, defaults written out, short enums read."""

import json
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from gateway_aio.errors import bad_field, over_limit, quote
from gateway_aio.settings import GatewayLimits

M = TypeVar("M", bound=Message)


def parse_object(document: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(document)
    except (ValueError, RecursionError) as error:
        raise bad_field(f"expected a JSON object, but this is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise bad_field(f"expected a JSON object, not {quote(value)}")
    return value


def to_message(fields: Mapping[str, Any], message_type: type[M], limits: GatewayLimits) -> M:
    spelled_out = _spell_out(fields, message_type.DESCRIPTOR, "", limits)
    try:
        return json_format.ParseDict(spelled_out, message_type())
    except (json_format.ParseError, OverflowError) as error:
        # Its message quotes the bad value, whatever its size.
        raise bad_field(str(error)[:300]) from None


def to_json(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def refuse_unknown(names: Collection[str], known: Collection[str], path: str = "") -> None:
    for name in names:
        if name not in known:
            raise bad_field(f"unknown field {quote(path + name)}; allowed: {', '.join(known)}")


def _spell_out(
    fields: Mapping[str, Any], descriptor: Any, path: str, limits: GatewayLimits
) -> dict[str, Any]:
    """Expands short enum names, and checks types with plainer errors than protobuf's parser has."""
    known = descriptor.fields_by_name
    refuse_unknown(fields, [field.name for field in descriptor.fields], path)
    return {
        name: (_list if known[name].is_repeated else _value)(
            value, known[name], path + name, limits
        )
        for name, value in fields.items()
        if value is not None
    }


def _list(items: Any, field: Any, path: str, limits: GatewayLimits) -> list[Any]:
    if not isinstance(items, list):
        raise bad_field(f"{path} must be a list, not {quote(items)}")
    if len(items) > (most := limits.pronunciations):  # A request has no other list.
        raise over_limit(f"{path} has {len(items):,} items; the limit is {most:,}")
    return [_value(item, field, path, limits) for item in items]


def _value(value: Any, field: Any, path: str, limits: GatewayLimits) -> Any:
    if field.enum_type:
        return _enum_name(value, field.enum_type, path)
    if field.message_type:
        _require(isinstance(value, dict), path, "an object", value)
        return _spell_out(value, field.message_type, path + ".", limits)
    if field.type == field.TYPE_STRING:
        _require(isinstance(value, str), path, "a string", value)
    elif field.type == field.TYPE_BOOL:
        _require(isinstance(value, bool), path, "true or false", value)
    else:
        _require(type(value) in (int, float), path, "a number", value)
    return value


def _require(holds: bool, path: str, kind: str, value: object) -> None:
    if not holds:
        raise bad_field(f"{path} must be {kind}, not {quote(value)}")


def _enum_name(value: Any, enum: Any, path: str) -> str:
    unspecified, *choices = enum.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    if isinstance(value, str):
        name = prefix + value.upper().removeprefix(prefix)
        # Not `values_by_name`, whose lookup raises on a lone surrogate.
        if any(name == known.name for known in enum.values):
            return str(name)
    elif type(value) is int and 0 <= value < len(enum.values):
        return str(enum.values_by_number[value].name)
    allowed = ", ".join(choice.name.removeprefix(prefix).lower() for choice in choices)
    raise bad_field(f"{path} is {quote(value)}; allowed: {allowed}")
