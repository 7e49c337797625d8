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

/** Calls that a server has turned into tasks. A handle is no outcome: that comes with the task's last status. */
export class Tasks {
  readonly #calls: OpenCalls;
  readonly #open = new Map<string, { callId: string; meta: Json | undefined }>();

  constructor(calls: OpenCalls) {
    this.#calls = calls;
  }

  get size(): number {
    return this.#open.size;
  }

  /** Follows the task that a call's result names, and tells whether it names one. `meta` is that of a modern call. */
  open(result: Json | undefined, call: { callId: string; meta: Json | undefined }): boolean {
    const task = memberAt(result, "resultType") === "task" ? result : memberAt(result, "task");
    if (!isObject(task) || typeof task.taskId !== "string") return false;
    // A task that is forgotten stays among the calls with no outcome, which is the truth about it.
    const [oldest = ""] = this.#open.keys();
    if (this.#open.size >= MAX_TASKS) this.#open.delete(oldest);
    this.#open.set(task.taskId, call);
    this.observe(task);
    return true;
  }

  /** Looks at a task's status, in a result or a notification. */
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

  /** Ends every task, and gives the requests that tell the server so. Their answers are for nobody. */
  cancelAll(): Frame[] {
    return [...this.#open].map(([taskId, { meta }]) => {
      this.end(taskId, "cancelled");
      return frameOf({ id: `heddle-${randomHex(8)}`, method: "tasks/cancel", params: { taskId, _meta: meta } });
    });
  }
}
