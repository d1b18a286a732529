"""`arcspan serve`."""

import gc
import ipaddress
import logging
import socket
from pathlib import Path

import click

from arcspan.errors import ArcspanError, missing_extra
from arcspan.files import describe
from arcspan.server.settings import Settings

_log = logging.getLogger("arcspan")
_seconds = click.FloatRange(0, 86_400, min_open=True)


@click.command("serve", context_settings={"show_default": True})
@click.option("-m", "--model", metavar="MODEL", help="[default: the bundled English model]")
@click.option("--host", default="127.0.0.1", help="The address to listen on. 0.0.0.0 lets other machines in.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="0 takes any free port.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="Answer to this host name too.")
@click.option("--allow-origin", "origins", multiple=True, metavar="URL", help="Let this site's pages call the API.")
@click.option("--max-bytes", type=click.IntRange(min=1), default=Settings.max_bytes, help="The largest request.")
@click.option("--parse-seconds", type=_seconds, default=Settings.parse_seconds, help="Time limit for a large text.")
@click.option("--grammar-seconds", type=_seconds, default=Settings.grammar_seconds, help="Time limit for a grammar.")
@click.option("--jobs", type=click.IntRange(1, 32), default=Settings.jobs, help="Processes for large texts.")
def command(
    model: str | None,
    host: str,
    port: int,
    hosts: tuple[str, ...],
    origins: tuple[str, ...],
    max_bytes: int,
    parse_seconds: float,
    grammar_seconds: float,
    jobs: int,
) -> None:
    """Serve a web page, a JSON API and UDPipe's API.

    \b
    Example:
      arcspan serve --port 8080
    """
    try:
        import python_multipart  # noqa: F401
        import uvicorn

        from arcspan.server.app import create_app
    except ModuleNotFoundError:
        raise missing_extra("server", "arcspan serve") from None
    from arcspan.parser import load

    name = Path(model).stem if model else Settings.model_name
    origins = tuple(origin.rstrip("/") for origin in origins)
    settings = Settings(name, max_bytes, parse_seconds, grammar_seconds, jobs, (host, *hosts), origins)
    with _listener(host, port) as listener:
        app = create_app(load(model), settings)
        gc.freeze()  # The collector need not walk the libraries and the model again and again.
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            _log.warning("other machines can reach this server, and it asks for no password")
        _log.info("serving on http://%s:%d; Ctrl-C stops it", f"[{address}]" if ":" in address else address, port)
        config = uvicorn.Config(  # Unlike httptools, h11 limits the size of headers.
            app, loop="asyncio", http="h11", ws="none", log_level="error", access_log=False, timeout_graceful_shutdown=5
        )
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            _log.info("stopped")


def _listener(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise ArcspanError(f"cannot listen on {host}, port {port}: {describe(error)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener
