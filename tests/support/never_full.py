"""The `onset` command, with admission control turned off.

Admission refuses a turn when the measured cost of speech leaves no room for it, so on a busy
machine it would refuse turns that a test needs. Its own tests run on the simulated clock.
"""

import os


def admit_every_turn(patch=setattr):
    """In a test's own process, pass `monkeypatch.setattr`."""
    # As `onset` does before gRPC and NumPy load.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from tts_service.scheduler import admission

    patch(admission, "rule_against", lambda *_: None)


if __name__ == "__main__":
    from tts_service.cli.main import main

    admit_every_turn()
    main()
