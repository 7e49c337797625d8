import { killDrills } from "./kill_drills.ts";
import { WORKFLOW_JOBS } from "./workflow_jobs.ts";

killDrills(WORKFLOW_JOBS);
