"""The real `TurnState` and `Scheduler`, given real text, on a simulated clock.

Only the model is fake: a voice says how long its passes would take. Each call has a listener that
keeps its own account of what it hears, so no result takes the scheduler's word for a gap. MP3 takes
time to encode. Other encodings, the text and the network take none.
"""

from tts_service.tools.simulation.calls import Call, Listener, options, poisson_calls
from tts_service.tools.simulation.simulation import Pass, Simulation
from tts_service.tools.simulation.voices import FakeAutoregressiveVoice, FakeStepVoice, FakeVoice

__all__ = [
    "Call",
    "FakeAutoregressiveVoice",
    "FakeStepVoice",
    "FakeVoice",
    "Listener",
    "Pass",
    "Simulation",
    "options",
    "poisson_calls",
]
