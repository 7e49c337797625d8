"""The command line. Like DeadBolt's, it prints one JSON line and exits 0, on a denial too."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Sequence

from ._deadbolt_calls import admit, ensure, register_child, status

_COMMANDS: dict[str, tuple[Callable[..., object], list[str], list[str]]] = {
    "ensure": (ensure, ["agent"], []),
    "admit": (admit, ["agent", "tool"], ["dest"]),
    "register-child": (register_child, ["parent", "child"], ["swarm-task"]),
    "status": (status, [], ["agent"]),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command."""
    parser = argparse.ArgumentParser(description="Ask the sidecar at HEDDLE_SOCK. It exits 0 on a denial too.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (function, required, optional) in _COMMANDS.items():
        command = commands.add_parser(name, help=function.__doc__)
        for flag in required + optional:
            command.add_argument(f"--{flag}", dest=flag, required=flag in required)
    given = vars(parser.parse_args(argv))
    function, required, optional = _COMMANDS[given["command"]]
    print(json.dumps(function(*(given[flag] for flag in required + optional)), separators=(",", ":")))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
