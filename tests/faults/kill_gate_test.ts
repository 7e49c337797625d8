import { GATE_JOBS } from "./gate_jobs.ts";
import { killDrills } from "./kill_drills.ts";

killDrills(GATE_JOBS);
