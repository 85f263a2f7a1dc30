// Paints a layout on the canvas: load in cool colours, and faults in warm ones on top of them.
import { FONT } from "./layout.js";
import { isFaulty, isSwitch, loadTone } from "./model.js";

/**
 * @typedef {import("./model.js").Cable} Cable
 * @typedef {import("./layout.js").Box} Box
 * @typedef {import("./layout.js").Cell} Cell
 * @typedef {import("./layout.js").Layout} Layout
 * @typedef {CanvasRenderingContext2D} Pen
 * @typedef {{devices: Set<import("./model.js").Device>, cables: Cable[], isPath: boolean}} Emphasis
 */

const FAULT_TONES = ["bad", "warn", "aside"];
const DIMMED = 0.3;
const CORNER = 4, TALLEST_ARC = 400;
// More faults than these are drawn thin, and more marks than these not at all.
const FEW_FAULTS = 30, MOST_RINGS = 300;

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} tone */
function colour(tone) {
	if (!colours.has(tone))
		colours.set(tone, getComputedStyle(document.documentElement).getPropertyValue(`--${tone}`));
	return colours.get(tone) || "";
}

/** @param {Cable[]} cables */
function meanLoad(cables) {
	return cables.reduce((sum, cable) => sum + cable.load, 0) / Math.max(1, cables.length);
}

/** @param {import("./model.js").Device} device */
function ownTone(device) {
	return device.isUnseen ? "line" : device.tone;
}

/** The tone of the worst fault of a node or its cables. A host's cable counts against the host alone.
 * @param {Cell} cell */
function faultTone({ device, cables }) {
	const tones = cables.filter(cable => isFaulty(cable) && (isSwitch(cable.b) || !isSwitch(device)))
		.map(cable => cable.tone);

	return device.lostMs ? ownTone(device) : FAULT_TONES.find(tone => tone === device.tone || tones.includes(tone));
}

/** Begins a path around @box, @room outside it.
 * @param {Pen} pen @param {Box} box @param {number} room */
function outline(pen, { x, y, w, h }, room = 0) {
	const [left, top, right, bottom] = [x - room, y - room, x + w + room, y + h + room];

	pen.beginPath();
	pen.moveTo(x + w / 2, top);
	pen.arcTo(right, top, right, bottom, CORNER);
	pen.arcTo(right, bottom, left, bottom, CORNER);
	pen.arcTo(left, bottom, left, top, CORNER);
	pen.arcTo(left, top, right, top, CORNER);
	pen.closePath();
}

/** @param {Pen} pen @param {Box} one @param {Box} other */
function strokeBetween(pen, one, other) {
	const [upper, lower] = one.y <= other.y ? [one, other] : [other, one];
	const x1 = upper.x + upper.w / 2, x2 = lower.x + lower.w / 2;

	pen.beginPath();
	if (lower.y - upper.y < upper.h) {
		const rise = Math.min(upper.y - 4, TALLEST_ARC) *
			Math.min(1, 0.06 + Math.abs(x2 - x1) / pen.canvas.clientWidth) * 4 / 3;

		pen.moveTo(x1 - 1, upper.y);
		pen.bezierCurveTo(x1 - 4, upper.y - rise, x2 + 4, upper.y - rise, x2 + 1, lower.y);
	} else {
		pen.moveTo(x1, upper.y + upper.h);
		pen.lineTo(x2, lower.y);
	}
	pen.stroke();
}

/** @param {Pen} pen @param {Layout} layout @param {Cable} cable */
function strokeCable(pen, layout, cable) {
	const [from, to] = [layout.switches.get(cable.a) || [], layout.switches.get(cable.b) || [],
		layout.hosts.get(cable) || []].flat();

	pen.setLineDash(cable.lostMs ? [6, 4] : []);
	if (to)
		strokeBetween(pen, from, to);
	pen.setLineDash([]);
}

/** A bundle has the colour of its mean load: by its busiest cable, all would glare and hide the faults.
 * @param {Pen} pen @param {Layout} layout @param {number} strength */
function drawBundles(pen, layout, strength) {
	const lines = layout.bundles.flatMap(bundle => {
		const sound = bundle.cables.filter(cable => !isFaulty(cable));

		return sound.length ? [{ ...bundle, load: meanLoad(sound), count: sound.length }] : [];
	});
	const opacity = Math.min(0.9, 12 / Math.sqrt(lines.length));

	for (const { from, to, load, count } of lines.sort((a, b) => a.load - b.load)) {
		const isShort = from.x === to.x && "group" in from && "group" in to;

		pen.globalAlpha = strength * Math.min(1, isShort ? 0.7 : opacity * (0.55 + load / 110));
		pen.strokeStyle = colour(loadTone(load));
		pen.lineWidth = Math.min(isShort ? 10 : 5, 0.9 + Math.log2(count) * opacity * (isShort ? 2 : 0.3));
		strokeBetween(pen, from, to);
	}
}

/** @param {Pen} pen @param {string} text @param {number} room */
function fitted(pen, text, room) {
	let kept = text.length, shown = text;

	while (kept > 1 && pen.measureText(shown).width > room)
		shown = `…${text.slice(-(--kept))}`;
	return shown;
}

/** In the middle of @box.
 * @param {Pen} pen @param {string} text @param {Box} box @param {boolean} isUpright */
function write(pen, text, { x, y, w, h }, isUpright) {
	pen.save();
	pen.translate(x + w / 2, y + h / 2);
	pen.rotate(isUpright ? -Math.PI / 2 : 0);
	pen.fillText(text, 0, 0.5);
	pen.restore();
}

/** @param {Pen} pen @param {Cell} cell */
function drawNamedSwitch(pen, cell) {
	const { w, h, device } = cell, fault = faultTone(cell);
	const strength = pen.globalAlpha;

	outline(pen, cell);
	pen.fillStyle = colour("card");
	pen.globalAlpha = 1;
	pen.fill();
	pen.fillStyle = colour(ownTone(device) || loadTone(meanLoad(cell.cables)));
	pen.globalAlpha = strength * 0.25;
	pen.fill();
	pen.globalAlpha = strength;
	pen.strokeStyle = fault ? colour(fault) : pen.fillStyle;
	pen.lineWidth = fault ? 2 : 1;
	pen.setLineDash(device.lostMs ? [4, 3] : []);
	pen.stroke();
	pen.setLineDash([]);
	pen.fillStyle = colour("text");
	pen.font = `11px ${FONT}`;
	write(pen, fitted(pen, device.label, Math.max(w, h) - 4), cell, h > w);
}

/** @param {Pen} pen @param {Cell} cell */
function drawSquare(pen, cell) {
	pen.fillStyle = colour(faultTone(cell) || loadTone(meanLoad(cell.cables)));
	pen.fillRect(cell.x, cell.y, cell.w, cell.h);
}

/** @param {Pen} pen @param {import("./layout.js").Block} block */
function drawBlock(pen, block) {
	const { title } = block;

	outline(pen, block);
	pen.fillStyle = colour("card");
	pen.fill();
	pen.lineWidth = 1;
	pen.strokeStyle = colour("line");
	pen.stroke();
	pen.font = title.font;
	pen.fillStyle = colour("faint");
	write(pen, title.text, { ...block, h: title.h }, title.isUpright);
}

/** @param {Pen} pen @param {import("./layout.js").Row} row */
function drawTitle(pen, { title, detail, y, h }) {
	const middle = y + Math.min(h, 60) / 2;

	pen.textAlign = "left";
	pen.font = `600 11px ${FONT}`;
	pen.fillStyle = colour("text");
	pen.fillText(title, 14, middle - 6);
	pen.font = `11px ${FONT}`;
	pen.fillStyle = colour("faint");
	pen.fillText(detail, 14, middle + 8);
	pen.textAlign = "center";
}

/** @param {Pen} pen @param {Cell} cell @param {string} tone */
function drawRing(pen, cell, tone) {
	outline(pen, cell, cell.w < 8 ? 4 : 2);
	pen.strokeStyle = colour(tone);
	pen.lineWidth = 1.5;
	pen.stroke();
}

/** @param {Pen} pen @param {Layout} layout @param {Emphasis} emphasis */
function drawSingleCables(pen, layout, emphasis) {
	const faulty = layout.bundles.flatMap(bundle => bundle.cables.filter(isFaulty));

	pen.lineWidth = faulty.length > FEW_FAULTS ? 1 : 2;
	for (const cable of faulty) {
		pen.globalAlpha = emphasis.devices.size ? DIMMED : 1;
		pen.strokeStyle = colour(cable.tone);
		strokeCable(pen, layout, cable);
	}
	pen.globalAlpha = 1;
	pen.lineWidth = emphasis.isPath ? 2.5 : 1.5;
	for (const cable of emphasis.cables) {
		pen.strokeStyle = colour(cable.tone || (emphasis.isPath ? "good" : loadTone(cable.load)));
		if (emphasis.isPath || isSwitch(cable.b) || emphasis.devices.has(cable.b))
			strokeCable(pen, layout, cable);
	}
}

/** Marks where the arrow keys are.
 * @param {Pen} pen @param {Box} box */
export function drawCursor(pen, box) {
	outline(pen, box, 3);
	pen.strokeStyle = colour("accent");
	pen.lineWidth = 2.5;
	pen.stroke();
}

/** @param {Pen} pen @param {Layout} layout @param {Emphasis} emphasis */
export function draw(pen, layout, emphasis) {
	const strength = emphasis.devices.size ? DIMMED : 1;
	const lit = new Set([...emphasis.devices, ...emphasis.cables.flatMap(cable => [cable.a, cable.b])]);
	/** @param {Cell} cell */
	const isNamed = cell => isSwitch(cell.device) && !cell.block;
	/** @param {Cell[]} cells @param {(pen: Pen, cell: Cell) => void} drawCell */
	const drawAll = (cells, drawCell) => cells.forEach(cell => {
		pen.globalAlpha = lit.has(cell.device) ? 1 : Math.min(1, strength * 1.5);
		drawCell(pen, cell);
	});

	colours.clear();
	pen.textBaseline = "middle";
	drawBundles(pen, layout, strength);
	pen.globalAlpha = 1;
	for (const row of layout.rows.filter(each => each.cells.length)) {
		drawTitle(pen, row);
		row.blocks.forEach(block => drawBlock(pen, block));
	}
	drawAll(layout.cells.filter(cell => !isNamed(cell)), drawSquare);
	drawSingleCables(pen, layout, emphasis);
	drawAll(layout.cells.filter(isNamed), drawNamedSwitch);

	const hurt = layout.cells.filter(cell => cell.w < 6 && faultTone(cell));
	const chosen = layout.cells.filter(cell => emphasis.devices.has(cell.device));

	pen.globalAlpha = 1;
	for (const cell of hurt.length <= FEW_FAULTS ? hurt : [])
		drawRing(pen, cell, faultTone(cell) || "");
	for (const cell of chosen.length <= MOST_RINGS ? chosen : [])
		drawRing(pen, cell, emphasis.isPath ? "good" : "text");
}
