"""The application, and the process that serves it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib.metadata import version
from threading import Thread

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from learnloop.home import Home
from learnloop.util.errors import UserError
from learnloop.web.access import APP_TOKEN, SECRET, Access, Guard
from learnloop.web.api import add_api
from learnloop.web.pages import add_pages, render
from learnloop.web.results import Results

USUAL_PORTS = range(8000, 8100)
STOP_SECONDS = 5
DESCRIPTION = f"""The results of the last finished run. Ids are percent-encoded in a path.

Where the server has a secret, send `Authorization: Bearer ...` with {SECRET}.
{APP_TOKEN} opens recommendations alone."""


def build_app(home: Home, access: Access) -> FastAPI:
    results = Results(home)

    async def follow() -> None:
        """So that large lists are loaded before the day's first request."""
        while True:
            await asyncio.sleep(1)
            try:
                results.refresh()
            except Exception:
                logging.exception("The newest results could not be read.")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        follower = asyncio.create_task(follow())
        yield
        follower.cancel()

    # FastAPI's own pages for the description would load scripts from another site.
    app = FastAPI(
        title="learnloop",
        version=version("learnloop"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    add_api(app, results)
    add_pages(app, results)
    app.add_middleware(Guard, access=access)

    @app.exception_handler(HTTPException)
    def explain(request: Request, error: HTTPException) -> Response:
        if request.url.path.startswith("/api/"):
            return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        return render("message.html", error.status_code, message=error.detail)

    return app


def serve(home: Home, host: str, port: int | None, access: Access) -> None:
    """Until a signal stops it."""
    with _listen(host, port) as listener:
        server = _server(home, access)
        print(f"Pages    {_address(listener)}\nCtrl-C stops them.", flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])


@contextmanager
def serving_in_background(home: Home, access: Access, port: int | None = None) -> Iterator[str]:
    """Serve on loopback, in a thread of this process, and give the address."""
    with _listen("127.0.0.1", port) as listener:
        server = _server(home, access)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield _address(listener)
        finally:
            server.should_exit = True
            thread.join(STOP_SECONDS)


def _server(home: Home, access: Access) -> uvicorn.Server:
    # An access log would name learners, and no erasure would reach it.
    config = uvicorn.Config(
        build_app(home, access),
        access_log=False,
        log_config=None,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in USUAL_PORTS if port is None else [port]:
        with suppress(OSError, OverflowError):
            return socket.create_server((host, candidate), family=family)
    raise UserError(f"The pages cannot listen on {host}:{port or USUAL_PORTS[0]}, so name another --host or --port.")


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
