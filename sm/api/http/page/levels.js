// Sorts switches into levels, and each level into groups such as pods, by their wiring alone.
import { hostCables, neighbours } from "./model.js";

/**
 * @typedef {import("./model.js").Device} Device
 * @typedef {Device[][][]} Levels  from the leaves up, each a list of groups
 */

const LARGEST_GROUP = 40;
const MOST_GROUPS = 64;
const OUTLYING_SHARE = 0.1;

/** @template Key @param {Map<Key, number>} counts @param {Key} key */
function tally(counts, key) {
	return counts.set(key, (counts.get(key) || 0) + 1);
}

/** Whether most neighbours of @device are the parents of one leaf.
 * @param {Device} device @param {Set<Device>} leaves */
function isWiredLikeLeaf(device, leaves) {
	const parents = new Set(neighbours(device));
	/** @type {Map<Device, number>} */
	const shared = new Map();

	for (const parent of parents)
		for (const sibling of new Set(neighbours(parent)))
			if (leaves.has(sibling))
				tally(shared, sibling);
	return 2 * Math.max(0, ...shared.values()) > parents.size;
}

/** The fullest switches that are not next to each other, and those wired like them. If that leaves
 * many hosts out, this is no tree, and every switch with a host is a leaf.
 *
 * It is the rule of routing/topology/shape.c, and tests/http/map.sh checks that the two agree. Routing's own
 * answer would not do: it lacks what is lost or drained, which must keep its place in the picture.
 * @param {Device[]} switches */
function findLeaves(switches) {
	const fullest = switches.map(device => ({ device, hosts: hostCables(device).length }))
		.sort((a, b) => b.hosts - a.hosts);
	/** @type {Set<Device>} */
	const leaves = new Set();
	let onLeaves = 0, all = 0;

	for (const { device, hosts } of fullest) {
		all += hosts;
		if (neighbours(device).some(peer => leaves.has(peer)))
			continue;
		if (!leaves.size || 3 * hosts > fullest[0].hosts || isWiredLikeLeaf(device, leaves)) {
			leaves.add(device);
			onLeaves += hosts;
		}
	}
	return 4 * onLeaves >= 3 * all ? [...leaves] : switches.filter(device => hostCables(device).length);
}

/** @param {Device[]} leaves */
function hopsFrom(leaves) {
	const levelOf = new Map(leaves.map(leaf => [leaf, 0]));

	// A Map's iterator visits what is added meanwhile, so this is a breadth-first search.
	for (const [device, level] of levelOf)
		for (const peer of neighbours(device))
			if (!levelOf.has(peer))
				levelOf.set(peer, level + 1);
	return levelOf;
}

/** A few dead ends that hang from the core are leaves too, not a level above it.
 * @param {Device[]} switches */
function findLevels(switches) {
	const leaves = findLeaves(switches), hops = hopsFrom(leaves);
	/** @type {Map<number, number>} */
	const sizes = new Map();

	hops.forEach(level => tally(sizes, level));
	const outlying = switches.filter(device => {
		const level = hops.get(device);

		return level === undefined || (level > 2 && (sizes.get(level) || 0) < OUTLYING_SHARE * leaves.length &&
			neighbours(device).every(peer => (hops.get(peer) || 0) < level));
	});

	return hopsFrom([...leaves, ...outlying]);
}

/** The switches of @level that are joined through those of level @via.
 * @param {Device[]} switches @param {Map<Device, number>} levelOf
 * @param {number} level @param {number} via */
function findGroups(switches, levelOf, level, via) {
	const seen = new Set(), groups = [];

	for (const first of switches) {
		if (levelOf.get(first) !== level || seen.has(first))
			continue;
		const members = new Set([first]);

		for (const member of members) {
			seen.add(member);
			for (const peer of neighbours(member))
				if (levelOf.get(peer) === (levelOf.get(member) === level ? via : level))
					members.add(peer);
		}
		groups.push([...members].filter(member => levelOf.get(member) === level)
			.sort((a, b) => a.rank - b.rank));
	}
	return groups;
}

/** @template Item @param {Item[]} items @param {number} largest */
function evenParts(items, largest) {
	const size = Math.ceil(items.length / Math.ceil(items.length / largest)), parts = [];

	for (let i = 0; i < items.length; i += size)
		parts.push(items.slice(i, i + size));
	return parts;
}

/** Makes @groups neither too large nor too many to draw.
 * @param {Device[][]} groups */
function tidy(groups) {
	const runs = groups.every(group => group.length === 1) ? [groups.flat()] : groups;
	const parts = runs.flatMap(group => evenParts(group, LARGEST_GROUP));

	return evenParts(parts, Math.ceil(parts.length / MOST_GROUPS)).map(run => run.flat());
}

/** Orders @groups by the first of the groups @below that each is cabled to.
 * @param {Device[][]} groups @param {Device[][]} below */
function orderOver(groups, below) {
	const placeOf = new Map(below.flatMap((group, place) => group.map(device => [device, place])));
	const placed = groups.map(group => ({ group,
		place: Math.min(...new Set(group.flatMap(neighbours).flatMap(peer => placeOf.get(peer) ?? []))) }));

	return placed.sort((a, b) => a.place - b.place).map(({ group }) => group);
}

/** @param {Device[]} switches in the order of their names @returns {Levels} */
export function arrange(switches) {
	const levelOf = findLevels(switches);
	/** @type {Levels} */
	const levels = [];

	for (let level = 0; level <= Math.max(-1, ...levelOf.values()); level++) {
		const groups = findGroups(switches, levelOf, level, level ? level - 1 : 1);

		levels.push(tidy(level ? orderOver(groups, levels[level - 1]) : groups));
	}
	return levels;
}

/** Only @group and the switches that it is cabled to.
 * @param {Levels} levels @param {Device[]} group */
export function around(levels, group) {
	const kept = new Set([...group, ...group.flatMap(neighbours)]);

	return levels.map(groups => groups.map(each => each.filter(device => kept.has(device)))
		.filter(each => each.length));
}
