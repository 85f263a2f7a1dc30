// The fabric as a graph. Cables and nodes that were lost within a day stay in it, so that the
// picture shows the gap and does not rearrange itself around it.
import { compareNames, shortName } from "./names.js";

/**
 * @typedef {import("./api.js").NodeEntry & {label: string, lost: boolean, cables: Cable[],
 *   rank: number}} Device  rank is its place in the order of names
 * @typedef {{a: Device, aPort: number, b: Device, bPort: number, condition: string, load: number,
 *   lostMs?: number}} Cable  a is a switch if either end is; load is in percent
 * @typedef {{devices: Map<string, Device>, sorted: Device[], switches: Device[], cables: Cable[]}} Model
 */

/** Worst first. A tone is a class and a colour of map.css.
 * @type {Record<string, {tone: string, text: string}>} */
export const CONDITIONS = {
	lost: { tone: "bad", text: "Link down" },
	inactive: { tone: "bad", text: "Not Active" },
	quarantined: { tone: "warn", text: "Quarantined" },
	errors: { tone: "warn", text: "Errors past the threshold" },
	slow: { tone: "warn", text: "Slower than both ends allow" },
	drained: { tone: "aside", text: "Drained" },
};

/** The percentages at which the tones load1 to load4 begin. */
export const LOAD_STEPS = [1, 25, 50, 75];

/** @param {number} percent */
export function loadTone(percent) {
	return `load${LOAD_STEPS.filter(step => percent >= step).length}`;
}

/** @param {Cable} cable */
export function cableTone(cable) {
	return cable.condition === "ok" ? loadTone(cable.load) : CONDITIONS[cable.condition].tone;
}

/** @param {Device} device */
export function isSwitch(device) {
	return device.type === "switch";
}

/** @param {Cable} cable */
export function isHostDown(cable) {
	return cable.condition === "lost" && !isSwitch(cable.b);
}

/** @param {Cable} cable @param {Device} device */
export function farEnd(cable, device) {
	return cable.a === device ? cable.b : cable.a;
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

/**
 * @param {import("./api.js").Answers["fabric"]} fabric
 * @param {import("./api.js").LostCable[]} lost
 * @returns {Model}
 */
export function buildModel(fabric, lost) {
	/** @type {Map<string, Device>} */
	const devices = new Map();
	/** @type {Cable[]} */
	const cables = [];

	/** @param {import("./api.js").NodeEntry} entry @param {boolean} isLost */
	function addDevice(entry, isLost) {
		if (!devices.has(entry.guid))
			devices.set(entry.guid,
				{ ...entry, label: shortName(entry.name), lost: isLost, cables: [], rank: 0 });
	}

	/** @param {import("./api.js").LinkEntry} entry @param {number} [lostMs] */
	function addCable([guid, port, peerGuid, peerPort, condition, load], lostMs) {
		const near = devices.get(guid), far = devices.get(peerGuid);

		// An aggregation node is part of its switch, and carries no host traffic.
		if (!near || !far || near.type === "aggregation" || far.type === "aggregation")
			return;
		const cable = isSwitch(near) ?
			{ a: near, aPort: port, b: far, bPort: peerPort, condition, load, lostMs } :
			{ a: far, aPort: peerPort, b: near, bPort: port, condition, load, lostMs };

		cables.push(cable);
		for (const end of new Set([near, far]))
			end.cables.push(cable);
	}

	fabric.nodes.forEach(entry => addDevice(entry, false));
	fabric.links.forEach(entry => addCable(entry));
	for (const old of lost) {
		if (cableAt(devices.get(old.node_guid), old.port) || cableAt(devices.get(old.peer_guid), old.peer_port))
			continue;
		addDevice({ guid: old.node_guid, name: old.node, type: old.type, lids: [], silent: false }, true);
		addDevice({ guid: old.peer_guid, name: old.peer, type: old.peer_type, lids: [], silent: false }, true);
		addCable([old.node_guid, old.port, old.peer_guid, old.peer_port, "lost", 0], old.time_ms);
	}

	const sorted = [...devices.values()]
		.sort((a, b) => compareNames(a.label, b.label) || compareNames(a.guid, b.guid));

	sorted.forEach((device, rank) => Object.assign(device, { rank }));
	return { devices, sorted, switches: sorted.filter(isSwitch), cables };
}

/** What is wrong, worst first. A lost switch stands for its cables and for the hosts behind it.
 * @param {Model} model */
export function findTrouble(model) {
	const order = Object.keys(CONDITIONS);
	/** @param {Cable} cable */
	const weight = cable => isHostDown(cable) ? order.length : order.indexOf(cable.condition);
	/** @param {Device} device */
	const isLostSwitch = device => device.lost && isSwitch(device);

	return {
		switches: model.switches.filter(isLostSwitch),
		cables: model.cables
			.filter(cable => cable.condition !== "ok" && !isLostSwitch(cable.a) && !isLostSwitch(cable.b))
			.sort((x, y) => weight(x) - weight(y) || x.a.rank - y.a.rank),
	};
}
