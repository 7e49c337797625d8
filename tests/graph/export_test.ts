import { exportSuite } from "./export_suite.ts";
import { quipuStandIn } from "./quipu_stand_in.ts";

exportSuite("embedded", () => undefined);
exportSuite("server", quipuStandIn);
