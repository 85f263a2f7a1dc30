// Makes elements and formats figures. Strings only ever become text nodes, so no name from the
// fabric can turn into markup.
import { shortName } from "./names.js";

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

/** What makes a node the same one after an update. A row is known by its first link.
 * @param {Node} node */
function identity(node) {
	if (!(node instanceof HTMLElement))
		return node.nodeName;
	const anchor = node.matches("tr") ? node.querySelector("a") : node;

	return `${node.nodeName} ${node.dataset.key ?? anchor?.getAttribute("href") ?? ""}`;
}

/** @param {Node} old @param {Node} fresh of the same identity */
function patch(old, fresh) {
	if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
		if (old.nodeValue !== fresh.nodeValue)
			old.nodeValue = fresh.nodeValue;
		return;
	}
	if (old.isEqualNode(fresh))
		return;
	for (const name of old.getAttributeNames().filter(each => !fresh.hasAttribute(each)))
		old.removeAttribute(name);
	for (const { name, value } of fresh.attributes) {
		// The content policy forbids setting a style as an attribute.
		if (name === "style")
			old.style.cssText = value;
		else
			old.setAttribute(name, value);
	}
	patchChildren(old, [...fresh.childNodes]);
}

/** @param {HTMLElement} parent @param {Node[]} wanted */
function patchChildren(parent, wanted) {
	const spare = groupBy([...parent.childNodes], identity);
	const children = wanted.map(fresh => {
		// A chart holds nothing that can have the focus, so it is simply replaced.
		const old = fresh instanceof SVGElement ? null : spare.get(identity(fresh))?.shift();

		if (old)
			patch(old, fresh);
		return old ?? fresh;
	});

	for (const old of [...spare.values()].flat())
		old.remove();
	let next = parent.firstChild;

	for (const child of children) {
		if (child === next)
			next = next.nextSibling;
		else
			parent.insertBefore(child, next);
	}
}

/** Changes only what differs, so that focus, selection and a click under way survive an update.
 * If what had the focus is gone, @element takes it.
 * @param {HTMLElement} element @param {Content[]} children */
export function fill(element, ...children) {
	const focused = document.activeElement, hadFocus = element.contains(focused);

	patchChildren(element, [...make("div", "", ...children).childNodes]);
	if (hadFocus && focused instanceof HTMLElement && focused !== document.activeElement)
		(focused.isConnected ? focused : element).focus({ preventScroll: true });
}

/** Tells fill() which element @element stands for, wherever it moves among its siblings.
 * @param {string} key @param {HTMLElement} element */
export function keyed(key, element) {
	element.dataset.key = key;
	return element;
}

/** The keys of the folds that are open. */
const unfolded = new Set();

/** A part that opens on demand. If @content is a function, it is called only then, so it may be of any length.
 * @param {string} key @param {string} summary @param {Content[] | (() => Content[])} content */
export function fold(key, summary, content) {
	const element = make("details", "", make("summary", "", summary));

	if (Array.isArray(content))
		element.append(...content);
	else if (unfolded.has(key))
		element.append(...content());
	element.toggleAttribute("open", unfolded.has(key));
	return keyed(key, element);
}

/** @param {() => void} redraw is called when a fold opens or closes */
export function watchFolds(redraw) {
	addEventListener("click", event => {
		const key = /** @type {Element} */ (event.target).closest("summary")?.parentElement?.dataset.key;

		if (!key)
			return;
		event.preventDefault();
		if (!unfolded.delete(key))
			unfolded.add(key);
		redraw();
	});
}

/** In the order in which the keys first appear.
 * @template Item, Key @param {Item[]} items @param {(item: Item) => Key} keyOf */
export function groupBy(items, keyOf) {
	/** @type {Map<Key, Item[]>} */
	const groups = new Map();

	for (const item of items) {
		const key = keyOf(item);

		groups.get(key)?.push(item) ?? groups.set(key, [item]);
	}
	return groups;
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

/** @param {string} tone @param {string} title @param {Content[]} text */
export function card(tone, title, ...text) {
	return make("div", `finding ${tone}`, make("b", "", title), make("p", "", ...text));
}

/** @param {string} guid @param {string} name @param {number} port */
export function portLink(guid, name, port) {
	return nodeLink(guid, port, port ? `${shortName(name)}:${port}` : shortName(name));
}

/** @param {import("./api.js").Ends} ends @param {string} joint */
export function endsText(ends, joint) {
	return make("span", "", portLink(ends.node_guid, ends.node, ends.port),
		...ends.peer ? [` ${joint} `, portLink(ends.peer_guid, ends.peer, ends.peer_port)] : []);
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
