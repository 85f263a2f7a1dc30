// The text beside the map: what needs attention, a node, a path, and the events.
import { historyCharts } from "./charts.js";
import { addressOf, clock, count, link, make, nodeLink, roughly, row } from "./dom.js";
import {
	CONDITIONS, cableAt, cableTone, farEnd, findTrouble, hostCables, isHostDown, isSwitch, loadTone,
} from "./model.js";
import { shortName, withoutGuids } from "./names.js";

/**
 * @typedef {import("./api.js").Answers} Answers
 * @typedef {import("./dom.js").Content} Content
 * @typedef {import("./model.js").Cable} Cable
 * @typedef {import("./model.js").Device} Device
 * @typedef {import("./model.js").Model} Model
 */

const MOST_FINDINGS = 40;

/** @type {Record<string, string>} */
const TYPE_NAMES = { switch: "Switch", ca: "Adapter", router: "Router", aggregation: "Aggregation node" };
/** @type {Record<string, string>} */
const SEVERITY_TONES = { error: "bad", warning: "warn" };

/** @param {string} tone @param {string} title @param {Content[]} text */
function finding(tone, title, ...text) {
	return make("div", `finding ${tone}`, make("b", "", title), make("p", "", ...text));
}

/** @param {string} guid @param {string} name @param {number} port */
function portLink(guid, name, port) {
	return nodeLink(guid, port, `${shortName(name)}:${port}`);
}

/** @param {import("./api.js").Ends} ends @param {string} joint */
function endsText(ends, joint) {
	return make("span", "", portLink(ends.node_guid, ends.node, ends.port),
		...ends.peer ? [` ${joint} `, portLink(ends.peer_guid, ends.peer, ends.peer_port)] : []);
}

/** @param {Cable} cable */
function cableFinding({ a, aPort, b, bPort, condition, lostMs }) {
	const { tone, text } = CONDITIONS[condition];

	return finding(tone, lostMs ? `${text} since ${clock(lostMs)}` : text,
		portLink(a.guid, a.name, aPort), " – ", portLink(b.guid, b.name, bPort));
}

/** @param {number} percent */
function loadBar(percent) {
	const filled = make("i", "");

	filled.style.width = `${Math.min(100, percent)}%`;
	filled.style.background = `var(--${loadTone(percent)})`;
	return make("span", "", `${Math.round(percent)}%`, make("span", "bar", filled));
}

/** @param {string} title @param {HTMLElement[]} rows */
function section(title, rows) {
	return rows.length ? [make("h2", "", title), make("table", "", ...rows)] : [];
}

/** @param {Answers["status"]} status @param {Model} model */
export function census(status, model) {
	const cables = model.cables.filter(cable => cable.condition !== "lost");

	return [
		count(model.switches.filter(device => !device.lost).length, "switch", "switches"),
		count(cables.flatMap(cable => [cable.a, cable.b]).filter(end => !isSwitch(end)).length, "host port"),
		count(cables.length, "link"),
		status.state,
	].join(" · ");
}

/** The header's verdict, and the findings behind it.
 * @param {Answers["status"]} status @param {Model} model */
export function judge(status, model) {
	const { switches, cables } = findTrouble(model);
	const warnings = [status.database.trouble, status.routing.warning, ...status.warnings].flatMap(text => text || []);
	// In a large cluster some host is always off, and that must not hide a real fault.
	const hostsDown = cables.filter(isHostDown).length;
	const faults = cables.filter(cable => cable.condition !== "drained" && !isHostDown(cable));
	const total = status.problem_count + switches.length + faults.length;
	const findings = [
		...switches.slice(0, MOST_FINDINGS).map(device => finding("bad", "Switch lost",
			nodeLink(device.guid, null, device.label), ` with ${count(hostCables(device).length, "host")}`)),
		...status.problems.map(text => finding("bad", "Not as intended", text)),
		...cables.slice(0, MOST_FINDINGS).map(cableFinding),
	].slice(0, MOST_FINDINGS);
	const unlisted = status.problem_count + switches.length + cables.length - findings.length;
	const isGrave = status.problem_count || switches.length || faults.some(cable => cableTone(cable) === "bad");
	let verdict = { tone: "good", text: "Healthy" };

	if (unlisted)
		findings.push(make("p", "faint", `and ${unlisted.toLocaleString("en")} more`));
	findings.push(...warnings.map(text => finding("faint", "Note", withoutGuids(text))));
	if (total)
		verdict = { tone: isGrave ? "bad" : "warn", text: count(total, "problem") };
	else if (status.database.trouble)
		verdict = { tone: "warn", text: "Database failing" };
	else if (status.state !== "master")
		verdict = { tone: "faint", text: `Not master: ${status.state}` };
	else if (!status.converged)
		verdict = { tone: "faint", text: "Converging" };
	if (hostsDown)
		verdict.text += ` · ${count(hostsDown, "host port")} down`;
	return { ...verdict, findings };
}

/** @param {HTMLElement[]} findings @param {Answers["top"] | string} top or why there is none */
export function overviewPanel(findings, top) {
	const attention = [make("h2", "", "Needs attention"),
		...findings.length ? findings : [make("p", "faint", "Nothing.")]];

	if (typeof top === "string")
		return [...attention, make("h2", "", "Traffic"), make("p", "faint", top)];
	return [
		...attention,
		...section("Busiest", top.busiest.filter(port => (port.load || 0) >= 0.005).map(port =>
			row(0, endsText(port, "→"), loadBar(100 * (port.load || 0))))),
		...section("Waiting to send", top.congested.map(port =>
			row(0, endsText(port, "→"), `${roughly(port.wait_per_second || 0)} ticks/s`))),
		...section("Errors in the last hour", top.faulty.map(port =>
			row(0, endsText(port, "–"), roughly(port.link_errors + port.drops)))),
	];
}

/** @param {import("./api.js").Port} port @param {Device | undefined} device @param {boolean} isChosen */
function portRow(port, device, isChosen) {
	const cable = cableAt(device, port.port);
	const peer = device && cable && farEnd(cable, device);
	const fault = cable && CONDITIONS[cable.condition];
	const name = peer ? nodeLink(peer.guid, port.peer_port, peer.label) :
		make("span", "faint", port.peer || port.phys_state);
	const element = row(1, nodeLink(port.node_guid, port.port, `Port ${port.port}`),
		make("span", "", name, fault ? make("div", fault.tone, fault.text) : ""),
		make("span", "faint", port.rate || ""), cable && port.peer && port.load !== null ? loadBar(cable.load) : "");

	element.classList.toggle("chosen", isChosen);
	return element;
}

/** @param {import("./api.js").Port} port @param {Answers["history"] | string} history */
function portDetail(port, history) {
	const totals = Object.entries(port.totals).filter(([name, total]) => total && !name.includes("cast_"));

	return [
		make("h2", "", `Port ${port.port}: ${port.state}`),
		port.reading === "ok" ? "" : make("p", "faint", `Counters: ${port.reading}`),
		...typeof history === "string" ? [make("p", "warn", history)] : historyCharts(history),
		...section("Totals", totals.map(([name, total]) =>
			row(0, name, total < 1e6 ? total.toLocaleString("en") : roughly(total)))),
	];
}

/** @param {import("./api.js").NodeEntry} node */
function nodeHeading(node) {
	return [make("h1", "", node.name), make("p", "faint",
		[TYPE_NAMES[node.type], ...node.lids.map(lid => `LID ${lid}`), node.guid].join(" · "))];
}

/**
 * @param {Answers["node"]} node
 * @param {Model} model
 * @param {{port: import("./api.js").Port, history: Answers["history"] | string}?} chosen
 */
export function nodePanel(node, model, chosen) {
	return [
		...nodeHeading(node),
		make("p", "", link(addressOf({ node: node.guid, from: node.guid }), "Path from here")),
		node.silent ? finding("bad", "Silent", "It does not answer the subnet manager.") : "",
		...chosen ? portDetail(chosen.port, chosen.history) : [],
		...section("Ports", node.ports.map(port =>
			portRow(port, model.devices.get(node.guid), port === chosen?.port))),
	];
}

/** @param {Device} device */
export function lostPanel(device) {
	return [...nodeHeading(device), make("h2", "", "No longer in the fabric"), ...device.cables.map(cableFinding)];
}

/** @param {Answers["path"]} path @param {Model} model */
export function pathPanel(path, model) {
	/** @param {string} title @param {import("./api.js").Way} way */
	const describe = (title, way) => [
		...section(title, way.hops.map(hop => {
			const cable = cableAt(model.devices.get(hop.node_guid), hop.port);
			const fault = cable && CONDITIONS[cable.condition];

			return row(0, make("span", "", endsText(hop, "→"), fault ? make("div", fault.tone, fault.text) : ""),
				make("span", "faint", hop.speed ? `${hop.width}x ${hop.speed}` : ""), `${cable?.load ?? 0}%`);
		})),
		way.fault ? finding("bad", `No path ${title.toLowerCase()}`, way.fault) : "",
	];

	return [
		make("h1", "", `${path.from.node} → ${path.to.node}`),
		path.gbps ? make("p", "faint",
			`${count(path.forward.hops.length, "cable")} · ${path.gbps} Gb/s · MTU ${path.mtu} · SL ${path.sl}`) : "",
		...describe("There", path.forward),
		...describe("Back", path.reverse),
	];
}

/** @param {string} why */
export function refusalPanel(why) {
	return [finding("warn", "Cannot show that", why)];
}

/** @param {import("./api.js").FabricEvent[]} events */
export function eventTable(events) {
	return make("table", "", ...events.map(event => {
		const kind = make("span", SEVERITY_TONES[event.severity] || "", event.kind.replace(/_/g, " "));

		return row(2, make("span", "faint", clock(event.time_ms)),
			event.node_guid ? nodeLink(event.node_guid, event.port, kind) : kind, withoutGuids(event.message));
	}));
}
