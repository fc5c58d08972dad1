// Even to a system prompt of ours, omp adds orders of its own, and names the rules files that it finds below.
// It also puts the date before the mission, whose first line must say what it is.
const DATE = /^<system-reminder>\nToday: .*\n<\/system-reminder>\s*/;

export default function (omp) {
	omp.on("before_agent_start", () => ({ systemPrompt: [process.env.RSI_SYSTEM_PROMPT] }));
	omp.on("before_provider_request", ({ payload }) => {
		const first = (payload.messages ?? payload.input)?.find(({ role }) => role === "user");
		if (typeof first?.content === "string") first.content = first.content.replace(DATE, "");
		else if (DATE.test(first?.content[0].text)) first.content.shift();
		return payload;
	});
}
