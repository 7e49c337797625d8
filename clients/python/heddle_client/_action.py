"""Exact actions: what a person approves, and an agent later presents."""

from __future__ import annotations

import hashlib
import json
import math
import re
import secrets
import time
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import count
from typing import Any, TypedDict, cast

MAX_BYTES = 32_768
MAX_DEPTH = 32
MAX_VALUES = 4096
MAX_TTL_SECS = 86_400
MAX_SAFE_INTEGER = 2**53 - 1
TOKEN_GRAMMAR = "1 to 128 of A-Z a-z 0-9 _ . : / -"

_TOKEN = re.compile(r"[A-Za-z0-9_.:/-]{1,128}")


class Action(TypedDict):
    """One exact action: a call with fixed arguments, a nonce and an expiry."""

    version: int
    agent_id: str
    tool: str
    dest: str | None
    arguments: dict[str, Any]
    nonce: str
    expires_at: int


def require_token(what: str, text: object) -> str:
    """Returns text if it is a valid agent id, tool name, destination or nonce. Raises ValueError otherwise."""
    if isinstance(text, str) and _TOKEN.fullmatch(text):
        return text
    raise ValueError(f"{what} must be {TOKEN_GRAMMAR}")


def prepare_action(
    agent_id: str, tool: str, arguments: dict[str, Any], dest: str | None = None, ttl_secs: int = 300
) -> Action:
    """Describes an action for a person to approve, under a new nonce. It does not contact the gate."""
    if type(ttl_secs) is not int or not 1 <= ttl_secs <= MAX_TTL_SECS:
        raise ValueError(f"an action may last from 1 to {MAX_TTL_SECS} s")
    call = {"version": 1, "agent_id": agent_id, "tool": tool, "dest": dest, "arguments": arguments}
    return copy_action({**call, "nonce": secrets.token_hex(32), "expires_at": int(time.time()) + ttl_secs})


def fingerprint(action: Mapping[str, Any]) -> str:
    """Returns the digest that a person approves, as `heddle gate action inspect` prints it."""
    return "sha256:" + hashlib.sha256(b"deadbolt-action-v1\0" + canonical(copy_action(action)).encode()).hexdigest()


def copy_action(action: Mapping[str, Any]) -> Action:
    """Validates an action, and returns a deep copy. Raises TypeError or ValueError."""
    fields = Action.__annotations__.keys()
    if not isinstance(action, Mapping) or action.keys() != fields:
        raise ValueError(f"an action has exactly the fields {', '.join(fields)}")
    copy = {field: action[field] for field in fields}
    if type(copy["version"]) is not int or copy["version"] != 1:
        raise ValueError("an action's 'version' must be 1")
    for field in ("agent_id", "tool", "nonce") if copy["dest"] is None else ("agent_id", "tool", "nonce", "dest"):
        require_token(f"an action's '{field}'", copy[field])
    if type(copy["expires_at"]) is not int or not 1 <= copy["expires_at"] <= MAX_SAFE_INTEGER:
        raise ValueError("an action's 'expires_at' must be a time in whole Unix seconds")
    if type(copy["arguments"]) is not dict:
        raise TypeError("an action's 'arguments' must be a dict")
    copy["arguments"] = _copy(copy["arguments"], 0, count(1))
    # Encoding also refuses half of a surrogate pair.
    if len(canonical(copy).encode()) > MAX_BYTES:
        raise ValueError(f"an action may be at most {MAX_BYTES} bytes")
    return cast(Action, copy)  # Each field has been checked.


def _copy(value: Any, depth: int, counter: Iterator[int]) -> Any:
    if depth > MAX_DEPTH or next(counter) > MAX_VALUES:
        raise ValueError(f"an action's arguments may have at most {MAX_VALUES} values, nested {MAX_DEPTH} deep")
    kind = type(value)
    if kind is dict and all(type(key) is str for key in value):
        return {key: _copy(member, depth + 1, counter) for key, member in value.items()}
    if kind is list:
        return [_copy(item, depth + 1, counter) for item in value]
    if kind in (int, float):
        if not abs(value) <= MAX_SAFE_INTEGER or (value == 0 and math.copysign(1, value) < 0):
            raise ValueError("a number is -0, not finite, or too large to be read exactly; send it as a string")
    elif kind not in (str, bool, type(None)):
        raise TypeError(f"an action holds only plain JSON values, with strings for keys, and not this {kind.__name__}")
    return value


def canonical(value: Any) -> str:
    """Returns RFC 8785 JSON: keys in UTF-16 order, and numbers as JavaScript writes them."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return "{" + ",".join(f"{canonical(key)}:{canonical(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, float):
        # Both languages choose the same digits. They differ on when to use an exponent, and on padding it.
        return (
            str(int(value)) if value.is_integer() else format(Decimal(repr(value)), "e" if abs(value) < 1e-6 else "f")
        )
    return json.dumps(value, ensure_ascii=False)
