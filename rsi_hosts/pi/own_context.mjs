// pi loads AGENTS.md and CLAUDE.md from every folder above the workspace. A probe must see only the project's.
import { sep } from "node:path";

export default function (pi) {
	pi.on("before_agent_start", (event) => {
		const options = event.systemPromptOptions;
		options.contextFiles = options.contextFiles.filter((file) => file.path.startsWith(process.env.RSI_WORKSPACE + sep));
	});
}
