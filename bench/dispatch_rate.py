"""Prints how many sequential dispatches a second a client does: dispatch_rate.py MODULE AGENT COUNT."""

import importlib
import sys
import time

module, agent, count = importlib.import_module(sys.argv[1]), sys.argv[2], int(sys.argv[3])


def dispatch(times):
    for _ in range(times):
        done = module.dispatch(agent, "work", lambda: 1)
        if not done["executed"]:
            sys.exit(f"denied: {done}")


dispatch(count // 10)
start = time.perf_counter()
dispatch(count)
print(count / (time.perf_counter() - start))
