import { optional, text } from "../flags.ts";
import { gateFlags } from "./common.ts";

/** The flag of a command that an approver can sign. */
export const signerFlags = { as: optional(text("NAME", "Sign as this approver, with the key that `keys init` made")) };

/** The flags of a command that an approver can also use through a sidecar. */
export const deskFlags = {
  ...signerFlags,
  serveSock: optional(text("ADDRESS", "With --as: go through the sidecar at this address, not to the store")),
  ...gateFlags,
};

/** The values of {@link deskFlags}. */
export interface DeskValues {
  as?: string;
  serveSock?: string;
  leaseTtlSecs?: number;
}
