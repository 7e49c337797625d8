"""DeadBolt's functions, on DeadBolt's routes. Callers compare their replies whole, so a failure's reason is logged."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ._action import canonical, copy_action
from ._arguments import to_json
from ._request import Reply, request

_log = logging.getLogger("heddle_client")


def ensure(agent_id: str, *, activity_renewal: bool = True) -> dict[str, Any]:
    """Creates a lease unless the id exists. Without `activity_renewal`, only a supervisor renews it."""
    return _answer(_post("/ensure", {"agent_id": agent_id, "activity_renewal": activity_renewal}))


def admit(agent_id: str, tool: str, dest: str | None = None) -> dict[str, Any]:
    """Asks the gate to admit a call, without sending its arguments or reporting its outcome."""
    return _admission(_post("/admit", {"agent_id": agent_id, "tool": tool, "dest": dest}))


def admit_action(action: Mapping[str, Any]) -> dict[str, Any]:
    """Asks the gate to admit an exact action, which uses up its grant."""
    try:
        copy = copy_action(action)
    except (TypeError, ValueError) as error:
        _log.warning("heddle: %s", error)
        return {"decision": "deny", "code": "bad_request"}
    # Send canonical JSON: Python spells some numbers longer, which could take an action past its size limit.
    return _admission(request("/admit-action", canonical(copy)))


def policy(agent_id: str, **fields: Any) -> dict[str, Any]:
    """Replaces the named parts of a policy: `tools`, `dest`, `offline_tools`, `irreversible`, `spend_cap`."""
    return _answer(_post("/policy", {"agent_id": agent_id, **fields}))


def spend(agent_id: str, usd: float) -> dict[str, Any]:
    """Reports spend that has already happened."""
    return _answer(_post("/spend", {"agent_id": agent_id, "usd": usd}))


def register_child(parent: str, child: str, swarm_task_id: str | None = None) -> dict[str, Any]:
    """Creates a child lease unless it exists."""
    return _answer(_post("/register_child", {"parent": parent, "child": child, "swarm_task_id": swarm_task_id}))


def status(agent_id: str | None = None) -> dict[str, Any]:
    """Returns every lease, or the one that is named."""
    reply = request("/status" if agent_id is None else f"/status?{urlencode({'agent': agent_id})}", None)
    return reply.body if reply.status == 200 else {"code": _failure_code(reply)}


def renew_supervised(agent_id: str, secret: str) -> dict[str, Any]:
    """Extends a supervised root. It sends the supervisor's secret, and no other."""
    reply = _post("/renew", {"agent_id": agent_id}, supervisor=secret or "")
    return reply.body if reply.status == 200 else {"ok": False, "code": _failure_code(reply)}


def _post(path: str, fields: Mapping[str, Any], supervisor: str | None = None) -> Reply:
    try:
        body = to_json(fields)
    except (TypeError, ValueError) as error:
        return Reply(0, {}, f"cannot write the request to {path}: {error}")
    return request(path, body, supervisor=supervisor)


def _answer(reply: Reply) -> dict[str, Any]:
    return reply.body if reply.status == 200 else {"decision": "deny", "code": _failure_code(reply)}


def _admission(reply: Reply) -> dict[str, Any]:
    body = reply.body if reply.status == 200 else {}
    if body == {"decision": "allow"} or (body.get("decision") == "deny" and isinstance(body.get("code"), str)):
        return body
    return {"decision": "deny", "code": _failure_code(reply)}


def _failure_code(reply: Reply) -> str:
    _log.warning("heddle: %s", reply.reason or "the sidecar's reply is not a decision")
    return {401: "unauthorized", 403: "forbidden"}.get(reply.status, "store_unavailable")
