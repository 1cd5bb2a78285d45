import uuid

import pytest

from gateway_aio.vendors.voices import find_voice
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

IDS = [str(uuid.UUID(int=number)) for number in range(60)]


def loaded(**languages):
    return [pb.Voice(name=name, languages=[tag]) for name, tag in languages.items()]


def stand_ins(voices, language=""):
    return [find_voice(vendor_id, language, voices).name for vendor_id in IDS]


def test_ids_spread_over_the_voices_of_the_language_asked_for_or_else_the_defaults():
    voices = loaded(ann="en-US", bob="en-GB", eva="de-DE")
    assert set(stand_ins(voices)) == set(stand_ins(voices, "fr")) == {"ann", "bob"}
    assert set(stand_ins(voices, "de")) == {"eva"}


def test_a_new_voice_or_a_new_order_moves_no_id_between_the_old_voices():
    before = stand_ins(loaded(ann="en", bob="en"))
    after = stand_ins(loaded(bob="en", cy="en", ann="en"))
    assert {new for old, new in zip(before, after, strict=True) if new != old} == {"cy"}


def test_a_voice_that_is_loaded_under_an_id_speaks_for_that_id_alone():
    assert stand_ins(loaded(ann="en", **{IDS[0]: "en"})) == [IDS[0]] + ["ann"] * 59


def test_no_name_is_the_first_voice_of_a_language_other_than_the_clients_default():
    voices = loaded(eva="de-DE", ann="en-US", luc="fr-FR")
    assert [find_voice("", tag, voices).name for tag in ("", "en", "fr", "it")] == [
        *("eva", "eva", "luc", "eva")
    ]


def test_a_mistyped_name_gets_no_stand_in():
    with pytest.raises(OnsetError, match="loaded: ann"):
        find_voice("anne", "", loaded(ann="en"))
