// Prints the model that pi has started on, and ends pi before any other extension hears of the session.
const LLAMA = "llama.cpp";

export default function (pi) {
	pi.on("session_start", async (_event, { model, modelRegistry: registry }) => {
		const answer = { type: "rsi_model", model, thinking: pi.getThinkingLevel() };
		if (process.env.RSI_LIST_LLAMA) {
			const signal = AbortSignal.timeout(15_000);
			const { errors } = await registry.refresh({ providers: [LLAMA], allowNetwork: true, signal });
			answer.unlisted = errors.get(LLAMA)?.message;
		}
		answer.known = registry.getAvailable().map(({ provider, id }) => `${provider}/${id}`);
		if (model?.provider === LLAMA) {
			// `pi auth check` does not know this provider. The stored model may hold an address that has since changed.
			const { apiKey, baseUrl } = await registry.getApiKeyAndHeaders(model);
			answer.key = apiKey;
			answer.model = { ...model, baseUrl: baseUrl ?? model.baseUrl };
		} else if (model) {
			answer.extended = model.api === "pi-virtual" || registry.getRegisteredProviderIds().includes(model.provider);
		}
		// pi has replaced `process.stdout.write` with one that writes to stderr.
		const { write } = Object.getPrototypeOf(process.stdout);
		await new Promise((written) => write.call(process.stdout, `\n${JSON.stringify(answer)}\n`, written));
		process.exit(0);
	});
}
