// `/rsi` inside pi and oh-my-pi. The CLI does the work: this passes commands on, shows their output and asks at the gate.
import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

// A quoted group, or a word. A line break stays inside its word, so that a task keeps its lines.
const WORD = /(--[\w-]+=)?(["'])(.*?)\2(?=\s|$)|\S+(?:[ \t]*\n\s*\S+)*/gs;
const COMPLETIONS_LAST_MS = 10_000;
// A command outlives a reload or a new session, which load this file anew and void the old context.
const shared = (globalThis[Symbol.for("rsi")] ??= { ctx: null, turn: Promise.resolve(), jobs: 0 });
const completions = new Map();

export default function (host) {
	if (process.env.RSI_PROBE) return;
	// The hosts may share an agent folder, and so this file. Only omp hands its own exports to an extension.
	shared.hostName = host.pi ? "omp" : "pi";
	host.registerCommand("rsi", {
		description: "Improve this project's harness. `/rsi help` lists the commands.",
		getArgumentCompletions: (typed) => complete(typed).catch(() => null),
		async handler(line, ctx) {
			shared.ctx = ctx;
			if (ctx.hasUI) return void inBackground(words(line), host, ctx).catch((error) => tell(error.message, true));
			const done = await run(words(line), place(ctx), { stdio: ["ignore", ctx.mode === "json" ? 2 : 1, 2] });
			if (done.code) process.on("exit", () => (process.exitCode = done.code));
			if (done.written) await reload(host, ctx);
		},
	});
	host.on("session_start", (_event, ctx) => {
		if (ctx.hasUI) shared.ctx = ctx;
	});
	host.on("agent_end", (_event, ctx) => {
		// News is told once, so it is kept for a session that can show it.
		if (ctx.hasUI) mentionNews(ctx).catch(() => {});
	});
	host.on("session_shutdown", ({ reason }, ctx) => {
		if (reason !== "reload") ended(ctx.sessionManager.getSessionFile(), ctx);
	});
	// omp goes on to another session without a shutdown.
	host.on("session_switch", ({ previousSessionFile: file }, ctx) => {
		if (file !== ctx.sessionManager.getSessionFile()) ended(file, ctx);
	});
}

// Quotes group a command's first arguments and its options' values. Further on they are part of a task.
function words(line) {
	const found = [...line.trim().replace(/^(\S+)\s+/, "$1 ").matchAll(WORD)];
	return found.map(([whole, option, quote, inner], at) =>
		quote && (option || at < 3 || found[at - 1][0].startsWith("--")) ? (option ?? "") + inner : whole,
	);
}

function place({ cwd, model, hasUI }, variables = {}) {
	const active = model ? `${model.provider}/${model.id}` : "";
	const env = { ...process.env, RSI_RUNNING_HOST: shared.hostName, RSI_ACTIVE_MODEL: active, ...variables };
	// Detached, a command cannot reach the terminal that the host draws on. Under --print, Ctrl-C must reach it.
	return { cwd, env, detached: hasUI };
}

function start(args, options) {
	const [program, ...first] = COMMAND;
	return spawn(program, [...first, ...args], options);
}

async function run(args, where, { stdio = ["ignore", "pipe", "pipe"], progress } = {}) {
	const file = join(mkdtempSync(join(tmpdir(), "rsi-")), "events.jsonl");
	try {
		writeFileSync(file, "");
		const child = start(args, { ...where, stdio, env: { ...where.env, RSI_EVENTS_FILE: file } });
		let [out, err] = ["", ""];
		child.stdout?.setEncoding("utf8").on("data", (text) => (out += text));
		child.stderr?.setEncoding("utf8").on("data", (text) => {
			err += text;
			progress?.(text.trim().split("\n").at(-1));
		});
		const code = await new Promise((resolve, reject) => {
			child.on("close", (code) => resolve(code ?? 1));
			child.on("error", ({ message }) => reject(new Error(`rsi does not start: ${message}. Run \`rsi init\` again.`)));
		});
		const events = readFileSync(file, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line));
		const questions = events.flatMap(({ question }) => question ?? []);
		return { code, out, err, questions, written: events.some(({ written }) => written) };
	} finally {
		rmSync(dirname(file), { recursive: true, force: true });
	}
}

async function inBackground(args, host, ctx) {
	const [where, key] = [place(ctx), `rsi ${++shared.jobs}`];
	const progress = (line) => attempt(() => shared.ctx.ui.setStatus(key, line && `rsi ${args[0] ?? ""}: ${line}`));
	const runShown = (args, where) => {
		progress("working");
		return run(args, where, { progress }).finally(() => progress());
	};
	let results = [await runShown(args, where)];
	const { out, err, questions } = results[0];
	if (questions.length) {
		const rest = questions.reduce((text, { review }) => text.replace(review, ""), err + out);
		tell(rest.replace(/^(Nothing was changed|next: ).*\n/gm, ""));
		const force = args.filter((word) => word === "--force");
		results = await inTurn(() => gate(questions, (args, cwd) => runShown([...args, ...force], { ...where, cwd })));
	}
	completions.clear();
	// A reload clears the screen, so it comes first.
	const stale = results.some(({ written }) => written) && !(await reload(host, ctx));
	const said = results.map(({ err, out }) => err + out).join("") || "Nothing was changed.";
	tell(said + (stale ? "Restart the agent to load the change." : ""), results.some(({ code }) => code));
}

async function gate(questions, rsi) {
	const results = [];
	for (let question of questions) {
		const { label, run, folder } = question;
		const adopt = ["adopt", label, "--run", run];
		// One adoption changes what the next would do.
		if (results.length) {
			const again = await rsi(adopt, folder);
			[question] = again.questions;
			if (!question) results.push(again);
		}
		// The question can appear while the user is typing, so the answer that Enter gives is no.
		if (question && (await shared.ctx.ui.select(title(question), ["No", "Yes"])) === "Yes") {
			const done = await rsi([...adopt, "--yes", "--expect", question.digest], folder);
			results.push({ ...done, out: done.out.replace(question.review, "") });
		}
	}
	return results;
}

// A review may open with a warning that nothing speaks for the change. That goes before the question too.
function title({ label, run, review, warning }) {
	const rest = review.replace(warning ?? "", "").trim();
	return [warning, `Adopt ${label} of run ${run}?`, rest].filter(Boolean).join("\n\n");
}

// A second question would take the place of the first.
function inTurn(work) {
	const mine = shared.turn.then(work);
	shared.turn = mine.catch(() => {});
	return mine;
}

async function reload(host, ctx) {
	try {
		await ctx.waitForIdle();
		if (shared.hostName === "pi") await ctx.reload();
		// omp's ctx.reload() reads the conversation again, and keeps the rules and skills that it has.
		else await host.pi.AgentRegistry.global().get(host.pi.MAIN_AGENT_ID).session.refreshSkills();
		return true;
	} catch {
		return false;
	}
}

function tell(text, failed = false) {
	// The host marks an error itself.
	if (text.trim()) attempt(() => shared.ctx.ui.notify(text.trim().replace(/^error: /, ""), failed ? "error" : "info"));
}

// A context throws once its session has ended, and an error in the background would end the host.
function attempt(show) {
	try {
		show();
	} catch {}
}

async function mentionNews(ctx) {
	const file = ctx.sessionManager.getSessionFile();
	if (!file) return;
	const { out } = await run(["report", "--news", "--session", file, "--json"], place(ctx));
	tell(JSON.parse(out).news.map((line) => `rsi: ${line}`).join("\n"));
}

function ended(file, ctx) {
	// A subagent's session lies in a folder that is named after its parent's.
	if (!file || !existsSync(file) || existsSync(`${dirname(file)}.jsonl`)) return;
	start(["reflect", "--ended", file], { ...place(ctx), detached: true, stdio: "ignore" }).on("error", () => {}).unref();
}

// Click's completion for zsh answers in threes: a kind, a value and its help. It is asked once per word.
async function complete(typed) {
	const [, before, begun] = /^(.*?)(\S*)$/s.exec(typed);
	const asked = `rsi ${before}${begun.startsWith("-") ? "-" : ""}`;
	// Three words in a row without an option are prose, unless they name a subcommand of admin.
	if (!before.startsWith("admin") && /(^|\s)([^-\s]\S*\s+){3}$/.test(before) && !begun.startsWith("-")) return null;
	if (!completions.has(asked)) {
		const variables = { _RSI_COMPLETE: "zsh_complete", COMP_WORDS: asked, COMP_CWORD: `${words(before).length + 1}` };
		completions.set(asked, run([], place(shared.ctx, variables)));
		setTimeout(() => completions.delete(asked), COMPLETIONS_LAST_MS).unref();
	}
	const items = [...(await completions.get(asked)).out.matchAll(/^plain\n(.*)\n(.*)$/gm)]
		.filter(([, name]) => name.startsWith(begun) && name !== begun)
		.map(([, name, help]) => ({ value: before + name, label: name, description: help === "_" ? undefined : help }));
	return items.length ? items : null;
}
