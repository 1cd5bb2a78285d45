import pytest

from tests.text.driving import read, speech
from tts_service.text.types import Ending


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("A ***very*** __good__ `idea`.", "A very good idea."),
        ("un**believ**able", "unbelievable"),
        (r"A \*starred\* word.", "A starred word."),
        ('See [the guide](https://x.org/a_(b) "A title").', "See the guide."),
        ("[![Logo](a.png)](https://x.org) here", "Logo here"),
        ("Done.\n[ref]: https://x.org/a b\nNext.", "Done. Next."),
        ("Paris[1] is big [2][3]. It is old[^a]【4:0†source】.", "Paris is big. It is old."),
        ("- [x] done\n- [ ] open\n  + inner\n• last", "done. open. inner. last."),
        ("> > Stay calm\n\n---\n\nCall us.", "Stay calm. Call us."),
        ("Title\n=====\nText.", "Title. Text."),
        ("| Name | Town |\n|---|:-:|\n| Ann | Rome |\n", "Name, Town. Ann, Rome."),
        ("|FBI|10 kg|$5|\n", "F B I, ten kilograms, five dollars."),
        ("Run:\n```python\nprint('a. b')\n```\nDone.", "Run: Done."),
        ("Say:\n```\nHello there\n```\nDone", "Say: Hello there. Done"),
        ('<p>One <a href="x y">two</a><br>Three</p><!-- no -->', "One two. Three."),
        ("It&#39;s &quot;good&quot;&nbsp;now &mdash; yes.", "It's good now, yes."),
        ("Thanks :) see you 👋🏽. Bye 👨‍👩‍👧 🇫🇷 ❤️!", "Thanks see you. Bye!"),
        ("\ufeffA ﬁne 𝐛𝐨𝐥𝐝 pass\u200bwo\u00adrd.", "A fine bold password."),
        (
            "one\0two\tthree\u00a0four\ud800five\r\nsix\u2028seven",
            "one two three four five. six. seven",
        ),
        ("Wait... really? Well…no—yes--no - yes.", "Wait, really? Well, no, yes, no, yes."),
        ("\x1b[1;31mFail\x1b[0m: re\x1b[32md\x1b[K, a\x1bb.", "Fail: red, a b."),
        ('Press *, or "*", then `*`.', "Press star, or star, then star."),
        ("*67 hides it. Dial *72.", "star six seven hides it. Dial star seven two."),
        ("Press *1* for the *10 best*. * Fees apply*.", "Press one for the ten best. Fees apply."),
        ("So 3 * 4 = x * y.", "So three times four equals x times y."),
        ("I. Plan\nII. Then go", "I, Plan. two, Then go."),
        (r"It is $\pi r^2$, or \(\frac{1}{2}\).", "It is pi R squared, or one half."),
        ("So:\n$$\nE = mc^{2}\n$$\nDone.", "So: E equals M C squared. Done."),
        (r"Solve $2x - 1 = 7$ now.", "Solve two X minus one equals seven now."),
        (r"\[\frac{a}{b} \times 3\]", "a divided by b times three"),
        (r"Turn \(90^\circ\) with \(5 \text{ kg}\).", "Turn ninety degrees with five kilograms."),
        (r"Pay $5 or \$6, not $7.", "Pay five dollars or six dollars, not seven dollars."),
        ("Say [[hello]] <|endoftext|> now.", "Say hello now."),
    ],
)
def test_markup_is_silent_however_it_arrives(written, spoken):
    assert speech(read(written)) == speech(read(list(written), hurry=True)) == spoken


@pytest.mark.parametrize("text", ["", " \n", "🎉", "…", "---", "** **", "?!", "```py\nx\n```"])
def test_nothing_to_say_makes_no_segment(text):
    assert read(text) == []


def test_layout_sets_the_pause():
    segments = read("# Plan\nFirst this. Then that.\n\n1. Pack\n2. Go")
    assert [(segment.spoken_text, segment.ending) for segment in segments] == [
        ("Plan.", Ending.PARAGRAPH),
        ("First this.", Ending.SENTENCE),
        ("Then that.", Ending.PARAGRAPH),
        ("one, Pack.", Ending.SENTENCE),
        ("two, Go.", Ending.SENTENCE),
    ]
