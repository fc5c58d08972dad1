// omp has no offline switch, and at each start it asks a catalogue, providers and local servers for their models.
// bun loads this before omp, which then reaches one address at most.
const allowed = process.env.RSI_ONLY_ORIGIN;
// The agent's commands may run bun too. Deleted, the variable would still reach them.
process.env.BUN_OPTIONS = "";

const real = globalThis.fetch;
function fetch(resource, options) {
	const { origin } = new URL(resource.url ?? resource);
	// An origin of "null" is that of data: and file: addresses.
	if (origin === allowed || origin === "null") return real(resource, options);
	return Promise.reject(new TypeError(`rsi runs omp offline, so it cannot fetch from ${origin}`));
}
globalThis.fetch = Object.assign(fetch, { preconnect() {} });
