from itertools import pairwise

import pytest

from gateway_aio.vendors.transcript import Transcript, words_of
from onset.v1 import tts_pb2 as pb
from tests.gateway.speech import direct

TAGGED = [
    ('Wait <break time="1.5s" /> now.', "Wait \n now.", "Wait now."),
    ("Code <spell>ab1</spell>.", "Code  A B 1.", "Code ab1."),
    ('<emotion value="calm"/><speed ratio="1.2"/>Hi.', "Hi.", "Hi."),
    ('<phoneme alphabet="ipa" ph="a">Ann</phoneme> left.', "Ann left.", "Ann left."),
    ("Ha [laughter] <<a|b>> ha.", f"Ha {' ' * 18} ha.", "Ha [laughter] <<a|b>> ha."),
    ("If a < b, see [1] <br", "If a < b, see [1] <br", "If a < b, see [1] <br"),
]


@pytest.mark.parametrize(("written", "sent", "returned"), TAGGED)
def test_tags_are_translated_wherever_the_text_is_cut(server, written, sent, returned):
    segments = direct(server, sent).segments
    for cut in range(len(written) + 1):
        transcript = Transcript()
        assert transcript.add(written[:cut]) + transcript.add(written[cut:], is_last=True) == sent
        timed = [each for segment in segments for each in transcript.characters(segment)]
        assert [word.text for word in words_of(timed + transcript.remainder())] == returned.split()


def test_words_keep_the_services_times(server):
    text = "Yes, that is (about) $1,247.50! Thanks."
    transcript = Transcript()
    for segment in direct(server, transcript.add(text)).segments:
        words = words_of(transcript.characters(segment))
        assert [word[1:] for word in words] == [(w.start_ms, w.end_ms) for w in segment.words]


def test_without_word_timing_the_characters_share_the_segment():
    transcript = Transcript()
    text = transcript.add("你好\uff0c世界。")
    timed = transcript.characters(pb.Segment(text_end=len(text), start_ms=100, end_ms=700))
    assert [each[1:] for each in timed] == list(pairwise(range(100, 800, 100)))
    assert [word.text for word in words_of(timed)] == [text[:3], text[3:]]
