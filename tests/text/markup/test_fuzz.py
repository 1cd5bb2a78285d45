"""Broken SSML and Markdown. Well-formed markup is in tests/text/test_properties.py."""

from collections import Counter

import pytest

from tests.support.damage import SCALE, blaming, damaged
from tests.text.driving import check_segments, read, split_randomly, words
from tts_service.errors import Reason, TurnError
from tts_service.text.markup.chat import mask_headless_reasoning
from tts_service.text.types import TextFormat

# The suite's guard against a hang, stretched for a longer search.
pytestmark = pytest.mark.timeout(300 * SCALE)

REFUSED = object()
SSML = [
    '<?xml version="1.0"?><speak xml:lang="en-US"><p><s>One.</s><s>Two</s></p></speak>',
    '<speak>Wait<break time="1.5s"/>now<break strength="weak"/> go.</speak>',
    '<speak><prosody rate="80%" volume="+6dB">Slow <prosody rate="x-fast">no</prosody></prosody>'
    "</speak>",
    '<speak><say-as interpret-as="date" format="mdy">3/14/2027</say-as></speak>',
    '<speak><say-as interpret-as="cardinal">1,204</say-as> or '
    '<say-as interpret-as="ordinal">3</say-as></speak>',
    '<speak><say-as interpret-as="telephone">415-555-0163</say-as> '
    '<say-as interpret-as="characters">AB1</say-as></speak>',
    "<speak><sub alias='World &amp; Web'>WW</sub> "
    '<phoneme alphabet="ipa" ph="təˈmɑːtoʊ">tomato</phoneme></speak>',
    "<speak>A &lt; b &#233; &#x1F389; <![CDATA[x < y]]><!-- note --><mark name='m'/></speak>",
    '<speak><audio src="a.wav"><desc>bell</desc>Ding</audio><emphasis>now</emphasis></speak>',
]
SSML_SPLINTERS = [
    *"<>/&;=\"' :%.-+",
    *["<s>", "</s>", "</speak>", "<speak>", "<!--", "-->", "<![CDATA[", "]]>", "<?", "?>"],
    *["&#0;", "&#xD800;", "&#x110000;", "&e;", '<!DOCTYPE s [<!ENTITY e "ee">]>', "<break/>"],
]
MARKDOWN = [
    "# Plan\n\n1. **Call** Dr. Lee at 3 p.m.\n2. Pay $1,247.50\n   - [x] _today_\n",
    "| Item | Price |\n|:--|--:|\n| Tea | £3 |\n| `a|b` | 5% |\n\nDone.",
    "Run this:\n```py\nprint('a. b')\n```\nThen ~~stop~~ go.\n~~~\nx\n~~~",
    'See [the *guide*](https://example.com/a_(b) "Title"), ![a cat](c.png) and [1][^n].',
    "> Quote\n> > deeper \\*not bold\\*\n\n---\nTitle\n===\n<b>bold</b><br/>&amp; <!-- x -->",
    "Mail <a@example.org> or www.example.com/x?y=1, by 3/14. ***Really*** $x^2$ 👍🏽",
    "<think>Plan.</think>*sighs* Well [1], [2]. (laughs) [pause:1s] <spell>A1</spell> [a][b]",
    '<|channel|>analysis<|message|>x<|end|>Go. [TOOL_CALLS][{"a": "]"}] <|im_start|>user\nHi',
    "---\ntitle: A\n---\n<speak><prosody rate='80%'>Slow</prosody><break time='1s'/></speak>",
]
MARKDOWN_SPLINTERS = [*"*_`~#>|[]()<!\\&$-.: \n", "```", "\n\n", "](", "\n- ", "<!--", "\n    "]


def outcome(pieces, text_format):
    try:
        segments = read(pieces, text_format)
    except TurnError as error:
        # Which of two faults is found first may depend on where the text is split.
        if error.reason in (Reason.BAD_SSML, Reason.OVER_LIMIT):
            return REFUSED
        raise
    check_segments(segments, "".join(pieces))
    return [(word.start, word.end, word.spoken_word.spoken) for word in words(segments)]


def test_damaged_ssml_is_read_or_refused_alike_however_it_arrives():
    verdicts = Counter()
    for text, random in damaged(SSML, SSML_SPLINTERS, 1000):
        with blaming(text):
            whole = outcome([text], TextFormat.SSML)
            assert outcome(split_randomly(text, random), TextFormat.SSML) == whole
        verdicts[whole is REFUSED] += 1
    assert min(verdicts[True], verdicts[False]) > 100


def test_damaged_markdown_is_always_read_alike_however_it_arrives():
    for text, random in damaged(MARKDOWN, MARKDOWN_SPLINTERS, 400):
        with blaming(text):
            whole = outcome([text], TextFormat.WRITTEN)
            assert whole is not REFUSED
            if mask_headless_reasoning(text) == text:
                assert outcome(split_randomly(text, random), TextFormat.WRITTEN) == whole
