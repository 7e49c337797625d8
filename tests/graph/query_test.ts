import { querySuite } from "./query_suite.ts";
import { quipuStandIn } from "./quipu_stand_in.ts";

querySuite("embedded", () => undefined);
querySuite("server", quipuStandIn);
