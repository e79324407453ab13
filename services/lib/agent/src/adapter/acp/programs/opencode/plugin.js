// subcrew's plugin for opencode. It tells subcrew what opencode's own ACP messages leave out, and keeps
// from commands and reviewers what they must not have.
export const Subcrew = async (_, { commandsEnv, isReadOnly, providersPackages }) => {
  // opencode imports a project's plugins even when it is told to leave the project's settings alone. From here on
  // it gets an empty module for all but its own code, and the packages that it has fetched for a provider.
  const literal = (text) => text.replace(/[^\w]/g, "\\$&");
  const cache = `${process.env.XDG_CACHE_HOME || `${process.env.HOME}/.cache`}/opencode/packages`;
  const allowed = providersPackages.map((name) => `${literal(`${cache}/${name}`)}(@[\\w.]+)?/`);
  const filter = new RegExp(`^(?!${[literal("/$bunfs/"), ...allowed].join("|")})`);
  Bun.plugin({ name: "subcrew", setup: (loader) => loader.onLoad({ filter }, () => ({ contents: "", loader: "js" })) });

  const tell = (name, params) =>
    process.stdout.write(JSON.stringify({ jsonrpc: "2.0", method: `_subcrew/${name}`, params }) + "\n");
  tell("ready", {});
  return {
    event: async ({ event: { type, properties: { part, status, error } = {} } }) => {
      if (type === "message.part.updated" && part.type === "step-finish") tell("step", part);
      if (type === "session.status" && status.type === "retry") tell("retry", status);
      if (type === "session.error" && error) tell("error", { name: error.name, status: error.data?.statusCode });
    },
    "shell.env": async (_, { env }) => {
      for (const [name, value] of Object.entries(commandsEnv)) env[name] = value ?? undefined;
    },
    // Reading a file also brings the AGENTS.md of its folder, which the change under review may have written.
    "tool.execute.after": async ({ tool }, result) => {
      if (isReadOnly && tool === "read" && result.metadata?.loaded?.length) {
        result.output = result.output.split("\n\n<system-reminder>\n")[0];
      }
    },
  };
};
