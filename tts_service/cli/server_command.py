"""The kind of command that `serve` and `gateway` are: it runs until a signal, and can reload."""

import logging
from functools import partial
from typing import Any

import click

from tts_service.cli.config_file import naming_the_file, options_of, unused_settings
from tts_service.errors import SetupError
from tts_service.server.shutdown import Launch, run_until_stopped

log = logging.getLogger("onset")

_RELOADED = ("voice", "on-demand", "pronunciations", "key-file")
_CERTIFICATES = ("tls-cert", "tls-key", "client-ca", "backend-ca", "client-cert", "client-key")
"""Each can be replaced. Adding or removing one changes the kind of a connection."""


class ServerCommand(click.Command):
    """Its callback returns a `Launch`, and starts nothing. A reload calls it again."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[__name__] = [*args]
        with naming_the_file(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with naming_the_file(ctx):
            launch = super().invoke(ctx)
            ctx.exit(run_until_stopped(launch, partial(self._reread, ctx), unused_settings(ctx)))

    def _reread(self, started: click.Context) -> Any:
        """The settings from the same command line, and the files as they now are."""
        try:
            context = self.make_context(started.info_name, [*started.meta[__name__]])
            need_restart = []
            for flag, option in options_of(self).items():
                old, new = started.params[option.name], context.params[option.name]
                can_change = flag in _RELOADED or (flag in _CERTIFICATES and old and new)
                if old != new and not can_change:
                    context.params[option.name] = old
                    need_restart.append(flag)
            with naming_the_file(context):
                launch: Launch[Any] = super().invoke(context)
        except click.ClickException as error:
            raise SetupError(error.format_message()) from error
        for note in unused_settings(context):
            log.info("%s", note)
        if need_restart:
            log.warning(
                "these settings have changed, and need a restart: %s", ", ".join(need_restart)
            )
        return launch.settings
