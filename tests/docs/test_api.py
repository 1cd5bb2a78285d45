"""The tables of docs/api.md match the contract. tests/interop runs the page's examples."""

import re

from onset.v1 import tts_pb2 as pb
from tests.support.docs import table
from tts_service.audio.types import Encoding
from tts_service.errors import Reason


def names_in(*cells):
    return sorted(re.findall(r"`(\w+)`", " ".join(cells)))


def first_column(heading):
    return names_in(*(row[heading] for row in table("api.md", heading)))


def test_every_request_option_is_listed():
    assert first_column("Option") == sorted(pb.SynthesisConfig.DESCRIPTOR.fields_by_name)


def test_options_list_their_enums_and_default_to_the_first_value():
    rows = {row["Option"].strip("`"): row for row in table("api.md", "Option")}
    for field in pb.SynthesisConfig.DESCRIPTOR.fields:
        if field.enum_type:
            unspecified, *values = (value.name.lower() for value in field.enum_type.values)
            names = [name.removeprefix(unspecified.removesuffix("unspecified")) for name in values]
            default, others = rows[field.name]["Default"], rows[field.name]["Values"]
            assert names_in(default) == names[:1]
            assert field.name == "encoding" or names_in(others) == sorted(names[1:])


def test_every_encoding_is_listed():
    assert first_column("Encoding") == sorted(Encoding)


def test_every_event_is_listed():
    assert first_column("Event") == sorted(pb.StreamSynthesizeResponse.DESCRIPTOR.fields_by_name)


def test_every_reason_is_listed():
    assert set(first_column("Reason")) >= set(Reason)
