"""Checks the phonemes in a turn's segments."""


def checked_phonemes(segments):
    """Each word's IPA, by its text. Its phonemes must be in order, inside it and not empty."""
    found = {}
    for word in (word for segment in segments for word in segment.words):
        times = [time for each in word.phonemes for time in (each.start_ms, each.end_ms)]
        assert [word.start_ms, *times, word.end_ms] == sorted([word.start_ms, *times, word.end_ms])
        assert all(each.start_ms < each.end_ms for each in word.phonemes)
        found[word.text] = " ".join(each.ipa for each in word.phonemes)
    return found
