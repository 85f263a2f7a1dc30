// weftd's JSON routes, and the parts of their answers that the page uses.

/**
 * @typedef {[number, string, number, number]} Address  a port's number, GUID, LID and LMC
 * @typedef {{guid: string, name: string, description: string?, type: string, lids: number[],
 *   addresses: Address[]}} NodeEntry
 * @typedef {[string, number, string, number, string, number, number | null, number | null]} LinkEntry
 * @typedef {{node: string, node_guid: string, port: number, peer: string, peer_guid: string,
 *   peer_port: number}} Ends
 * @typedef {{port: number, vport: number, guid: string, name: string, lid: number, state: string}} VirtualPort
 * @typedef {Ends & {time_ms: number, type: string, peer_type: string}} LostCable
 * @typedef {{time_ms: number, guid: string, name: string, type: string, port: number,
 *   port_guid: string?, lid: number, lmc: number}} LostNode
 * @typedef {{id: string, severity: string, kind: string, message: string, advice: string?, since: string?,
 *   cables: (Ends & {counted_by?: string})[], nodes: {name: string, guid: string}[], hosts: string[],
 *   accepted: {reason: string?, by: string?, until: string?}?}} Finding
 * @typedef {Ends & {load: number?, xmit_gbps: number?, rcv_gbps: number?, wait_per_second: number?,
 *   link_errors: number, drops: number, errors: Record<string, number>,
 *   state: string, reading: string}} PortRates
 * @typedef {PortRates & {rate: string?, phys_state: string,
 *   totals: Record<string, number>}} Port
 * @typedef {{hops: (Ends & {width: number?, speed: string?})[], fault: string?}} Way
 * @typedef {{id: number, time_ms: number, severity: string, kind: string, message: string,
 *   node_guid: string?, port: number?}} FabricEvent
 * @typedef {{time_ms: number, seconds: number, xmit_gbps: number?, rcv_gbps: number?,
 *   wait_per_second: number?}} Sample
 * @typedef {{id: string, hosts: string, num_hosts: number, traffic: string, state: string, pace: number?,
 *   worst_link: {guid: string, name: string, port: number, peer_name: string, flows: number}?}} Job
 *
 * @typedef {object} Answers
 * @property {{state: string, converged: boolean, settled: boolean, fabric: object,
 *   health: {errors: number, warnings: number, version: number}, jobs: {count: number, version: number},
 *   database: {current: boolean}, perfmgr: {passes: number}}} status
 * @property {{findings: Finding[]}} findings
 * @property {{jobs: Job[]}} jobs
 * @property {{nodes: NodeEntry[], links: LinkEntry[]}} fabric
 * @property {{cables: LostCable[], nodes: LostNode[]}} lost
 * @property {{events: FabricEvent[]}} events
 * @property {{busiest: PortRates[], congested: PortRates[], faulty: PortRates[]}} top
 * @property {NodeEntry & {ports: Port[], virtual_ports: VirtualPort[], named_port: number?}} node
 * @property {{traffic: Sample[], errors: {time_ms: number, counter: string, amount: number}[]}} history
 * @property {{from: Ends, to: Ends, reachable: boolean, gbps: number?, mtu: number?, sl: number?,
 *   problem: string?, tables_read?: string, forward: Way, reverse: Way}} path
 */

const PATIENCE_MS = 30000;

/** weftd answered, and the message is its reason for saying no. */
export class Refusal extends Error {}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Record<string, string>} query
 * @returns {Promise<Answers[Route]>}
 */
export async function ask(route, query = {}) {
	const patience = new AbortController();

	setTimeout(() => patience.abort(), PATIENCE_MS);
	const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, { signal: patience.signal });
	const answer = await response.json();

	if (!response.ok)
		throw new Refusal(answer.error);
	return answer;
}

/** For a catch() where a refusal has a place on the page.
 * @param {unknown} error */
export function reasonOf(error) {
	if (error instanceof Refusal)
		return error.message;
	throw error;
}
