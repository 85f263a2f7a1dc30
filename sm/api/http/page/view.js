// The canvas: its size, the group that is open, and what the pointer and the keys do on it.
import { address, addressOf, byId, count, fill, link, make } from "./dom.js";
import { draw, drawCursor } from "./draw.js";
import { remarksOn } from "./findings.js";
import { boxAt, layOut } from "./layout.js";
import { around, arrange } from "./levels.js";
import { LOAD_STEPS, isFaulty, isSwitch } from "./model.js";
import { rangeName } from "./names.js";
import { whereabouts } from "./search.js";

/**
 * @typedef {import("./model.js").Device} Device
 * @typedef {import("./draw.js").Emphasis} Emphasis
 * @typedef {import("./layout.js").Cell | import("./layout.js").Block} Target
 */

const TIP_OFFSET = 14;

const canvas = /** @type {HTMLCanvasElement} */ (byId("map"));
const tip = byId("tip");

/** @type {import("./model.js").Cable[]} */
let cables = [];
/** @type {import("./levels.js").Levels} */
let levels = [];
/** @type {Emphasis} */
let emphasis = { devices: new Set(), cables: [], isPath: false };
/** @type {Device[] | undefined} */
let openGroup;
/** Where Enter leads, and whether that is marked. */
let cursor = "", hasCursor = false;
export let layout = layOut(levels, cables, 0, 0);

function paint() {
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	pen.scale(devicePixelRatio, devicePixelRatio);
	draw(pen, layout, emphasis);
	const box = hasCursor && cursorIn(stops());

	if (box) {
		drawCursor(pen, box);
		showTip(box, box.x, box.y + box.h, "Arrow keys move, and Enter opens.");
	}
}

/** @param {Device[]} group */
function groupName(group) {
	return rangeName(group.map(device => device.label));
}

function reshape() {
	const guid = address().get("group");

	if (openGroup && !guid)
		cursor = addressOf({ group: openGroup[0].guid });
	openGroup = levels.flat().find(group => group.some(device => device.guid === guid));
	layout = layOut(openGroup ? around(levels, openGroup) : levels, cables, canvas.clientWidth, canvas.clientHeight);
	if (openGroup)
		fill(byId("scope"), link("#", "Whole fabric"), ` › ${groupName(openGroup)} and neighbours`);
	else
		fill(byId("scope"), layout.rows.some(row => row.blocks.length) ?
			"Click a group's title to open it" : "Click a switch or a host");
	paint();
}

/** @param {import("./model.js").Model} model */
export function showModel(model) {
	cables = model.cables;
	levels = arrange(model.switches);
	reshape();
}

/** Dims all but these.
 * @param {Emphasis} wanted */
export function emphasize(wanted) {
	/** @template Item @param {Item[]} a @param {Item[]} b */
	const same = (a, b) => a.length === b.length && a.every((item, i) => item === b[i]);

	if (same([...wanted.devices], [...emphasis.devices]) && same(wanted.cables, emphasis.cables))
		return;
	emphasis = wanted;
	paint();
}

/** @param {import("./layout.js").Cell} cell */
function describeCell({ device, cables: own }) {
	const faults = own.filter(isFaulty);
	const busiest = Math.max(0, ...own.map(cable => cable.load));

	if (device.lostMs)
		return whereabouts(device);
	if (isSwitch(device))
		return `${count(own.length, "cable")}, the busiest at ${busiest}%` +
			(faults.length ? `; ${faults.length} not in order` : "");
	return `On ${own[0].a.label} port ${own[0].aPort}. ` +
		(remarksOn(own[0], device.guid, own[0].bPort)[0]?.text ?? `Load ${busiest}%`);
}

/** @param {Target} box */
function hrefOf(box) {
	if ("group" in box)
		return addressOf({ group: box.group[0].guid });
	const { device, cables: [cable] } = box;

	return addressOf(isSwitch(device) ? { node: device.guid } :
		{ node: device.guid, port: `${cable.a === device ? cable.aPort : cable.bPort}` });
}

/** @param {MouseEvent} event */
function boxUnder({ offsetX: x, offsetY: y }) {
	return boxAt(layout.cells, x, y) ?? boxAt(layout.rows.flatMap(row => row.blocks), x, y);
}

/** @param {Target | undefined} box @param {number} x @param {number} y @param {string[]} hints */
function showTip(box, x, y, ...hints) {
	tip.hidden = !box;
	if (!box)
		return;
	const [name, text] = "group" in box ?
		[groupName(box.group), `A group of ${count(box.group.length, "switch", "switches")}`] :
		[box.device.name, describeCell(box)];

	fill(tip, make("b", "", name), ...[text, ...hints].map(line => make("p", "faint", line)));
	tip.style.left = "0";
	tip.style.left = `${Math.min(x + TIP_OFFSET, canvas.clientWidth - tip.offsetWidth - 1)}px`;
	tip.style.top = `${y + TIP_OFFSET}px`;
}

/** What the arrow keys visit, row by row. A group is one stop until it is open.
 * @returns {Target[][]} */
function stops() {
	return layout.rows.filter(row => row.cells.length).map(row => [...new Set(row.cells.map(cell =>
		cell.block && !openGroup?.includes(cell.device) ? cell.block : cell))]);
}

/** The cursor is kept as an address, so that it outlasts a new layout. In a group that has just been
 * opened, it starts on that group.
 * @param {Target[][]} rows @returns {Target | undefined} */
function cursorIn(rows) {
	const all = rows.flat();

	return all.find(box => hrefOf(box) === cursor) ??
		all.find(box => "device" in box && box.device === openGroup?.[0]) ?? all[0];
}

/** @param {KeyboardEvent} event */
function moveCursor(event) {
	const rows = stops(), box = cursorIn(rows);

	if (!box || event.altKey || event.ctrlKey || event.metaKey)
		return;
	const level = rows.findIndex(row => row.includes(box)), row = rows[level], at = row.indexOf(box);
	/** @param {Target} other */
	const distance = other => Math.abs(other.x + other.w / 2 - box.x - box.w / 2);
	/** @param {Target[]} others */
	const nearest = (others = [box]) => others.reduce((best, other) => distance(other) < distance(best) ? other : best);
	/** @type {Record<string, Target>} */
	const moves = { ArrowLeft: row[at - 1] ?? box, ArrowRight: row[at + 1] ?? box, Home: row[0],
		End: row[row.length - 1], ArrowUp: nearest(rows[level - 1]), ArrowDown: nearest(rows[level + 1]),
		Enter: box, " ": box };

	if (!moves[event.key])
		return;
	event.preventDefault();
	cursor = hrefOf(moves[event.key]);
	if (event.key === "Enter" || event.key === " ")
		location.hash = cursor;
	hasCursor = true;
	paint();
}

/** @param {boolean} isShown */
function showCursor(isShown) {
	hasCursor = isShown;
	tip.hidden = true;
	paint();
}

function showLegend() {
	/** @param {string} tone */
	const swatch = tone => {
		const element = make("i", "");

		element.style.color = `var(--${tone})`;
		return element;
	};

	fill(byId("legend"),
		make("span", "", "idle ", ...[0, ...LOAD_STEPS].map((_, i) => swatch(`load${i}`)), " full load"),
		make("span", "", swatch("bad"), " down or error"),
		make("span", "", swatch("warn"), " warning"),
		make("span", "", swatch("aside"), " drained or accepted"));
}

export function startView() {
	showLegend();
	canvas.addEventListener("mousemove", event => {
		const box = boxUnder(event);

		hasCursor = false;
		canvas.style.cursor = box ? "pointer" : "";
		showTip(box, event.offsetX, event.offsetY);
	});
	canvas.addEventListener("mouseleave", () => Object.assign(tip, { hidden: true }));
	canvas.addEventListener("click", event => {
		const box = boxUnder(event);

		cursor = box ? hrefOf(box) : "";
		location.hash = cursor || addressOf({});
		showCursor(false);
	});
	canvas.addEventListener("keydown", moveCursor);
	canvas.addEventListener("focus", () => showCursor(canvas.matches(":focus-visible")));
	canvas.addEventListener("blur", () => showCursor(false));
	// The way back from a long list, for one who came by keyboard.
	addEventListener("keydown", event => {
		if (event.key === "Escape" && document.querySelector("aside :focus-visible, #events :focus-visible"))
			canvas.focus();
	});
	addEventListener("hashchange", reshape);
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
	new ResizeObserver(reshape).observe(canvas);
}
