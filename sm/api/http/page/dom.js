// Makes elements and formats figures. Strings only ever become text nodes, so no name from the
// fabric can turn into markup.

/** @typedef {Node | string} Content */

/** @param {string} tag @param {string} classes @param {Content[]} children */
export function make(tag, classes, ...children) {
	const element = document.createElement(tag);

	element.className = classes;
	element.append(...children);
	return element;
}

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

/** Leaves an element alone if it would not change, so that selection and focus survive a poll.
 * @param {HTMLElement} element @param {Content[]} children */
export function fill(element, ...children) {
	const fresh = /** @type {HTMLElement} */ (element.cloneNode());

	fresh.append(...children);
	if (!fresh.isEqualNode(element))
		element.replaceChildren(...fresh.childNodes);
}

/** What the page shows is in its address, so that it can be sent to a colleague. */
export function address() {
	return new URLSearchParams(location.hash.slice(1));
}

/** The address of @what, within the group that is open.
 * @param {Record<string, string>} what */
export function addressOf(what) {
	const group = address().get("group");

	return `#${new URLSearchParams(group ? { group, ...what } : what)}`;
}

/** @param {string} href @param {Content[]} children */
export function link(href, ...children) {
	const anchor = make("a", "", ...children);

	anchor.setAttribute("href", href);
	return anchor;
}

/** @param {string} guid @param {number?} port @param {Content[]} children */
export function nodeLink(guid, port, ...children) {
	return link(addressOf(port ? { node: guid, port: `${port}` } : { node: guid }), ...children);
}

/** A table's row. The cell at @wide takes the room that is left.
 * @param {number} wide @param {Content[]} cells */
export function row(wide, ...cells) {
	return make("tr", "", ...cells.map((cell, i) => make("td", i === wide ? "wide" : "", cell)));
}

/** @param {number} number @param {string} one @param {string} many */
export function count(number, one, many = `${one}s`) {
	return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Such as 12.3M.
 * @param {number} number */
export function roughly(number) {
	return compact.format(number).replace("B", "G").replace("K", "k");
}

/** The local time, after the date unless it is today.
 * @param {number} ms */
export function clock(ms) {
	const date = new Date(ms);
	const time = date.toLocaleTimeString("en-GB");

	if (date.toDateString() === new Date().toDateString())
		return time;
	return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${time}`;
}
