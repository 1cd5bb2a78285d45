"""`onset gateway`: HTTP and WebSocket in front of a service that runs elsewhere."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import click

import gateway_aio
from tts_service.cli.lifecycle import (
    Stopping,
    Tier,
    explaining_bind_failure,
    reachable,
    run_until_stopped,
    stopping_options,
)
from tts_service.cli.options import host_option, http_port_option, log_format_option, option


@click.command(name="gateway")
@option("--backend", required=True, metavar="TARGET", help="The service's gRPC address.")
@host_option
@http_port_option
@stopping_options
@log_format_option
def command(backend: str, host: str, http_port: int, stopping: Stopping, log_format: str) -> None:
    """Run the gateway (HTTP, WebSocket and the playground) alone, in front of a service.

    The service may start later, or restart: /readyz follows it.

    \b
    Example:
      onset gateway --backend 127.0.0.1:50051 --http-port 8081
    """
    if not backend or backend.startswith(("http://", "https://", "ws://", "wss://")):
        message = f"expected a gRPC address such as 127.0.0.1:50051, not {backend!r}"
        raise click.BadParameter(message, param_hint="--backend")
    run_until_stopped(_serving(backend, host, http_port), "onset-gateway", log_format, stopping)


@asynccontextmanager
async def _serving(backend: str, host: str, port: int) -> AsyncIterator[Sequence[Tier]]:
    async with AsyncExitStack() as stack:
        with explaining_bind_failure(host, port, "--http-port"):
            port = await stack.enter_async_context(gateway_aio.serving(backend, host, port))
        name = f"[{reachable(host)}]" if ":" in host else reachable(host)
        click.echo(f"The gateway is listening on http://{name}:{port} for the service at {backend}")
        yield []
