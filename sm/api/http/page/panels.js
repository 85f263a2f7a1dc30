// The text beside the map: the overview, a node, a path, and the events.
import { historyCharts } from "./charts.js";
import { addressOf, card, clock, count, endsText, keyed, link, make, nodeLink, portLink, roughly, row } from "./dom.js";
import { findingCard, findingSections, remarksOn } from "./findings.js";
import { SEVERITY_TONES, cableAt, hostCables, isSwitch, loadTone, seenFrom } from "./model.js";
import { withoutGuids } from "./names.js";
import { matchName, whereabouts } from "./search.js";

/**
 * @typedef {import("./api.js").Answers} Answers
 * @typedef {import("./model.js").Cable} Cable
 * @typedef {import("./model.js").Device} Device
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./search.js").Match} Match
 */

/** @type {Record<string, string>} */
const TYPE_NAMES = { switch: "Switch", ca: "Adapter", router: "Router", aggregation: "Aggregation node" };

/** @param {Cable} cable */
function lostCableCard({ a, aPort, b, bPort, tone, isUnseen, lostMs }) {
	return card(tone, `${isUnseen ? "Out of sight" : "Link down"} since ${clock(lostMs)}`,
		portLink(a.guid, a.name, aPort), " – ", portLink(b.guid, b.name, bPort));
}

/** @param {Cable | undefined} cable @param {import("./api.js").Ends} end */
function remarkLines(cable, end) {
	return cable ? remarksOn(cable, end.node_guid, end.port).map(({ tone, text }) => make("div", tone, text)) : [];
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
	return rows.length ? [make("h2", "", title), keyed(title, make("table", "", ...rows))] : [];
}

/** @param {Answers["status"]} status @param {Model} model */
export function census(status, model) {
	const cables = model.cables.filter(cable => !cable.lostMs);
	const down = model.isCutOff ? 0 : model.cables.filter(cable => cable.lostMs && !isSwitch(cable.b)).length;

	return [
		count(model.switches.filter(device => !device.lostMs).length, "switch", "switches"),
		count(cables.flatMap(cable => [cable.a, cable.b]).filter(end => !isSwitch(end)).length, "host port") +
			(down ? `, and ${down.toLocaleString("en")} down` : ""),
		count(cables.length, "link"),
		status.state,
	].join(" · ");
}

/** @param {import("./api.js").Job} job */
function jobRow({ id, hosts, num_hosts: size, traffic, state, pace, worst_link: worst }) {
	const name = make("span", "", `${id} · ${count(size, "host")} · ${traffic}`);

	name.title = hosts;
	return row(0, make("span", "", name, worst ? make("div", "faint", "Worst link: ",
		portLink(worst.guid, worst.name, worst.port), ` → ${worst.peer_name}, ${count(worst.flows, "flow")}`) : ""),
	pace === null ? make("span", "faint", state) : make("span", pace ? "" : "bad", `${Math.round(100 * pace)}%`));
}

/** @param {Answers["status"]?} status @param {Model} model
 * @param {Answers["top"] | string} top or the reason why there is none
 * @param {import("./api.js").Job[]} jobs */
export function overviewPanel(status, model, top, jobs) {
	const slowestFirst = [...jobs].sort((a, b) => (a.pace ?? 1) - (b.pace ?? 1));
	const attention = [...findingSections(model.findings, status),
		...section("Jobs, by expected pace", slowestFirst.map(jobRow))];

	if (typeof top === "string")
		return [...attention, make("h2", "", "Traffic"), make("p", "faint", top)];
	return [
		...attention,
		...section("Busiest", top.busiest.filter(port => (port.load || 0) >= 0.005).map(port =>
			row(0, endsText(port, "→"), loadBar(100 * (port.load || 0))))),
		...section("Waiting to send", top.congested.map(port =>
			row(0, endsText(port, "→"), `${roughly(port.wait_per_second || 0)} ticks/s`))),
		...section("Errors in the last hour", top.faulty.map(port =>
			row(0, make("span", "", endsText(port, "–"), make("div", "faint", Object.keys(port.errors).join(", "))),
				roughly(port.link_errors + port.drops)))),
	];
}

/** @param {import("./api.js").Port} port @param {Device | undefined} device @param {boolean} isChosen */
function portRow(port, device, isChosen) {
	const cable = cableAt(device, port.port);
	const far = cable && seenFrom(cable, device, port.port);
	const name = far ? portLink(far.peer.guid, far.peer.name, far.peerPort) :
		make("span", "faint", port.peer || port.phys_state);
	const element = row(1, nodeLink(port.node_guid, port.port, `Port ${port.port}`),
		make("span", "", name, ...remarkLines(cable, port)),
		make("span", "faint", port.rate || ""), cable && port.peer && port.load !== null ? loadBar(cable.load) : "");

	element.classList.toggle("chosen", isChosen);
	return element;
}

/** @param {import("./api.js").Port} port @param {Cable | undefined} cable
 * @param {Answers["history"] | string} history */
function portDetail(port, cable, history) {
	const totals = Object.entries(port.totals).filter(([name, total]) => total && !name.includes("cast_"));

	return [
		make("h2", "", `Port ${port.port}: ${port.state}`),
		port.reading === "ok" ? "" : make("p", "faint", `Counters: ${port.reading}`),
		...cable?.findings.map(findingCard) ?? [],
		...typeof history === "string" ? [make("p", "warn", history)] : historyCharts(history),
		...section("Totals", totals.map(([name, total]) =>
			row(0, name, total < 1e6 ? total.toLocaleString("en") : roughly(total)))),
	];
}

/** @param {import("./api.js").VirtualPort} vport */
function vportRow({ port, vport, guid, name, lid, state }) {
	return row(1, `${port}.${vport}`, make("span", "", name, make("div", "faint", guid)),
		make("span", state === "Active" ? "faint" : "warn", state === "Active" ? `LID ${lid}` : state));
}

/** @param {import("./api.js").NodeEntry} node */
function nodeHeading(node) {
	return [make("h1", "", node.name), make("p", "faint",
		[TYPE_NAMES[node.type], ...node.lids.map(lid => `LID ${lid}`), node.guid].join(" · "))];
}

/** A path starts at a port with a LID, of which an adapter may have several.
 * @param {Answers["node"]} node */
function pathLinks({ guid, type, ports }) {
	const cabled = type === "switch" ? [] : ports.filter(port => port.peer);

	if (cabled.length < 2)
		return [link(addressOf({ node: guid, from: guid }), "Path from here")];
	return cabled.flatMap(({ port }, i) => [i ? " · " : "",
		link(addressOf({ node: guid, port: `${port}`, from: `${guid}:${port}` }), `Path from port ${port}`)]);
}

/**
 * @param {Answers["node"]} node
 * @param {Model} model
 * @param {{port: import("./api.js").Port, history: Answers["history"] | string}?} chosen
 */
export function nodePanel(node, model, chosen) {
	const device = model.devices.get(node.guid);

	return [
		...nodeHeading(node),
		keyed("paths", make("p", "", ...pathLinks(node))),
		...device?.findings.map(findingCard) ?? [],
		...chosen ? portDetail(chosen.port, cableAt(device, chosen.port.port), chosen.history) : [],
		...section("Ports", node.ports.map(port => portRow(port, device, port === chosen?.port))),
		...section("Virtual ports", node.virtual_ports.map(vportRow)),
	];
}

/** @param {Device} device */
export function lostPanel(device) {
	const hosts = isSwitch(device) ? hostCables(device).length : 0;

	return [...nodeHeading(device), make("h2", "", "No longer in the fabric"),
		make("p", "", `It has been ${whereabouts(device)}${hosts ? `, with ${count(hosts, "host port")}` : ""}.`),
		...device.cables.map(lostCableCard)];
}

/** @param {Match[]} matches @param {(match: Match) => HTMLElement} linkTo */
function matchTable(matches, linkTo) {
	return make("table", "", ...matches.map(match =>
		row(0, linkTo(match), make("span", match.device.lostMs ? "bad" : "faint", whereabouts(match.device)))));
}

/** @param {Match} match */
function matchLink(match) {
	return nodeLink(match.device.guid, match.port, matchName(match));
}

/** @param {string} word @param {Match[]} matches */
export function choicePanel(word, matches) {
	return [make("h1", "", `"${word}" fits ${count(matches.length, "node")}`), matchTable(matches, matchLink)];
}

/** The ports with a cable at which a path to @match can end.
 * @param {Match} match @returns {Match[]} */
function pathEnds(match) {
	const { device, port } = match;
	const ports = device.cables.filter(cable => !cable.lostMs).flatMap(cable =>
		[...cable.a === device ? [cable.aPort] : [], ...cable.b === device ? [cable.bPort] : []]);

	return port || isSwitch(device) || ports.length < 2 ? [match] :
		ports.sort((a, b) => a - b).map(number => ({ ...match, port: number }));
}

/** Why one end of a path is not a port in the fabric, and what it may mean; null if weftd's refusal says more.
 * @param {"from" | "to"} end @param {{from: string, to: string}} words @param {Match[]} matches of that end */
export function pathEndPanel(end, words, matches) {
	const whole = matches.filter(match => match.isWhole), meant = whole.length ? whole : matches;
	const choices = meant.filter(match => !match.device.lostMs).flatMap(pathEnds);
	/** @param {Match} match */
	const choose = match => link(addressOf({ ...words,
		[end]: match.port ? `${match.device.guid}:${match.port}` : match.device.guid }), matchName(match));

	if (!meant.length || (whole.length && choices.length === 1))
		return null;
	if (!choices.length)
		return [make("h1", "", `No path ${end} "${words[end]}"`), matchTable(meant, matchLink)];
	return [make("h1", "", `Path ${end} which "${words[end]}"?`), matchTable(choices, choose)];
}

/** @param {Answers["path"]} path @param {Model} model */
export function pathPanel(path, model) {
	/** @param {string} title @param {import("./api.js").Way} way */
	const describe = (title, way) => [
		...section(title, way.hops.map(hop => {
			const device = model.devices.get(hop.node_guid), cable = cableAt(device, hop.port);
			const load = cable ? seenFrom(cable, device, hop.port).load : null;

			return row(0, make("span", "", endsText(hop, "→"), ...remarkLines(cable, hop)),
				make("span", "faint", hop.speed ? `${hop.width}x ${hop.speed}` : ""), load === null ? "–" : `${load}%`);
		})),
		way.fault ? card("bad", `No path ${title.toLowerCase()}`, way.fault) : "",
	];

	return [
		make("h1", "", `${path.from.node} → ${path.to.node}`),
		path.gbps ? make("p", "faint",
			`${count(path.forward.hops.length, "cable")} · ${path.gbps} Gb/s · MTU ${path.mtu}`,
			path.sl === null ? "" : ` · SL ${path.sl}`) : "",
		path.tables_read ?
			make("p", "faint", `As read from the switches at ${clock(Date.parse(path.tables_read))}`) : "",
		path.reachable && path.problem ? card("bad", "They cannot talk", path.problem) : "",
		...describe("There", path.forward),
		...describe("Back", path.reverse),
	];
}

/** @param {string} why */
export function refusalPanel(why) {
	return [card("warn", "Cannot show that", why)];
}

/** @param {import("./api.js").FabricEvent[]} events */
export function eventTable(events) {
	return make("table", "", ...events.map(event => {
		const kind = make("span", SEVERITY_TONES[event.severity] || "", event.kind.replace(/_/g, " "));

		return keyed(`${event.id}`, row(2, make("span", "faint", clock(event.time_ms)),
			event.node_guid ? nodeLink(event.node_guid, event.port, kind) : kind, withoutGuids(event.message)));
	}));
}
