// The search box: finds nodes, present or not, by the words that fabric/resolve.h takes, or by part of one.
import { addressOf, byId, clock, count, fill, inputById, link, make, nodeLink } from "./dom.js";

/**
 * @typedef {import("./model.js").Device} Device
 * @typedef {import("./model.js").Model} Model
 * @typedef {{device: Device, port: number, isWhole: boolean}} Match  port is 0 unless the word names one
 */

const MOST_LISTED = 12;
const GUID_DIGITS = 16, LARGEST_LID = 0xffff;

const input = inputById("query"), list = byId("matches");

/** The address of the match that the arrow keys have chosen; "" for the first. */
let chosen = "";

/** What @word, in lower case, says as a LID and as a GUID or part of one.
 * @param {string} word */
function readNumber(word) {
	const digits = word.replace(/^([shr]-)?(0x)?/, "").replace(/([0-9a-f]{2}):/g, "$1");
	const isHex = /^[0-9a-f]+$/.test(digits);
	const isLid = /^(\d+|0x[0-9a-f]+)$/.test(word) && word.length < GUID_DIGITS && Number(word) <= LARGEST_LID;

	return {
		lid: isLid ? Number(word) : 0,
		guid: isHex && !isLid && word.length > 3 ? `0x${digits.padStart(GUID_DIGITS, "0")}` : "",
		part: isHex && digits.length > 3 ? digits : "",
	};
}

/** @param {Model} model @param {string} word in lower case @returns {Match[]} */
function matchNodes(model, word) {
	const { lid, guid, part } = readNumber(word);

	return model.sorted.flatMap(device => {
		const names = [device.name, device.label, device.description ?? ""].map(name => name.toLowerCase());
		const named = device.addresses.find(([, portGuid, base, lmc]) =>
			portGuid === guid || (base && lid >= base && lid < base + 2 ** lmc));
		const isWhole = Boolean(named) || device.guid === guid ||
			names.some(name => [name, name.split(" ")[0], name.split(/[ .]/)[0]].includes(word));
		const fits = isWhole || names.some(name => name.includes(word)) ||
			(part && [device.guid, ...device.addresses.map(each => each[1])].some(each => each.includes(part)));

		return fits ? [{ device, port: named?.[0] ?? 0, isWhole }] : [];
	});
}

/** Whole matches come first, and among them the nodes that are present.
 * @param {Model} model @param {string} text */
export function findMatches(model, text) {
	const word = text.trim().toLowerCase(), [, node, port] = word.match(/^(.+):(\d*)$/) || [];
	const plain = word ? matchNodes(model, word) : [];
	const matches = node && !plain.some(match => match.isWhole) ?
		matchNodes(model, node).map(match => ({ ...match, port: Number(port) })) : [];
	/** @param {Match} match */
	const weight = match => (match.isWhole ? 0 : 2) + (match.device.lostMs ? 1 : 0);

	return (matches.length ? matches : plain).sort((x, y) => weight(x) - weight(y));
}

/** @param {Match} match */
export function matchName({ device, port }) {
	return port ? `${device.name}:${port}` : device.name;
}

/** Its LIDs, or since when it is gone.
 * @param {Device} device */
export function whereabouts(device) {
	if (device.lostMs)
		return `${device.isUnseen ? "out of sight" : "down"} since ${clock(device.lostMs)}`;
	return device.lids.length ? `LID\u00a0${device.lids.join(", ")}` : "no LID";
}

/** Lists what fits the box, and returns it; null if the box is empty.
 * @param {Model} model */
export function showMatches(model) {
	const text = input.value.trim(), matches = findMatches(model, text);
	const total = count(matches.length, "match", "matches");
	const options = matches.slice(0, MOST_LISTED).map(match =>
		nodeLink(match.device.guid, match.port, matchName(match), make("span", "faint", whereabouts(match.device))));

	if (matches.length > MOST_LISTED)
		options.push(link(addressOf({ find: text }), `All ${total}`));
	const active = Math.max(0, options.findIndex(option => option.getAttribute("href") === chosen));

	options.forEach((option, i) => {
		Object.assign(option, { id: `match${i}`, tabIndex: -1 });
		option.setAttribute("role", "option");
		option.setAttribute("aria-selected", `${i === active}`);
	});
	fill(list, ...options, ...text && matches.length <= MOST_LISTED ? [make("p", "faint", total)] : []);
	input.setAttribute("aria-expanded", `${options.length > 0}`);
	input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
	return text ? matches : null;
}

/** The address of the option that is @steps after the chosen one.
 * @param {number} steps */
function optionAfter(steps) {
	const options = [...list.querySelectorAll("a")];
	const at = options.findIndex(option => option.getAttribute("aria-selected") === "true");

	return options[(at + steps + options.length) % options.length]?.getAttribute("href");
}

/** @param {() => void} changed */
export function startSearch(changed) {
	/** @param {string?} [href] */
	function leave(href) {
		input.value = chosen = "";
		if (href)
			location.hash = href;
		changed();
	}

	/** @param {string?} [href] */
	function open(href) {
		leave(href);
		byId("panel").focus({ preventScroll: true });
	}

	input.addEventListener("input", () => {
		chosen = "";
		changed();
	});
	input.addEventListener("keydown", event => {
		if (event.key !== "ArrowDown" && event.key !== "ArrowUp")
			return;
		event.preventDefault();
		chosen = optionAfter(event.key === "ArrowDown" ? 1 : -1) ?? "";
		changed();
	});
	list.addEventListener("click", event => {
		event.preventDefault();
		open(/** @type {Element} */ (event.target).closest("a")?.getAttribute("href"));
	});
	// For a word that fits nothing, weftd names the nearest.
	byId("search").addEventListener("submit", event => {
		event.preventDefault();
		open(optionAfter(0) ?? addressOf({ node: input.value.trim() }));
	});
	addEventListener("keydown", event => {
		if (event.key === "Escape") {
			leave(input.value ? null : "#");
		} else if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
			event.preventDefault();
			input.focus();
		}
	});
}
