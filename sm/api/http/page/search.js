// The search box: finds nodes by part of a name or a GUID, or by a LID.
import { addressOf, byId, count, fill, inputById, make, nodeLink } from "./dom.js";

const MOST_LISTED = 12;

const input = inputById("query"), list = byId("matches");

/** The nodes that fit what has been typed, whole matches first; null if nothing has been.
 * @param {import("./model.js").Model} model */
export function findMatches(model) {
	const text = input.value.trim().toLowerCase();

	if (!text)
		return null;
	const whole = model.sorted.filter(device => device.lids.includes(Number(text)) ||
		[device.label, device.label.split(" ")[0]].some(name => name.toLowerCase() === text));
	const partial = model.sorted.filter(device => device.name.toLowerCase().includes(text) ||
		(text.length > 3 && device.guid.includes(text)));

	return [...new Set([...whole, ...partial])];
}

/** @param {import("./model.js").Device[]?} matches */
export function showMatches(matches) {
	if (!matches) {
		fill(list);
		return;
	}
	fill(list, ...matches.slice(0, MOST_LISTED).map(device => nodeLink(device.guid, null, device.name,
		make("span", "faint", device.lost ? "lost" : `LID\u00a0${device.lids.join(", ")}`))),
	make("p", "faint", count(matches.length, "match", "matches")));
}

/** @param {() => void} changed */
export function startSearch(changed) {
	/** @param {string?} [href] */
	function leave(href) {
		input.value = "";
		if (href)
			location.hash = href;
		changed();
	}

	input.addEventListener("input", changed);
	list.addEventListener("click", event => {
		event.preventDefault();
		leave(/** @type {Element} */ (event.target).closest("a")?.getAttribute("href"));
	});
	// weftd knows further forms, such as a port's GUID.
	byId("search").addEventListener("submit", event => {
		event.preventDefault();
		leave(list.querySelector("a")?.getAttribute("href") ?? addressOf({ node: input.value.trim() }));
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
