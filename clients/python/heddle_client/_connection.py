"""Kept-alive connections, shared by threads and event loops.

http.client can neither be awaited nor send a request before the last one's reply has come, and an outcome must not
wait for its reply. So this module parses the sidecar's one form of reply itself: headers with a content-length.
"""

from __future__ import annotations

import atexit
import os
import re
import socket
import time
from collections import deque
from typing import NamedTuple

# Shorter than the sidecar's idle timeout, so that a request is never sent on a connection that it is closing.
MAX_IDLE_SECS = 30
MAX_IDLE_CONNECTIONS = 64
MAX_REPLY_BYTES = 1 << 20
READ_BYTES = 65_536

_HEAD = re.compile(rb"HTTP/1\.[01] (\d{3})[^\r]*(?:\r\n[^\r]+)*?\r\ncontent-length: *(\d{1,7})(?:\r\n[^\r]+)*", re.I)
_REASON = re.compile(rb"\r\nx-heddle-reason: ([ -~]*)")
_LOOPBACK = re.compile(r"(?:http://)?(127\.0\.0\.1|\[::1\]|::1):([0-9]{1,5})/?")


class RawReply(NamedTuple):
    status: int
    head: bytes
    body: bytes

    @property
    def reason(self) -> str:
        found = _REASON.search(self.head)
        return found[1].decode() if found else f"the sidecar answered {self.status}"


class Connection:
    """One socket. Whoever took it from the pool has exclusive use of it, and closes it on any error."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.socket = _new_socket(address)
        self.used_at = 0.0
        # How many replies are still to come that will be discarded.
        self.unwanted = 0
        self._received = b""

    def feed(self, chunk: bytes) -> RawReply | None:
        """Adds received bytes, and returns the first wanted reply once it is complete."""
        if not chunk:
            raise ConnectionError("it closed the connection")
        self._received += chunk
        while (reply := self._cut_reply()) is not None and self.unwanted:
            self.unwanted -= 1
        return reply

    def is_usable(self, address: str) -> bool:
        """Returns whether it can be reused: it is recent, still open, and has received nothing unexpected."""
        if address != self.address or time.monotonic() - self.used_at > MAX_IDLE_SECS:
            return False
        try:
            self.socket.settimeout(0)
            while self.feed(self.socket.recv(READ_BYTES)) is None:
                pass
        except BlockingIOError:
            return self.unwanted > 0 or not self._received
        except (OSError, ValueError):
            pass
        return False

    def release(self, last: RawReply | None = None) -> None:
        """Returns it to the pool, or closes it if the pool is full or its last reply was not keep-alive."""
        if len(_idle) >= MAX_IDLE_CONNECTIONS or (last is not None and b"connection: keep-alive" not in last.head):
            self.socket.close()
        else:
            self.used_at = time.monotonic()
            _idle.append(self)

    def _cut_reply(self) -> RawReply | None:
        head, blank, rest = self._received.partition(b"\r\n\r\n")
        if not blank and len(head) < READ_BYTES:
            return None
        found = _HEAD.fullmatch(head)
        if found is None or (length := int(found[2])) > MAX_REPLY_BYTES:
            raise ValueError("its reply is malformed or too large")
        if len(rest) < length:
            return None
        self._received = rest[length:]
        return RawReply(int(found[1]), head, rest[:length])


# First in, first out, so that a burst of outcomes is spread over all of them.
_idle: deque[Connection] = deque()


def take_idle(address: str) -> Connection | None:
    """Takes a usable connection from the pool, or returns None."""
    while True:
        try:
            connection = _idle.popleft()
        except IndexError:
            return None
        if connection.is_usable(address):
            return connection
        connection.socket.close()


def peer_of(address: str) -> str | tuple[str, int]:
    """Parses an address. It must be local: the sidecar speaks plain HTTP, so a secret must not go to another host."""
    loopback = _LOOPBACK.fullmatch(address)
    if loopback and int(loopback[2]) < 65_536:
        return loopback[1].strip("[]"), int(loopback[2])
    if "://" in address or (":" in address and "/" not in address) or not hasattr(socket, "AF_UNIX"):
        raise ValueError("HEDDLE_SOCK must be a socket path, 127.0.0.1:PORT or [::1]:PORT")
    return address


def _new_socket(address: str) -> socket.socket:
    peer = peer_of(address)
    if isinstance(peer, str):
        return socket.socket(socket.AF_UNIX)
    made = socket.socket(socket.AF_INET6 if ":" in peer[0] else socket.AF_INET)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return made


def _close_idle() -> None:
    while _idle:
        _idle.pop().socket.close()


atexit.register(_close_idle)
# A child that read from its parent's connection could take the allow that was meant for the parent.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_idle)
