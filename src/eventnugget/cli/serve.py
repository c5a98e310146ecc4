import logging
import socket
from typing import Annotated

from typer import Option

from eventnugget.cli.options import Model
from eventnugget.errors import InputError, needs_extra
from eventnugget.pipeline.detector import load

log = logging.getLogger(__name__)


def serve(
    model: Model = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="The default lets in this machine only.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Serve POST /detect, and a page to paste text into."""
    with needs_extra("serve"):
        import uvicorn

        from eventnugget.server import create_app

    app, is_ipv6 = create_app(load(model)), ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --host or --port"
        ) from error
    # asyncio sets this only on sockets of its own making; without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info("Serving on http://%s:%d (Ctrl+C stops it)", f"[{host}]" if is_ipv6 else host, listener.getsockname()[1])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
