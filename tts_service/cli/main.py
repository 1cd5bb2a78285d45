"""The entry point. A subcommand is imported only when it is named, so each starts quickly."""

import importlib
import os
import signal
import sys
from typing import Any

import click

from tts_service.server.background import force_exit_soon
from tts_service.server.logs import logging_to_terminal

_SUBCOMMANDS = {
    "serve": "Run the speech service and its gateway.",
    "say": "Speak text to the speakers, a file or a pipe.",
    "text": "Show how text would be said, with no model.",
    "voices": "List, fetch and check voices.",
    "watermark": "Say whether a recording is watermarked.",
    "gateway": "Run the gateway alone, in front of replicas.",
    "bench": "Load a running server, and report what its listeners would hear.",
}
_KEY_HINT = "This command takes its key from ONSET_API_KEY or --api-key."
_CONNECTION_HINT = (
    "Is `onset serve` running there? Give its gRPC port as HOST:PORT or its HTTP port as a URL, "
    "and --server-ca if it has TLS."
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _SUBCOMMANDS:
            return None
        command: click.Command = importlib.import_module(f"tts_service.cli.{name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUBCOMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        """Runs the subcommand, and prints an expected error as one line."""
        # These load gRPC, which must wait for `main` to set its variable.
        from onset.errors import OnsetError
        from onset.transport.reasons import Reason
        from tts_service.errors import SetupError, TurnError

        try:
            with logging_to_terminal():
                return super().invoke(ctx)
        except (SetupError, TurnError, OnsetError) as error:
            message = str(error)
            if isinstance(error, OnsetError) and error.reason == Reason.BAD_KEY:
                message += f". {_KEY_HINT}"
            elif isinstance(error, OnsetError) and error.message.startswith("no connection"):
                message += f". {_CONNECTION_HINT}"
            raise click.ClickException(" ".join(message.split())) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onset-tts")
def onset() -> None:
    """Streaming text-to-speech for voice agents.

    \b
    Try:
      onset say "Hello" -o hello.wav
      onset serve
    """


def main() -> None:
    # Read by gRPC and NumPy as they load. The first keeps gRPC's own notices off the terminal;
    # the second stops a pool of math threads from competing with the slots.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if is_server := sys.argv[1:2] in (["serve"], ["gateway"]):
        # A reload that is asked for during start-up waits until the server can take it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        onset(prog_name="onset")
    except SystemExit as ending:
        if is_server and ending.code:  # A slot may have stuck during start-up.
            force_exit_soon(1)
        raise
