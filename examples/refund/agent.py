"""A support agent that holds only a credential: python agent.py TICKET. The manual's page on fields sets it up."""

import sys

import heddle_client as heddle


@heddle.protect("support", "refund")
def refund(ticket: str, order: str, cents: int) -> str:
    """Stands in for the call to a payment provider."""
    return "paid"


def attempt(ticket: str, order: str, cents: int) -> None:
    try:
        answer = refund(ticket, order, cents)
    except heddle.Denied as denied:
        answer = f"DENIED: {denied.reason}"
    print(f"refund {cents} on {order}: {answer}")


ticket = sys.argv[1]
heddle.start_run("refund", ticket)
heddle.advance_run(ticket, "request", data={"order": "A-1001", "cents": 1200})
attempt(ticket, "A-1001", 1200)

print("waiting for a person: heddle gate review", flush=True)
heddle.advance_run(ticket, "approve", wait_secs=600)
attempt(ticket, "B-2002", 99_999_900)
attempt(ticket, "A-1001", 1200)
attempt(ticket, "A-1001", 1200)
heddle.advance_run(ticket, "close")
