import { freezeSuite } from "./freeze_suite.ts";
import { quipuStandIn } from "./quipu_stand_in.ts";

freezeSuite("embedded", () => undefined);
freezeSuite("server", quipuStandIn);
