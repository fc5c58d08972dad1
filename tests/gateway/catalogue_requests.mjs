// Prints the request that pi builds for each model that can pass the gateway. None is sent.
const [library, baseUrl] = process.argv.slice(2);
const { getModels, getProviders, streamSimple } = await import(`${library}/dist/compat.js`);

const image = { type: "image", data: "AAAA", mimeType: "image/png" };
const context = ({ api, provider, id }) => ({
	systemPrompt: "Be brief.",
	tools: [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }],
	messages: [
		{ role: "user", content: "Look.", timestamp: 0 },
		{
			...{ role: "assistant", api, provider, model: id, stopReason: "toolUse", timestamp: 0 },
			usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 },
			content: [
				{ type: "thinking", thinking: "Hm.", thinkingSignature: '{"type":"reasoning","id":"rs_1","summary":[]}' },
				{ type: "toolCall", id: "call_1", name: "read", arguments: { type: "file" } },
			],
		},
		{ role: "toolResult", toolCallId: "call_1", toolName: "read", content: [image], timestamp: 0 },
	],
});

for (const listed of getProviders().flatMap((provider) => getModels(provider))) {
	const { api, id, maxTokens, provider } = listed;
	if (!/^(openai-(completions|responses)|anthropic-messages)$/.test(api) || /^(azure|cloudflare)/.test(provider)) continue;
	// As the agent's folder has it.
	const compat = { ...listed.compat, supportsMessageThreads: false, allowedFallbackModels: [] };
	let body;
	const onPayload = (payload) => {
		body = payload;
		throw new Error("not sent");
	};
	const options = { apiKey: "none", reasoning: "high", sessionId: "one", onPayload };
	const reply = await streamSimple({ ...listed, baseUrl, compat }, context(listed), options).result();
	if (!body) throw new Error(`${provider}/${id}: ${reply.errorMessage}`);
	console.log(JSON.stringify({ api, id, maxTokens, body }));
}
