import { verifySuite } from "./verify_suite.ts";
import { quipuStandIn } from "./quipu_stand_in.ts";

verifySuite("embedded", () => undefined);
verifySuite("server", quipuStandIn);
