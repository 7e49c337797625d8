"""One request to the sidecar. Nothing here is ever sent twice."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from typing import Any, NamedTuple

from ._connection import READ_BYTES, Connection, RawReply, peer_of, take_idle

# How long the sidecar may take to answer, beyond any time for which it was asked to hold a call.
REPLY_TIMEOUT_SECS = 5

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Reply(NamedTuple):
    """The sidecar's reply. A status of 0 means that there was no usable reply."""

    status: int
    body: dict[str, Any]
    # Why the request was refused or failed.
    reason: str = ""


def sock_path() -> str:
    """Returns the sidecar's address, from the current environment."""
    address = os.environ.get("HEDDLE_SOCK") or os.environ.get("DEADBOLT_SOCK")
    if not address:
        home = os.environ.get("HEDDLE_HOME")
        in_home = f"{home}/gate/deadbolt.sock" if home else "~/.deadbolt/deadbolt.sock"
        address = "127.0.0.1:9782" if sys.platform == "win32" else in_home
    return os.path.expanduser(address) if address.startswith("~/") else address


def request(path: str, body: str | None, *, wait_secs: float = 0, supervisor: str | None = None) -> Reply:
    """Sends a request, a GET if it has no body, and returns the reply. A transport error is a reply of status 0."""
    address = sock_path()
    deadline = time.monotonic() + REPLY_TIMEOUT_SECS + wait_secs
    try:
        connection = _send(address, _message(path, body, supervisor))
        try:
            raw = None
            while raw is None:
                connection.socket.settimeout(max(deadline - time.monotonic(), 1e-6))
                raw = connection.feed(connection.socket.recv(READ_BYTES))
        except BaseException:
            connection.socket.close()
            raise
        connection.release(raw)
        return _parse(raw)
    except (OSError, ValueError, RecursionError) as error:
        return _no_answer(address, error)


async def request_async(path: str, body: str, *, wait_secs: float = 0) -> Reply:
    """As `request`, on the running loop. Cancelling it closes the connection, which withdraws a held call."""
    import asyncio  # It takes longer to load than all the rest, and many callers never need it.

    address = sock_path()
    loop = asyncio.get_running_loop()
    try:
        message = _message(path, body)
        connection = _connect(address)
    except (OSError, ValueError) as error:
        return _no_answer(address, error)

    async def exchange() -> RawReply:
        connection.socket.settimeout(0)
        await loop.sock_sendall(connection.socket, message)
        raw = None
        while raw is None:
            raw = connection.feed(await loop.sock_recv(connection.socket, READ_BYTES))
        return raw

    exchanging = asyncio.ensure_future(exchange())
    try:
        # Before Python 3.12, wait_for can swallow a cancellation, and the body would then run.
        await asyncio.wait([exchanging], timeout=REPLY_TIMEOUT_SECS + wait_secs)
        if not exchanging.done():
            raise TimeoutError("timed out")
        raw = exchanging.result()
        reply = _parse(raw)
    except BaseException as error:
        # The loop must release the socket before it is closed, because its descriptor may be reused.
        exchanging.cancel()
        exchanging.add_done_callback(lambda _: connection.socket.close())
        if isinstance(error, (OSError, ValueError, RecursionError)):
            return _no_answer(address, error)
        raise
    connection.release(raw)
    return reply


def tell(path: str, body: str) -> None:
    """Sends a request and discards its reply. Errors are ignored."""
    try:
        connection = _send(sock_path(), _message(path, body))
    except (OSError, ValueError):
        return
    connection.unwanted += 1
    connection.release()


def _connect(address: str) -> Connection:
    """Returns a pooled or new connection. The kernel completes a local connect, so this does not block a loop."""
    connection = take_idle(address)
    if connection is None:
        connection = Connection(address)
        try:
            connection.socket.settimeout(REPLY_TIMEOUT_SECS)
            connection.socket.connect(peer_of(address))
        except BaseException:
            connection.socket.close()
            raise
    return connection


def _send(address: str, message: bytes) -> Connection:
    connection = _connect(address)
    try:
        connection.socket.settimeout(REPLY_TIMEOUT_SECS)
        connection.socket.sendall(message)
    except BaseException:
        connection.socket.close()
        raise
    return connection


def _message(path: str, body: str | None, supervisor: str | None = None) -> bytes:
    # For half of a surrogate pair, Python's escape is also JSON's.
    content = b"" if body is None else body.encode(errors="backslashreplace")
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nhost: heddle\r\n{_secret_line(supervisor)}"
    return f"{head}content-length: {len(content)}\r\n\r\n".encode() + content


def _secret_line(supervisor: str | None) -> str:
    """Returns the header for one secret. A credential, even an empty one, overrides the operator's token."""
    name, secret = "supervisor", supervisor
    if secret is None:
        name, secret = "admission", os.environ.get("HEDDLE_ADMISSION_TOKEN", os.environ.get("DEADBOLT_ADMISSION_TOKEN"))
    if secret is None:
        name, secret = "token", os.environ.get("HEDDLE_TOKEN") or os.environ.get("DEADBOLT_TOKEN") or None
    if secret is None:
        return ""
    if _CONTROL.search(secret := secret.strip()):
        raise ValueError("the secret contains a control character")
    return f"x-deadbolt-{name}: {secret}\r\n"


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(members)) != len(members):
        raise ValueError("its reply repeats a key")
    return found


def _not_json(constant: str) -> None:
    raise ValueError(f"its reply contains {constant}")


_decode = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_not_json).decode


def _parse(raw: RawReply) -> Reply:
    body = _decode(raw.body.decode())
    if not isinstance(body, dict):
        raise ValueError("its reply is not a JSON object")
    return Reply(raw.status, body, raw.reason if "code" in body or raw.status != 200 else "")


def _no_answer(address: str, error: BaseException) -> Reply:
    return Reply(0, {}, f"no answer from the sidecar at '{address}': {error}")
