import assert from "node:assert/strict";
import { Sessions } from "./sessions.ts";

Deno.test("signing in with an expired session's token starts a new session", () => {
  const sessions = new Sessions();
  const expired = sessions.open({ isOperator: true });
  const { now } = Date;
  using undo = new DisposableStack();
  undo.defer(() => Date.now = now);
  Date.now = () => now() + 13 * 3600_000;
  assert.equal(sessions.find(expired), undefined);
  assert.equal(sessions.find(sessions.open({ isOperator: false }, expired))?.isOperator, false);
});
