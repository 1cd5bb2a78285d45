"""The level and the pause between sentences to which every engine brings its voices."""

TARGET_RMS = 0.1
"""-20 dBFS."""
HIGHEST_PEAK = 0.68
"""In the sample that sets a voice's gain. Other sentences peak higher, but under 0.9."""
SENTENCE_GAP_S = 0.4
"""From the last sound of one sentence to the first of the next."""
