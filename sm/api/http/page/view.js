// The canvas: its size, the group that is open, and what the pointer does on it.
import { address, addressOf, byId, count, fill, link, make } from "./dom.js";
import { draw } from "./draw.js";
import { boxAt, layOut } from "./layout.js";
import { around, arrange } from "./levels.js";
import { CONDITIONS, LOAD_STEPS, isSwitch } from "./model.js";
import { rangeName } from "./names.js";

/**
 * @typedef {import("./model.js").Device} Device
 * @typedef {import("./draw.js").Emphasis} Emphasis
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
export let layout = layOut(levels, cables, 0, 0);

function paint() {
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	pen.scale(devicePixelRatio, devicePixelRatio);
	draw(pen, layout, emphasis);
}

/** @param {Device[]} group */
function groupName(group) {
	return rangeName(group.map(device => device.label));
}

function reshape() {
	const guid = address().get("group");
	const open = levels.flat().find(group => group.some(device => device.guid === guid));

	layout = layOut(open ? around(levels, open) : levels, cables, canvas.clientWidth, canvas.clientHeight);
	if (open)
		fill(byId("scope"), link("#", "Whole fabric"), ` › ${groupName(open)} and neighbours`);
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
	const faults = own.filter(cable => cable.condition !== "ok");
	const busiest = Math.max(0, ...own.map(cable => cable.load));

	if (isSwitch(device))
		return `${count(own.length, "cable")}, the busiest at ${busiest}%` +
			(faults.length ? `; ${faults.length} not in order` : "");
	return `On ${own[0].a.label} port ${own[0].aPort}. ` +
		(faults.length ? CONDITIONS[faults[0].condition].text : `Load ${busiest}%`);
}

/** What is under the pointer, and where a click on it leads.
 * @param {MouseEvent} event */
function targetOf({ offsetX: x, offsetY: y }) {
	const cell = boxAt(layout.cells, x, y);
	const group = boxAt(layout.rows.flatMap(row => row.blocks), x, y)?.group;

	if (cell)
		return { name: cell.device.name, text: describeCell(cell), href: addressOf({ node: cell.device.guid }) };
	return group && { name: groupName(group), text: `${count(group.length, "switch", "switches")}; click to open`,
		href: addressOf({ group: group[0].guid }) };
}

/** @param {MouseEvent} event */
function showTip(event) {
	const target = targetOf(event);

	tip.hidden = !target;
	canvas.style.cursor = target ? "pointer" : "";
	if (!target)
		return;
	fill(tip, make("b", "", target.name), make("p", "faint", target.text));
	tip.style.left = "0";
	tip.style.left = `${Math.min(event.offsetX + TIP_OFFSET, canvas.clientWidth - tip.offsetWidth - 1)}px`;
	tip.style.top = `${event.offsetY + TIP_OFFSET}px`;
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
		make("span", "", swatch("bad"), " down"),
		make("span", "", swatch("warn"), " errors or slow"),
		make("span", "", swatch("aside"), " drained"));
}

export function startView() {
	showLegend();
	canvas.addEventListener("mousemove", showTip);
	canvas.addEventListener("mouseleave", () => Object.assign(tip, { hidden: true }));
	canvas.addEventListener("click", event => {
		location.hash = targetOf(event)?.href ?? addressOf({});
		tip.hidden = true;
	});
	addEventListener("hashchange", reshape);
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
	new ResizeObserver(reshape).observe(canvas);
}
