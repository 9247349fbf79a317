export default function (pi) {
  const tell = (moment, ctx, fields) => ask(moment, ctx.sessionManager.getSessionId(), ctx.cwd, fields);
  const message = (content) => ({ customType: "vaultlearn", content, display: false });
  let started = false;

  pi.on("session_start", () => void (started = false));

  pi.on("before_agent_start", async (event, ctx) => {
    // As a resume, a session gets just what it hasn't had, whether it is new or continued.
    const start = started ? {} : await tell("start", ctx, { source: "resume" });
    started = true;
    if (start.notice && ctx.hasUI) ctx.ui.notify(start.notice, "info");
    const { context } = await tell("prompt", ctx, { prompt: event.prompt });
    const text = [start.context, context].filter(Boolean).join("\n");
    if (text) return { message: message(text) };
  });

  pi.on("tool_call", async (event, ctx) => {
    const { refusal } = await tell("call", ctx, { tool_name: event.toolName, tool_input: event.input });
    if (refusal) return { block: true, reason: refusal };
  });

  pi.on("tool_result", async (event, ctx) => {
    const tool_output = event.content.map((part) => part.text ?? "");
    const call = { tool_name: event.toolName, tool_input: event.input, tool_output };
    const { context } = await tell(event.isError ? "failure" : "result", ctx, call);
    if (context) return { content: [...event.content, { type: "text", text: context }] };
  });

  pi.on("agent_end", async (event, ctx) => {
    if (event.messages.at(-1)?.stopReason !== "stop") return;
    const { refusal } = await tell("stop", ctx);
    if (refusal) pi.sendMessage(message(refusal), { triggerTurn: true, deliverAs: "followUp" });
  });

  pi.on("session_compact", async (_event, ctx) => void (await tell("compacted", ctx)));
  pi.on("session_shutdown", async (_event, ctx) => void (await tell("end", ctx)));
}
