export const Vaultlearn = async ({ client, directory }) => {
  const started = new Set();
  const subagents = new Set();
  const turns = new Map(); // the agent and model of each turn under way, which a reminder must keep
  const tell = (moment, session, fields) => ask(moment, session, directory, fields);
  const ours = (text) => ({ type: "text", text, synthetic: true });

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!subagents.has(sessionID)) turns.set(sessionID, { agent: message.agent, model: message.model });
      // As a resume, a session gets just what it hasn't had, whether it is new or continued.
      const start = started.has(sessionID) ? {} : await tell("start", sessionID, { source: "resume" });
      started.add(sessionID);
      if (start.notice) client.tui.showToast({ body: { message: start.notice, variant: "info" } }).catch(() => {});
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      const { context } = await tell("prompt", sessionID, { prompt: typed.join("\n") });
      const text = [start.context, context].filter(Boolean).join("\n");
      if (text) parts.push({ ...ours(text), id: `${parts.at(-1)?.id ?? "prt_"}v`, sessionID, messageID: message.id });
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const { refusal } = await tell("call", sessionID, { tool_name: tool, tool_input: args });
      if (refusal) throw new Error(refusal);
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (typeof result?.output !== "string") return;
      const call = { tool_name: tool, tool_input: args, tool_output: result.output };
      const { context } = await tell("result", sessionID, call);
      if (context) result.output += `\n\n${context}`;
    },

    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.compacted") await tell("compacted", id);
      if (event.type === "session.created" && event.properties.info?.parentID) subagents.add(event.properties.info.id);
      if (event.type === "session.error") turns.delete(id);
      if (event.type === "session.idle" && turns.has(id)) {
        const { refusal } = await tell("stop", id);
        const body = { ...turns.get(id), parts: [ours(refusal)] };
        if (refusal) await client.session.promptAsync({ path: { id }, body }).catch(() => {});
      }
    },

    dispose: async () => {
      if (started.size) await tell("end", "");
    },
  };
};
