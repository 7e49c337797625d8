// Runs one of the official servers, at the version that this project has locked.
import process from "node:process";

const [name] = process.argv.splice(2, 1);
if (name === "filesystem") await import("@modelcontextprotocol/server-filesystem/dist/index.js");
else await import("@modelcontextprotocol/server-everything/dist/index.js");
