"""Resemble AI's Perth watermark, for any engine's voices.

    perth      Perth's two networks, from the checkpoint in its wheel
    marker     the mark as a causal filter, which streams with no delay
    voice      wraps a voice, so that its passes make marked audio
    detector   scores a recording of any length

None of it imports torch or Perth's package, which needs modules that its wheel does not declare.
"""
