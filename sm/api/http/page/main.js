// Polls weftd, and shows what the address asks for. The whole fabric is fetched only when
// something has happened to it or its counters have been read again.
import { ask, reasonOf } from "./api.js";
import { address, byId, clock, fill, inputById, make } from "./dom.js";
import { buildModel, cableAt } from "./model.js";
import { census, eventTable, judge, lostPanel, nodePanel, overviewPanel, pathPanel, refusalPanel } from "./panels.js";
import { findMatches, showMatches, startSearch } from "./search.js";
import { emphasize, showModel, startView } from "./view.js";

/**
 * @typedef {import("./dom.js").Content} Content
 * @typedef {{content: Content[], emphasis: import("./draw.js").Emphasis}} Subject
 */

const POLL_MS = 2000, HIDDEN_POLL_MS = 20000;
const EVENTS_KEPT = 200;
const NOTHING = { devices: new Set(), cables: [], isPath: false };

// A link that is replaced between press and release gets no click, so redrawing waits for the next poll.
let pressed = false;

let model = buildModel({ nodes: [], links: [] }, []);
/** What the model was built from; "" to have it fetched again. */
let version = "";
/** @type {import("./api.js").FabricEvent[]} */
let events = [];
/** @type {HTMLElement[]} */
let findings = [];
/** @type {import("./api.js").Answers["top"] | string} */
let top = "";
/** @type {import("./draw.js").Emphasis} */
let subjectEmphasis = NOTHING;
let lastAnswerMs = Date.now();

/** @param {string} name @param {number} number of a port, or 0 @returns {Promise<Subject>} */
async function nodeSubject(name, number) {
	const known = model.devices.get(name);

	if (known?.lost)
		return { content: lostPanel(known), emphasis: { ...NOTHING, devices: new Set([known]), cables: known.cables } };

	const node = await ask("node", { name }), device = model.devices.get(node.guid);
	const port = node.ports.length === 1 ? node.ports[0] : node.ports.find(each => each.port === number);
	const chosen = port ?
		{ port, history: await ask("history", { port: `${node.guid}:${port.port}` }).catch(reasonOf) } : null;
	const cable = cableAt(device, number);

	return {
		content: nodePanel(node, model, chosen),
		emphasis: device ?
			{ ...NOTHING, devices: new Set([device]), cables: cable ? [cable] : device.cables } : NOTHING,
	};
}

/** @param {string} from @param {string} to @returns {Promise<Subject>} */
async function pathSubject(from, to) {
	const path = await ask("path", { from, to });
	const cables = path.forward.hops.flatMap(hop => cableAt(model.devices.get(hop.node_guid), hop.port) || []);

	return {
		content: pathPanel(path, model),
		emphasis: { devices: new Set(cables.flatMap(cable => [cable.a, cable.b])), cables, isPath: true },
	};
}

/** @returns {Promise<Subject>} */
async function subject() {
	const [node, port, from, to] = ["node", "port", "from", "to"].map(key => address().get(key));

	if (from && to)
		return pathSubject(from, to);
	if (node)
		return nodeSubject(node, Number(port));
	return { content: overviewPanel(findings, top), emphasis: NOTHING };
}

function showSearch() {
	const matches = findMatches(model);

	showMatches(matches);
	emphasize(matches ? { ...NOTHING, devices: new Set(matches) } : subjectEmphasis);
}

async function showSubject() {
	const asked = location.hash;
	const { content, emphasis } = await subject()
		.catch(error => ({ content: refusalPanel(reasonOf(error)), emphasis: NOTHING }));

	if (asked !== location.hash || pressed)
		return;
	fill(byId("panel"), ...content);
	subjectEmphasis = emphasis;
	showSearch();
}

/** @param {{tone: string, text: string}} verdict */
function showVerdict({ tone, text }) {
	byId("health").className = tone;
	fill(byId("health"), text);
	document.title = `${text} · Weft`;
}

/** The map must not pass for current while it is not.
 * @param {unknown} error */
function showSilence(error) {
	console.warn(error);
	version = "";
	document.body.classList.add("stale");
	showVerdict({ tone: "bad", text: `No answer from weftd since ${clock(lastAnswerMs)}` });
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
	if (!pressed)
		fill(byId("events"), eventTable(events));
}

async function refresh() {
	const [status, lost] = await Promise.all([ask("status"), ask("lost").catch(reasonOf), refreshEvents()]);
	const lostCables = typeof lost === "string" ? [] : lost.cables;
	const seen = JSON.stringify([status.state, status.converged, status.fabric, status.problems,
		status.warnings, status.perfmgr.passes, events[0]?.id, lostCables]);

	if (seen !== version) {
		const [fabric, ranking] = await Promise.all([ask("fabric"), ask("top").catch(reasonOf)]);

		model = buildModel(fabric, lostCables);
		top = ranking;
		version = seen;
		showModel(model);
	}
	const verdict = judge(status, model);

	findings = verdict.findings;
	lastAnswerMs = Date.now();
	document.body.classList.remove("stale");
	showVerdict(verdict);
	fill(byId("census"), census(status, model));
	await showSubject();
}

async function poll() {
	await refresh().catch(showSilence);
	setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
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
	showSubject().catch(showSilence);
});
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"])
	addEventListener(type, () => (pressed = type === "pointerdown"), true);
startView();
startSearch(showSearch);
fillPathForm();
poll();
