// Written by `vaultlearn install`, and removed by `vaultlearn uninstall`. Installing again overwrites any edit.
import { execFile } from "node:child_process";

const COMMAND = [];

// Resolves to { context, refusal, notice }, any of which may be missing. A fault is an empty answer.
function ask(moment, session, cwd, fields = {}) {
  return new Promise((resolve) => {
    const child = execFile(COMMAND[0], COMMAND.slice(1), { timeout: 10000, windowsHide: true }, (error, answer) =>
      resolve(error || !answer ? "{}" : answer),
    );
    child.stdin.on("error", () => resolve("{}"));
    child.stdin.end(JSON.stringify({ hook_event_name: moment, session_id: session, cwd, ...fields }));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}
