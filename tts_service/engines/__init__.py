"""Engines turn a input into audio, one short work item at a time."""

import os

# Both libraries read these when they are imported, so this must come before any engine does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
