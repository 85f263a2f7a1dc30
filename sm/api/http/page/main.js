// Polls weftd, and shows what the address asks for. The status is polled by itself, so that a long
// answer never holds up the header. The rest is fetched only when the status says that it has changed.
import { ask, reasonOf } from "./api.js";
import { address, byId, clock, fill, inputById, make, watchFolds } from "./dom.js";
import { verdictOf } from "./findings.js";
import { buildModel, cableAt } from "./model.js";
import {
	census, choicePanel, eventTable, lostPanel, nodePanel, overviewPanel, pathEndPanel, pathPanel, refusalPanel,
} from "./panels.js";
import { findMatches, showMatches, startSearch } from "./search.js";
import { emphasize, showModel, startView } from "./view.js";

/**
 * @typedef {import("./api.js").Answers} Answers
 * @typedef {import("./dom.js").Content} Content
 * @typedef {{content: Content[], emphasis: import("./draw.js").Emphasis}} Subject
 */

const POLL_MS = 2000, HIDDEN_POLL_MS = 20000, HEADER_MS = 500;
// The header doubts weftd after the first, and turns red after the second, which a restart does not take.
const LATE_MS = 3000, GONE_MS = 15000;
const EVENTS_KEPT = 200;
const NOTHING = { devices: new Set(), cables: [], isPath: false };

/** @type {Answers["status"]?} */
let status = null;
let lastAnswerMs = Date.now();
/** Since when the status has been asked for in vain, or 0; and whether a request for it has failed. */
let waitingSinceMs = 0, hasFailed = false;
let isPolling = false, isRefreshing = false, nextPoll = 0;

let model = buildModel({ nodes: [], links: [] }, { cables: [], nodes: [] }, []);
/** What the model and the losses were fetched for; "" to have them fetched again. */
let version = "", lostVersion = "";
/** @type {Answers["lost"]} */
let lost = { cables: [], nodes: [] };
/** @type {import("./api.js").FabricEvent[]} */
let events = [];
/** @type {Answers["top"] | string} */
let top = "";
/** @type {import("./api.js").Job[]} */
let jobs = [];
let jobsVersion = -1;
/** @type {import("./draw.js").Emphasis} */
let subjectEmphasis = NOTHING;

/** @param {import("./model.js").Device} device @returns {Subject} */
function lostSubject(device) {
	return { content: lostPanel(device), emphasis: { ...NOTHING, devices: new Set([device]), cables: device.cables } };
}

/** @param {string} word @param {import("./search.js").Match[]} matches @returns {Subject} */
function choiceSubject(word, matches) {
	return {
		content: choicePanel(word, matches),
		emphasis: { ...NOTHING, devices: new Set(matches.map(match => match.device)) },
	};
}

/** For a word that weftd finds ambiguous, or that names a node that has left.
 * @param {string} word @param {string} refusal @returns {Subject} */
function unresolvedSubject(word, refusal) {
	const matches = findMatches(model, word), whole = matches.filter(match => match.isWhole);

	if (whole.length === 1 && whole[0].device.lostMs)
		return lostSubject(whole[0].device);
	if (whole.length === 1 || !matches.length)
		return { content: refusalPanel(refusal), emphasis: NOTHING };
	return choiceSubject(word, whole.length ? whole : matches);
}

/** @param {string} name @param {number} number of a port, or 0 @returns {Promise<Subject>} */
async function nodeSubject(name, number) {
	const node = await ask("node", { name }).catch(reasonOf);

	if (typeof node === "string")
		return unresolvedSubject(name, node);

	const device = model.devices.get(node.guid), wanted = number || node.named_port || 0;
	const port = node.ports.length === 1 ? node.ports[0] : node.ports.find(each => each.port === wanted);
	const chosen = port ?
		{ port, history: await ask("history", { port: `${node.guid}:${port.port}` }).catch(reasonOf) } : null;
	const cable = cableAt(device, wanted);

	return {
		content: nodePanel(node, model, chosen),
		emphasis: device ?
			{ ...NOTHING, devices: new Set([device]), cables: cable ? [cable] : device.cables } : NOTHING,
	};
}

/** @param {string} from @param {string} to @returns {Promise<Subject>} */
async function pathSubject(from, to) {
	const path = await ask("path", { from, to }).catch(reasonOf);

	if (typeof path === "string") {
		const content = pathEndPanel("from", { from, to }, findMatches(model, from)) ??
			pathEndPanel("to", { from, to }, findMatches(model, to)) ?? refusalPanel(path);

		return { content, emphasis: NOTHING };
	}
	const cables = path.forward.hops.flatMap(hop => cableAt(model.devices.get(hop.node_guid), hop.port) || []);

	return {
		content: pathPanel(path, model),
		emphasis: { devices: new Set(cables.flatMap(cable => [cable.a, cable.b])), cables, isPath: true },
	};
}

/** @returns {Promise<Subject>} */
async function subject() {
	const [node, port, from, to, find] = ["node", "port", "from", "to", "find"].map(key => address().get(key));

	if (from && to)
		return pathSubject(from, to);
	if (node)
		return nodeSubject(node, Number(port));
	if (find)
		return choiceSubject(find, findMatches(model, find));
	return { content: overviewPanel(status, model, top, jobs), emphasis: NOTHING };
}

function showSearch() {
	const matches = showMatches(model);

	emphasize(matches ? { ...NOTHING, devices: new Set(matches.map(match => match.device)) } : subjectEmphasis);
}

async function showSubject() {
	const asked = location.hash;
	const { content, emphasis } = await subject();

	if (asked !== location.hash)
		return;
	fill(byId("panel"), ...content);
	subjectEmphasis = emphasis;
	showSearch();
}

/** The map must not pass for current while it is not. */
function showHeader() {
	const waitedMs = waitingSinceMs && Date.now() - waitingSinceMs;
	const isSilent = hasFailed || waitedMs > LATE_MS;
	let verdict = { tone: "faint", text: "Loading" };

	if (isSilent) {
		version = lostVersion = "";
		verdict = { tone: waitedMs > GONE_MS ? "bad" : "warn",
			text: `No answer from weftd since ${clock(lastAnswerMs)}` };
	} else if (status && (version || status.health.errors || status.health.warnings)) {
		verdict = verdictOf(status);
	}
	document.body.classList.toggle("stale", !version);
	byId("health").className = verdict.tone;
	fill(byId("health"), verdict.text);
	document.title = `${verdict.text} · Weft`;
}

/** @param {unknown} error */
function showFailure(error) {
	console.warn(error);
	version = lostVersion = "";
	showHeader();
}

async function refreshEvents() {
	// After a break in contact, the database may be a new one.
	const known = version ? events : [];
	const answer = await ask("events", { after: `${known[0]?.id ?? 0}` }).catch(reasonOf);

	if (typeof answer === "string") {
		fill(byId("events"), make("p", "warn", answer));
		return;
	}
	events = [...answer.events, ...known].slice(0, EVENTS_KEPT);
	fill(byId("events"), eventTable(events));
}

/** Losses come from the database, which lags behind the fabric until weftd is at rest.
 * @param {Answers["status"]} now @param {string} news */
async function refreshLost(now, news) {
	const isAtRest = now.settled && now.database.current;

	if (isAtRest && news === lostVersion)
		return;
	const answer = await ask("lost").catch(reasonOf);

	lost = typeof answer === "string" ? { cables: [], nodes: [] } : answer;
	lostVersion = isAtRest && typeof answer !== "string" ? news : "";
}

/** @param {Answers["status"]} now */
async function refreshJobs(now) {
	if (version && now.jobs.version === jobsVersion)
		return;
	const answer = now.jobs.count ? await ask("jobs").catch(reasonOf) : "";

	jobs = typeof answer === "string" ? [] : answer.jobs;
	jobsVersion = now.jobs.version;
}

/** @param {Answers["status"]} now */
async function refresh(now) {
	await Promise.all([refreshEvents(), refreshJobs(now)]);
	// The hour is there because losses expire.
	const news = JSON.stringify([now.state, now.converged, now.fabric, now.health.version, now.perfmgr.passes,
		events[0]?.id, new Date().getHours()]);

	await refreshLost(now, news);
	const seen = news + JSON.stringify(lost);

	if (seen !== version) {
		const [fabric, ranking, { findings }] =
			await Promise.all([ask("fabric"), ask("top").catch(reasonOf), ask("findings")]);

		model = buildModel(fabric, lost, findings);
		top = ranking;
		version = seen;
		showModel(model);
	}
	fill(byId("census"), census(now, model));
	await showSubject();
	showHeader();
}

async function poll() {
	if (isPolling)
		return;
	isPolling = true;
	clearTimeout(nextPoll);
	waitingSinceMs = waitingSinceMs || Date.now();
	const answer = await ask("status").catch(() => null);

	hasFailed = !answer;
	if (answer) {
		status = answer;
		lastAnswerMs = Date.now();
		waitingSinceMs = 0;
	}
	if (answer && !isRefreshing) {
		isRefreshing = true;
		refresh(answer).catch(showFailure).finally(() => (isRefreshing = false));
	}
	isPolling = false;
	nextPoll = setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

function fillPathForm() {
	for (const key of ["from", "to"])
		inputById(key).value = address().get(key) ?? inputById(key).value;
	if (address().has("from") && !address().has("to"))
		inputById("to").focus();
}

byId("path").addEventListener("submit", event => {
	event.preventDefault();
	location.hash = new URLSearchParams({ from: inputById("from").value.trim(), to: inputById("to").value.trim() })
		.toString();
});
addEventListener("hashchange", () => {
	fillPathForm();
	byId("panel").parentElement?.scrollTo(0, 0);
	showSubject().catch(showFailure);
});
document.addEventListener("visibilitychange", poll);
watchFolds(() => showSubject().catch(showFailure));
startView();
startSearch(showSearch);
fillPathForm();
setInterval(showHeader, HEADER_MS);
poll();
