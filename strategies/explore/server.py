"""Serving the page on this machine alone."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Callable
from contextlib import closing
from functools import partial

from waitress.server import create_server

from strategies.errors import InputError
from strategies.explore import answers
from strategies.explore.app import MAX_REQUEST_BYTES, make_app
from strategies.explore.pool import Pool
from strategies.scenario.schema import Scenario

_THREADS = 24
"""A thread only waits for a worker, so there are enough that a new request finds one free."""


def listen(port: int) -> socket.socket:
    """A socket on 127.0.0.1. Port 0 takes a free one."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and os.name == "posix" else error.strerror
        raise InputError(
            f"--port {port}: cannot listen there: {reason}; choose another, or 0 for a free one"
        ) from None


def serve(scenario: Scenario, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Answer requests until interrupted. `ready` is first called with the page's address."""
    port = listener.getsockname()[1]
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with closing(Pool(answers.warm_up)) as pool:
        server = create_server(
            make_app(scenario, pool, port),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
        pool.prepare("ranking", partial(answers.warm_up, for_maps=False))
        pool.prepare("map", answers.warm_up)
        ready(f"http://127.0.0.1:{port}/")
        server.run()
