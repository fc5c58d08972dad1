// Prints what omp knows of its model, key included, and ends omp. Its own commands would take three starts.
export default function (omp) {
	omp.on("session_start", async (_event, { model, models, modelRegistry: registry }) => {
		const answer = {
			type: "rsi_model",
			known: registry.getAvailable().map(({ provider, id }) => `${provider}/${id}`),
			hasDefault: Boolean(models.resolve("@default")),
			broken: registry.getError()?.message,
		};
		if (model) {
			answer.thinking = omp.getThinkingLevel();
			// omp takes the model of `--model` before extensions can change its address.
			answer.address = registry.find(model.provider, model.id)?.baseUrl;
			// Asking for a login's token could refresh it.
			answer.login = registry.isUsingOAuth(model);
			answer.key = answer.login ? undefined : await registry.getApiKey(model);
			answer.model = { ...model, headers: answer.login ? {} : ((await registry.resolveModelHeaders(model)) ?? {}) };
		}
		await Bun.write(Bun.stdout, `\n${JSON.stringify(answer)}\n`);
		process.exit(0);
	});
}
