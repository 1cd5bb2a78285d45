"""The text front end: from text as it is written to segments of spoken words with their offsets."""
