// Prints the skills and prompts that the host has loaded. With RSI_ONLY_LIST, it adds the system prompt and ends the host.
import { realpathSync } from "node:fs";
import { relative } from "node:path";

function fromProject(path) {
	try {
		return relative(realpathSync(process.cwd()), realpathSync(path));
	} catch {
		return "";
	}
}

export default function (host) {
	host.on("session_start", async (_event, context) => {
		const commands = host.getCommands().map(({ name, source, path, sourceInfo }) => ({
			name,
			source,
			path: fromProject(sourceInfo?.path ?? path),
		}));
		const only = process.env.RSI_ONLY_LIST;
		const prompt = only ? [context.getSystemPrompt()].flat().join("\n") : "";
		const address = context.model && context.modelRegistry.find(context.model.provider, context.model.id)?.baseUrl;
		const line = `\n${JSON.stringify({ type: "rsi_loaded", commands, prompt, address })}\n`;
		// pi has replaced `process.stdout.write` with one that writes to stderr.
		const { write } = Object.getPrototypeOf(process.stdout);
		await (globalThis.Bun?.write(Bun.stdout, line) ?? new Promise((done) => write.call(process.stdout, line, done)));
		if (only) process.exit(0);
	});
}
