import { startQuipu } from "../../bench/quipu_server.ts";
import { witnessSuite } from "../join/witness_suite.ts";

witnessSuite("quipu-server", startQuipu);
