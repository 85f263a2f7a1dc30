// Shows weftd's list of findings, in the header and as cards. The page judges nothing itself.
import { addressOf, card, clock, count, endsText, fold, groupBy, keyed, link, make, portLink } from "./dom.js";
import { findingTone } from "./model.js";
import { compareNames, withoutGuids } from "./names.js";

/**
 * @typedef {import("./api.js").Finding} Finding
 * @typedef {import("./api.js").Answers["status"]} Status
 * @typedef {import("./dom.js").Content} Content
 */

// So many are shown of one kind, and of the nodes and cables of one finding. A fold has the rest.
const FEW_FINDINGS = 7, FEW_SUBJECTS = 3;

/** Only these look for faults in the fabric.
 * @param {Status} status */
function isWatching({ state }) {
	return state === "master" || state === "observer";
}

/** What the header says.
 * @param {Status} status */
export function verdictOf(status) {
	const { state, health: { errors, warnings } } = status;
	const counts = [errors && count(errors, "error"), warnings && count(warnings, "warning")].filter(Boolean);

	if (counts.length)
		return { tone: errors ? "bad" : "warn", text: counts.join(", ") };
	if (state === "discovering")
		return { tone: "faint", text: "Starting" };
	if (!isWatching(status))
		return { tone: "faint", text: `Not master: ${state}` };
	if (!(state === "master" ? status.converged : status.settled))
		return { tone: "faint", text: state === "master" ? "Converging" : "Checking" };
	return { tone: "good", text: "Healthy" };
}

/** The first @few of @items, and a fold with the rest.
 * @template Item @param {string} key @param {number} few @param {Item[]} items
 * @param {(item: Item) => Content} show */
function firstFew(key, few, items, show) {
	if (items.length <= few + 1)
		return items.map(show);
	return [...items.slice(0, few).map(show),
		fold(key, `${(items.length - few).toLocaleString("en")} more`, () => items.slice(few).map(show))];
}

/** With the end that counted errors first, if one did.
 * @param {Finding["cables"][number]} cable @returns {import("./api.js").Ends} */
function fromCounter(cable) {
	return cable.counted_by !== "peer" ? cable : { node: cable.peer, node_guid: cable.peer_guid,
		port: cable.peer_port, peer: cable.node, peer_guid: cable.node_guid, peer_port: cable.port };
}

/** @param {Finding["cables"][number]} cable */
function cableLine(cable) {
	const ends = fromCounter(cable);

	return cable.counted_by ? make("p", "", "Counted by ", endsText(ends, "on its cable to")) :
		make("p", "", endsText(ends, "–"));
}

/** Links to all that @finding is about, with one entry for each machine.
 * @param {Finding} finding */
function subjectsOf({ id, cables, nodes, hosts }) {
	const machines = new Set(hosts);
	/** @param {string?} name */
	const machineOf = name => [name?.split(" ")[0], name?.split(/[ .]/)[0]].find(word => word && machines.has(word));
	const cabled = new Set(cables.flatMap(cable => [cable.node_guid, cable.peer_guid]));
	const ofNodes = nodes.filter(node => !(machineOf(node.name) && cabled.has(node.guid)))
		.map(({ name, guid }) => ({ machine: machineOf(name), line: () => make("p", "", portLink(guid, name, 0)) }));
	const ofCables = cables.map(cable =>
		({ machine: machineOf(cable.node) ?? machineOf(cable.peer), line: () => cableLine(cable) }))
		.sort((a, b) => compareNames(a.machine ?? "", b.machine ?? ""));
	const parts = cables.some(cable => cable.counted_by) ? [...ofCables, ...ofNodes] : [...ofNodes, ...ofCables];
	const entries = groupBy(parts, part => part.machine ?? part);

	for (const machine of hosts.filter(host => !entries.has(host)))
		entries.set(machine, [{ machine, line: () => make("p", "", link(addressOf({ node: machine }), machine)) }]);
	return firstFew(id, FEW_SUBJECTS, [...entries.values()], own => own.length === 1 ? own[0].line() :
		fold(`${id} ${own[0].machine}`, `${own[0].machine}: ${count(own.length, "port")}`,
			own.map(part => part.line())));
}

/** @param {string} kind such as "switch_lost" */
function titleOf(kind) {
	return kind.replace(/_/g, " ").replace(/^./, first => first.toUpperCase());
}

/** A few words for each thing that is wrong with @cable, as seen from @port of the node @guid.
 * @param {import("./model.js").Cable} cable @param {string} guid @param {number} port */
export function remarksOn(cable, guid, port) {
	if (cable.lostMs)
		return [{ tone: cable.tone, text: cable.isUnseen ? "Out of sight" : "Link down" }];
	return cable.findings.filter(findingTone).map(finding => {
		const counter = finding.cables[0].counted_by && fromCounter(finding.cables[0]);
		const where = counter && (counter.node_guid === guid && counter.port === port ? "here" : "at the far end");

		return { tone: findingTone(finding), text: titleOf(finding.kind) + (where ? `, counted ${where}` : "") +
			(finding.accepted ? " (accepted)" : "") };
	});
}

/** @param {NonNullable<Finding["accepted"]>} accepted */
function acceptance({ by, until, reason }) {
	return `Accepted${by ? ` by ${by}` : ""}${until ? ` until ${clock(Date.parse(until))}` : ""}` +
		(reason ? `: ${reason}` : "");
}

/** @param {Finding} finding */
export function findingCard(finding) {
	const { id, severity, kind, message, advice, since, hosts, accepted } = finding;
	const element = card(findingTone(finding) || "faint",
		titleOf(kind) + (hosts.length > 1 ? ` · ${count(hosts.length, "host")}` : ""), withoutGuids(message));
	const remarks = [accepted ? acceptance(accepted) : advice,
		`${titleOf(severity)}${since ? ` since ${clock(Date.parse(since))}` : ""} · ${id}`];

	Object.assign(element.dataset, { kind, severity }, accepted && { accepted: "" });
	element.append(...subjectsOf(finding), ...remarks.flatMap(text => text ? make("p", "faint", text) : []));
	return keyed(id, element);
}

/** Findings of one kind about one machine, as one entry.
 * @param {string} key @param {Finding[]} findings */
function machineEntry(key, findings) {
	const [first] = findings;
	const summary = `${titleOf(first.kind)} · ${first.hosts[0]}: ${count(findings.length, "finding")}`;
	const entry = fold(`${key} ${first.hosts[0]}`, summary, findings.map(findingCard));

	entry.className = `machine ${findingTone(first) || "faint"}`;
	return entry;
}

/** In weftd's order. Many of one kind are folded, so that they do not bury the next kind, and those
 * about the same machine are one entry.
 * @param {Finding[]} findings */
function findingList(findings) {
	const kinds = groupBy(findings, finding => `${finding.severity} ${finding.kind} ${Boolean(finding.accepted)}`);

	return [...kinds].flatMap(([key, ofKind]) => {
		const machines = groupBy(ofKind, finding => finding.hosts.length === 1 ? finding.hosts[0] : finding);

		return firstFew(key, FEW_FINDINGS, [...machines.values()],
			own => own.length === 1 ? findingCard(own[0]) : machineEntry(key, own));
	});
}

/** @param {Finding[]} findings @param {Status?} status */
export function findingSections(findings, status) {
	const none = status && isWatching(status) ? "Nothing." : "Only the master or an observer checks the fabric.";
	const open = findings.filter(finding => !finding.accepted);
	const urgent = open.filter(finding => finding.severity !== "note");
	/** @param {string} title @param {Finding[]} some */
	const titled = (title, some) => some.length ? [make("h2", "", title), ...findingList(some)] : [];

	return [
		make("h2", "", "Needs attention"),
		...urgent.length ? findingList(urgent) : [make("p", "faint", none)],
		...titled("Notes", open.filter(finding => finding.severity === "note")),
		...titled("Accepted", findings.filter(finding => finding.accepted)),
	];
}
