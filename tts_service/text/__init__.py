"""Turns text, as it is written, into passages of spoken words that keep their offsets."""

from tts_service.text.reader import Reader

__all__ = ["Reader"]
