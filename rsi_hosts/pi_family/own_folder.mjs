// An editor's tools take any path. Without a sandbox, that would reach the user's checkout and its suite.
// No link in an editor's folder leads out of it, so the text of a path is enough to go by.
import { resolve, sep } from "node:path";

// omp takes lists of paths, braces and selectors such as `file:10-20`. Both hosts drop a leading `@`.
const SEPARATORS = /[\s;,:{"'@]+/;

function leaves(path) {
	const top = process.cwd() + sep;
	const outside = (part) => part.startsWith("~") || !(resolve(part) + sep).startsWith(top);
	// This is how omp names the rest of a long result.
	if (/^artifact:\/\/\d+(:[\w+-]+)*$/.test(path)) return false;
	return path.includes("://") || outside(path) || path.split(SEPARATORS).some(outside);
}

export default function (host) {
	host.on("tool_call", ({ input }) => {
		if ([input.path ?? [], input.paths ?? []].flat().map(String).some(leaves)) {
			return { block: true, reason: "You can read only your working folder. Give a path relative to it." };
		}
	});
}
