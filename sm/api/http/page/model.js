// The fabric as a graph. Cables and nodes that were lost within a day stay in it, so that the
// picture shows the gap and does not rearrange itself around it.
import { compareNames, shortName } from "./names.js";

/**
 * @typedef {import("./api.js").Finding} Finding
 * @typedef {{lostMs: number, isUnseen: boolean, findings: Finding[], tone: string}} Health  lostMs is 0 while it
 *   is there; tone is a class and a colour of map.css, or "" if all is well
 * @typedef {import("./api.js").NodeEntry & Health & {label: string, cables: Cable[], rank: number}} Device  rank
 *   is its place in the order of names
 * @typedef {Health & {a: Device, aPort: number, b: Device, bPort: number, load: number,
 *   aLoad: number?, bLoad: number?}} Cable  a is a switch if either end is; aLoad and bLoad
 *   are the percentages that each end sends, if known, and load is the greater
 * @typedef {{devices: Map<string, Device>, sorted: Device[], switches: Device[], cables: Cable[],
 *   findings: Finding[], isCutOff: boolean}} Model  switches are those to draw; isCutOff is whether the manager's
 *   own cable is out, so that what is missing may be sound
 */

/** @type {Record<string, string>} */
export const SEVERITY_TONES = { error: "bad", warning: "warn" };

/** The percentages at which the tones load1 to load4 begin. */
export const LOAD_STEPS = [1, 25, 50, 75];

/** @param {number} percent */
export function loadTone(percent) {
	return `load${LOAD_STEPS.filter(step => percent >= step).length}`;
}

/** "" for a note that is not worth a mark on the map.
 * @param {Finding} finding */
export function findingTone({ accepted, severity, kind }) {
	if (accepted)
		return "aside";
	return SEVERITY_TONES[severity] ?? (kind === "drained" ? "aside" : "");
}

/** That of its worst finding. What is gone is red, unless that is intended.
 * @param {Health} part */
function toneOf({ findings, lostMs, isUnseen }) {
	const tone = findings.map(findingTone).find(Boolean) ?? "";

	if (isUnseen)
		return "faint";
	return lostMs && tone !== "aside" ? "bad" : tone;
}

/** @param {Device} device */
export function isSwitch(device) {
	return device.type === "switch";
}

/** @param {Cable} cable */
export function isFaulty(cable) {
	return Boolean(cable.tone) && !cable.isUnseen;
}

/** @param {Cable} cable @param {Device} device */
function farEnd(cable, device) {
	return cable.a === device ? cable.b : cable.a;
}

/** The cable as seen from @port of @device: the far end's port, and the load towards it.
 * @param {Cable} cable @param {Device | undefined} device @param {number} port */
export function seenFrom(cable, device, port) {
	return cable.a === device && cable.aPort === port ?
		{ peer: cable.b, peerPort: cable.bPort, load: cable.aLoad } :
		{ peer: cable.a, peerPort: cable.aPort, load: cable.bLoad };
}

/** One for each cable.
 * @param {Device} device */
export function neighbours(device) {
	return device.cables.map(cable => farEnd(cable, device)).filter(isSwitch);
}

/** @param {Device} device */
export function hostCables(device) {
	return device.cables.filter(cable => !isSwitch(cable.b));
}

/** @param {Device | undefined} device @param {number} port */
export function cableAt(device, port) {
	return device && device.cables.find(cable =>
		(cable.a === device && cable.aPort === port) || (cable.b === device && cable.bPort === port));
}

/** @param {Model} model */
function markFindings({ devices, sorted, cables, findings }) {
	for (const finding of findings) {
		const parts = [...finding.nodes.map(node => devices.get(node.guid)),
			...finding.cables.map(cable => cableAt(devices.get(cable.node_guid), cable.port))];

		for (const part of new Set(parts))
			part?.findings.push(finding);
	}
	for (const part of [...sorted, ...cables])
		part.tone = toneOf(part);
}

/**
 * @param {import("./api.js").Answers["fabric"]} fabric
 * @param {import("./api.js").Answers["lost"]} lost
 * @param {Finding[]} findings
 * @returns {Model}
 */
export function buildModel(fabric, lost, findings) {
	const isCutOff = findings.some(finding => finding.kind === "local_port");
	/** @type {Map<string, Device>} */
	const devices = new Map();
	/** @type {Cable[]} */
	const cables = [];

	/** @param {import("./api.js").NodeEntry} entry @param {number} lostMs */
	function addDevice(entry, lostMs) {
		devices.set(entry.guid, { ...entry, label: shortName(entry.name), lostMs,
			isUnseen: isCutOff && lostMs > 0, findings: [], tone: "", cables: [], rank: 0 });
	}

	/** @param {string} guid @param {string} name @param {string} type @param {number} lostMs */
	function addLostDevice(guid, name, type, lostMs) {
		if (!devices.has(guid))
			addDevice({ guid, name, description: null, type, lids: [], addresses: [] }, lostMs);
	}

	/** @param {import("./api.js").LinkEntry} entry @param {number} lostMs */
	function addCable([guid, port, peerGuid, peerPort, , load, there, back], lostMs) {
		const near = devices.get(guid), far = devices.get(peerGuid);

		// An aggregation node is part of its switch, and carries no host traffic.
		if (!near || !far || near.type === "aggregation" || far.type === "aggregation")
			return;
		const ends = isSwitch(near) ?
			{ a: near, aPort: port, aLoad: there, b: far, bPort: peerPort, bLoad: back } :
			{ a: far, aPort: peerPort, aLoad: back, b: near, bPort: port, bLoad: there };
		const cable = { ...ends, load, lostMs, isUnseen: near.isUnseen && far.isUnseen, findings: [], tone: "" };

		cables.push(cable);
		for (const end of new Set([near, far]))
			end.cables.push(cable);
	}

	fabric.nodes.forEach(entry => addDevice(entry, 0));
	fabric.links.forEach(entry => addCable(entry, 0));
	for (const old of lost.nodes) {
		addLostDevice(old.guid, old.name, old.type, old.time_ms);
		const device = devices.get(old.guid);

		if (device?.lostMs && old.port_guid)
			device.addresses.push([old.port, old.port_guid, old.lid, old.lmc]);
	}
	for (const old of lost.cables.filter(cable => ![cable.type, cable.peer_type].includes("aggregation"))) {
		if (cableAt(devices.get(old.node_guid), old.port) || cableAt(devices.get(old.peer_guid), old.peer_port))
			continue;
		addLostDevice(old.node_guid, old.node, old.type, old.time_ms);
		addLostDevice(old.peer_guid, old.peer, old.peer_type, old.time_ms);
		addCable([old.node_guid, old.port, old.peer_guid, old.peer_port, "", 0, null, null], old.time_ms);
	}

	const sorted = [...devices.values()]
		.sort((a, b) => compareNames(a.label, b.label) || compareNames(a.guid, b.guid));
	const switches = sorted.filter(device => isSwitch(device) && (!device.lostMs || device.cables.length));
	const model = { devices, sorted, switches, cables, findings, isCutOff };

	sorted.forEach((device, rank) => Object.assign(device, { rank }));
	markFindings(model);
	return model;
}
