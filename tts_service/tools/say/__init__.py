"""The application behind `onset say`: reads text, and writes speech and subtitles."""
