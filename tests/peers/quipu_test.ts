import { startQuipu } from "../../bench/quipu_server.ts";
import { exportSuite } from "../graph/export_suite.ts";
import { freezeSuite } from "../graph/freeze_suite.ts";
import { querySuite } from "../graph/query_suite.ts";
import { serverSuite } from "../graph/server_suite.ts";
import { verifySuite } from "../graph/verify_suite.ts";

for (const suite of [exportSuite, verifySuite, freezeSuite, querySuite, serverSuite]) suite("quipu-server", startQuipu);
