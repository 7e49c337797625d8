import { isObject, type Json } from "../../../seal/json.ts";
import { randomHex } from "../../../seal/sha256.ts";
import type { Outcome } from "../../model/call.ts";
import { type Frame, frameOf, memberAt } from "./frame.ts";
import type { OpenCalls } from "./open_calls.ts";

const MAX_TASKS = 4096;

/** How a finished request ended. */
export function outcomeOf({ message }: Frame): Outcome {
  return message.error !== undefined || memberAt(message.result, "isError") === true ? "error" : "ok";
}

/**
 * Tracks the calls that a server has turned into tasks. A call's outcome is recorded when its task ends, and not when
 * the server returns the task's handle.
 */
export class Tasks {
  readonly #calls: OpenCalls;
  readonly #open = new Map<string, { callId: string; meta: Json | undefined }>();

  constructor(calls: OpenCalls) {
    this.#calls = calls;
  }

  get size(): number {
    return this.#open.size;
  }

  /**
   * Starts tracking the task in a call's result, and returns whether there is one. `meta` is a modern call's `_meta`.
   */
  open(result: Json | undefined, call: { callId: string; meta: Json | undefined }): boolean {
    const task = memberAt(result, "resultType") === "task" ? result : memberAt(result, "task");
    if (!isObject(task) || typeof task.taskId !== "string") return false;
    // At the limit, drop the oldest task. Its call stays listed as having no outcome, which is accurate.
    const [oldest = ""] = this.#open.keys();
    if (this.#open.size >= MAX_TASKS) this.#open.delete(oldest);
    this.#open.set(task.taskId, call);
    this.observe(task);
    return true;
  }

  /** Records a task's outcome, if the status in a result or a notification shows that it has ended. */
  observe(task: Json | undefined): void {
    if (!isObject(task)) return;
    const { taskId, status, result } = task;
    if (status === "cancelled") this.end(taskId, "cancelled");
    else if (status === "failed" || memberAt(result, "isError") === true) this.end(taskId, "error");
    else if (status === "completed") this.end(taskId, "ok");
  }

  end(taskId: Json | undefined, outcome: Outcome): void {
    if (typeof taskId !== "string") return;
    this.#calls.end(this.#open.get(taskId)?.callId, outcome);
    this.#open.delete(taskId);
  }

  /**
   * Marks every task as cancelled, and returns the `tasks/cancel` requests for the server. Their answers are dropped.
   */
  cancelAll(): Frame[] {
    return [...this.#open].map(([taskId, { meta }]) => {
      this.end(taskId, "cancelled");
      return frameOf({ id: `heddle-${randomHex(8)}`, method: "tasks/cancel", params: { taskId, _meta: meta } });
    });
  }
}
