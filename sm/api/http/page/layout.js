// Gives every switch and host a box. A level with room for names is one row of switches with a line
// for each neighbour; a fuller one is packed into a block for each group, with a line for each
// pair of blocks. So the number of lines stays small however large the fabric is.
import { hostCables, isSwitch, neighbours } from "./model.js";
import { groupTitles } from "./names.js";

/**
 * @typedef {import("./model.js").Device} Device
 * @typedef {import("./model.js").Cable} Cable
 * @typedef {{x: number, y: number, w: number, h: number}} Box
 * @typedef {Box & {device: Device, cables: Cable[], block?: Block}} Cell  a host has one cable
 * @typedef {{text: string, font: string, h: number, isUpright: boolean}} Title
 * @typedef {Box & {group: Device[], title: Title}} Block
 * @typedef {{title: string, detail: string, y: number, h: number, cells: Cell[], blocks: Block[]}} Row
 * @typedef {{from: Box, to: Box, cables: Cable[]}} Bundle
 * @typedef {{rows: Row[], switches: Map<Device, Cell>, hosts: Map<Cable, Cell[]>, cells: Cell[],
 *   bundles: Bundle[]}} Layout
 */

const LEFT = 74, MARGIN = 14, WIDEST_GAP = 420;
const NARROWEST_NAMED = 20, WIDEST_NAMED = 130, ROOM_FOR_NAME = 8;
const LARGEST_PACKED = 16, LARGEST_HOST = 20;
const BLOCK_PADDING = 2, BLOCK_TITLE = 14, LONGEST_TITLE = 66;
export const FONT = "system-ui, sans-serif";

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** The largest square cells, up to @largest, of which @count fit.
 * @param {number} count @param {number} width @param {number} height @param {number} largest */
function cellSize(count, width, height, largest) {
	let size = Math.max(1, Math.min(largest, Math.floor(width)));

	while (size > 1 && Math.floor(width / size) * Math.floor(height / size) < count)
		size--;
	return size;
}

/** Boxes for @count cells in even lines, centred on @middle.
 * @param {number} count @param {number} size @param {number} width @param {number} middle
 * @param {number} y @returns {Box[]} */
function grid(count, size, width, middle, y) {
	const lines = Math.ceil(count / Math.max(1, Math.floor(width / size)));
	const columns = Math.ceil(count / lines);
	const side = size - (size > 9 ? 2 : Math.min(1, size - 1)), x = Math.round(middle - columns * size / 2);

	return Array.from({ length: count }, (_, i) =>
		({ x: x + (i % columns) * size, y: y + Math.floor(i / columns) * size, w: side, h: side }));
}

/** @param {Device[][]} groups @param {number} width @param {number} tallest */
function namedRow(groups, width, tallest) {
	const gap = groups.length > 1 && groups.some(group => group.length > 1) ? 0.4 : 0;
	const slots = groups.flat().length + gap * groups.length, pitch = width / slots;
	const w = Math.min(WIDEST_NAMED, pitch - Math.max(3, pitch / 16));
	const longest = Math.max(...groups.flat().map(device => device.label.length));
	const needed = Math.min(longest, 16) * 6.2 + ROOM_FOR_NAME;
	const h = w >= Math.min(needed, tallest) ? 26 : Math.min(needed, tallest);
	let slot = -gap / 2;

	const cells = groups.flatMap(group => {
		slot += gap;
		return group.map(device =>
			({ x: LEFT + (slot++ + 0.5) * pitch - w / 2, y: 0, w, h, device, cables: device.cables }));
	});

	return { h, cells, blocks: [] };
}

/** Titles that tell @groups apart are never cut. They stand upright if they must, and are numbers
 * if the names are of no use.
 * @param {Device[][]} groups @param {number} width of a block @returns {Title[]} */
function titlesOf(groups, width) {
	const font = ruler.font = `${width < 40 ? 9 : 10}px ${FONT}`;
	/** @param {string[]} texts */
	const length = texts => Math.max(...texts.map(text => ruler.measureText(text).width));
	const choices = groupTitles(groups.map(group => group.map(device => device.label)));
	const texts = choices.find(choice => length(choice) < width) ??
		choices.find(choice => length(choice) <= LONGEST_TITLE) ?? groups.map((_, i) => `#${i + 1}`);
	const isUpright = length(texts) >= width;

	return texts.map(text => ({ text, font, isUpright, h: isUpright ? Math.ceil(length(texts)) + 6 : BLOCK_TITLE }));
}

/** @param {Device[][]} groups @param {number} width @param {number} tallest */
function packedRow(groups, width, tallest) {
	const pitch = width / groups.length, inside = Math.min(pitch * 0.9, 200) - 2 * BLOCK_PADDING;
	const most = Math.max(...groups.map(group => group.length));
	const size = cellSize(most, inside, tallest - BLOCK_TITLE, LARGEST_PACKED);
	const w = inside + 2 * BLOCK_PADDING, titles = titlesOf(groups, w);
	const grids = groups.map((group, i) =>
		grid(group.length, size, inside, LEFT + (i + 0.5) * pitch, titles[i].h));
	const h = Math.max(...grids.flat().map(box => box.y)) + size + BLOCK_PADDING;
	const blocks = groups.map((group, i) =>
		({ x: LEFT + (i + 0.5) * pitch - w / 2, y: 0, w, h, group, title: titles[i] }));
	const cells = groups.flatMap((group, i) =>
		group.map((device, k) => ({ ...grids[i][k], device, cables: device.cables, block: blocks[i] })));

	return { h, cells, blocks };
}

/** The hosts, in a heap below each box of the row @leaves; those of other switches last.
 * @param {Cell[]} leaves @param {Cable[]} strays @param {number} width @param {number} tallest */
function hostRow(leaves, strays, width, tallest) {
	/** @type {Map<Box, Cable[]>} */
	const heaps = new Map();

	for (const leaf of leaves) {
		const above = leaf.block || leaf;

		heaps.set(above, [...heaps.get(above) || [],
			...hostCables(leaf.device).sort((x, y) => x.aPort - y.aPort)]);
	}
	const narrowest = Math.min(width, ...[...heaps.keys()].map(box => box.w + 1));
	const most = Math.max(0, ...[...heaps.values()].map(cables => cables.length));
	const size = cellSize(most, narrowest, tallest, LARGEST_HOST);
	/** @type {Cell[]} */
	const cells = [...heaps].flatMap(([above, cables]) =>
		grid(cables.length, size, above.w + 1, above.x + above.w / 2 + 1, 0)
			.map((box, i) => ({ ...box, device: cables[i].b, cables: [cables[i]] })));
	const bottom = () => cells.reduce((lowest, cell) => Math.max(lowest, cell.y + cell.h), 0);
	const ends = strays.flatMap(cable =>
		[cable.a, cable.b].filter(end => !isSwitch(end)).map(device => ({ device, cables: [cable] })));

	grid(ends.length, Math.max(size, 8), width, LEFT + width / 2, bottom() + 10)
		.forEach((box, i) => cells.push({ ...box, ...ends[i] }));
	return { h: bottom(), cells, blocks: [] };
}

/** @param {number} level @param {number} count */
function levelTitle(level, count) {
	if (count === 1)
		return "Switches";
	return ["Leaves", "Spines"][level] || (level === count - 1 ? "Core" : `Level ${level + 1}`);
}

/** Spreads @rows over the height from the top down, with the hosts close under the leaves.
 * @param {Row[]} rows @param {number} height */
function stack(rows, height) {
	const hostGap = 8, gaps = Math.max(0, rows.length - 2);
	const free = height - 2 * MARGIN - hostGap - rows.reduce((sum, row) => sum + row.h, 0);
	const top = new Set(rows[0].cells.map(cell => cell.device));
	// Cables within a level are arcs above it, which at the top need a gap of their own.
	const arched = Number([...top].some(device => neighbours(device).some(peer => top.has(peer))));
	const gap = Math.min(free / Math.max(1, gaps + arched), WIDEST_GAP);
	let y = MARGIN + (free - gap * (gaps - arched)) / 2;

	rows.forEach((row, i) => {
		row.y = Math.round(y);
		for (const box of [...row.cells, ...row.blocks])
			box.y += row.y;
		y += row.h + (i < gaps ? gap : hostGap);
	});
}

/** @param {Cable[]} cables @param {Map<Device, Cell>} switches */
function bundle(cables, switches) {
	/** @type {Map<string, Bundle>} */
	const bundles = new Map();

	for (const cable of cables) {
		const a = switches.get(cable.a), b = switches.get(cable.b);

		if (!a || !b)
			continue;
		const [from, to] = [a.block || a, b.block || b].sort((p, q) => p.y - q.y || p.x - q.x);
		const key = `${from.x} ${from.y} ${to.x} ${to.y}`;
		const found = bundles.get(key) || { from, to, cables: [] };

		found.cables.push(cable);
		bundles.set(key, found);
	}
	return [...bundles.values()];
}

/**
 * @param {import("./levels.js").Levels} levels
 * @param {Cable[]} cables
 * @param {number} fullWidth
 * @param {number} height
 * @returns {Layout}
 */
export function layOut(levels, cables, fullWidth, height) {
	const width = Math.max(100, fullWidth - LEFT - MARGIN);
	const tallest = Math.min(100, height * 0.45 / Math.max(1, levels.length));
	/** @type {Row[]} */
	const rows = levels.flatMap((groups, level) => {
		const count = groups.flat().length;
		const makeRow = (count + 0.4 * groups.length) * NARROWEST_NAMED <= width ? namedRow : packedRow;

		return count ? [{ title: levelTitle(level, levels.length), detail: count.toLocaleString("en"), y: 0,
			...makeRow(groups, width, tallest) }] : [];
	});
	const switches = new Map(rows.flatMap(row => row.cells.map(cell => [cell.device, cell])));
	const leaves = levels[0]?.length ? rows[0].cells : [];
	const leafSet = new Set(leaves.map(cell => cell.device));
	const strays = cables.filter(cable => !isSwitch(cable.b) && !leafSet.has(cable.a) &&
		(switches.has(cable.a) || !isSwitch(cable.a)));
	const below = hostRow(leaves, strays, width, height * 0.2);
	/** @type {Map<Cable, Cell[]>} */
	const hosts = new Map();

	for (const cell of below.cells)
		hosts.set(cell.cables[0], [...hosts.get(cell.cables[0]) || [], cell]);
	rows.reverse().push({ title: "Hosts", detail: below.cells.length.toLocaleString("en"), y: 0, ...below });
	stack(rows, height);
	return { rows, switches, hosts, cells: rows.flatMap(row => row.cells), bundles: bundle(cables, switches) };
}

/** @template {Box} Found @param {Found[]} boxes @param {number} x @param {number} y */
export function boxAt(boxes, x, y) {
	return boxes.find(box => x >= box.x && x <= box.x + box.w + 1 && y >= box.y && y <= box.y + box.h + 1);
}
