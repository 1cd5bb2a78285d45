"""The application behind `onset say`: reads text, and writes speech and subtitles.

sources -> (unwrapping) -> app -> outputs or speakers, and subtitles
"""
