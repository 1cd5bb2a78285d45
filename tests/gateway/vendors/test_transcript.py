from itertools import pairwise

import pytest

from gateway_aio.vendors.transcript import Transcript, words_of
from onset.v1 import tts_pb2 as pb
from tests.gateway.speech import direct

TAGGED = [
    ('Wait<break time="1.5s" />now.', "Wait now.", "Wait now."),
    ("Code <spell>ab1</spell>.", "Code A B one.", "Code ab1."),
    ('<emotion value="calm"/><speed ratio="1.2"/>Hi.', "Hi.", "Hi."),
    ('<phoneme alphabet="ipa" ph="a">Ann</phoneme> left.', "Ann left.", "Ann left."),
    ('<speak>Go <prosody rate="slow">on</prosody>.</speak>', "Go on.", "Go on."),
    ("Ha [laughter] <<a|b>> ha.", "Ha ha.", "Ha [laughter] <<a|b>> ha."),
    ("If a < b <br", "If a is less than b br", "If a < b <br"),
]


def letters(text):
    return "".join(filter(str.isalpha, text)).lower()


@pytest.mark.parametrize(("written", "spoken", "returned"), TAGGED)
def test_tags_act_and_do_not_come_back_wherever_the_text_is_cut(server, written, spoken, returned):
    sent = Transcript().add(written, is_last=True)
    segments = direct(server, sent).segments
    assert letters(" ".join(segment.spoken_text for segment in segments)) == letters(spoken)
    for cut in range(len(written) + 1):
        transcript = Transcript()
        assert transcript.add(written[:cut]) + transcript.add(written[cut:], is_last=True) == sent
        timed = [each for segment in segments for each in transcript.characters(segment)]
        assert [word.text for word in words_of(timed + transcript.remainder())] == returned.split()


@pytest.mark.parametrize(
    "text",
    [
        "Yes, that is (about) $1,247.50! Thanks.",
        '<break time="1s"/>Zoë\u2019s **café** code <spell>K7</spell>, <break time="1s"/> ¿sí?',
    ],
)
def test_words_keep_the_services_times(server, text):
    transcript = Transcript()
    for segment in direct(server, transcript.add(text)).segments:
        words = words_of(transcript.characters(segment))
        assert [word[1:] for word in words] == [(w.start_ms, w.end_ms) for w in segment.words]


@pytest.mark.parametrize(
    ("messages", "phrases"),
    [
        (["Sure.", "It is 3.", "1.", "$5.", 'Say "go."', "**Now!**", "好。"], 7),
        (["A sentence with no stop ", "Next one. "], 2),
        (["It", " is", " $", "1", ",", "247", ".", "50", "'s", " well-", "known "], 0),
        (["It is $1,", "247.", "50 or", " don't ", "$5 ", " ", ""], 0),
    ],
)
def test_an_unbuffered_clients_sentences_are_told_from_tokens(messages, phrases):
    transcript, found = Transcript(), []
    for text in messages:
        found.append(transcript.is_phrase(text))
        transcript.add(text, ends_word=found[-1])
    assert sum(found) == phrases


def test_without_word_timing_the_characters_share_the_segment():
    transcript = Transcript()
    text = transcript.add("你好\uff0c世界。")
    timed = transcript.characters(pb.Segment(text_end=len(text), start_ms=100, end_ms=700))
    assert [each[1:] for each in timed] == list(pairwise(range(100, 800, 100)))
    assert [word.text for word in words_of(timed)] == [text[:3], text[3:]]
