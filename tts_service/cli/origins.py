"""`--allow-origin`, for the commands that run a gateway."""

from typing import Any

import click

from gateway_aio.origins import parse_origin
from tts_service.cli.options import option


class _Origin(click.ParamType[str]):
    name = "ORIGIN"
    envvar_list_splitter = ","

    def convert(self, value: Any, param: Any, ctx: Any) -> str:
        try:
            return parse_origin(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None


origins_option = option(
    "--allow-origin",
    "origins",
    type=_Origin(),
    multiple=True,
    help="Let pages at this origin, such as https://app.example.com, call from a browser. "
    "Repeat it for several, or give * for all.",
)
