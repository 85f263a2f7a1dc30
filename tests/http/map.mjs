// What an operator does with the map, and must see. map.sh starts the fabric and names the scene.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Browser } from "./browser.mjs";

const { url, weftd, profile, hostile_name: hostileName } = process.env;
const page = new Browser(profile);

function fabricDoes(...words) {
	execFileSync("weft-sim", ["ctl", ...words.map(String)]);
}

/** Such as "Core 4, Spines 8", with the number of groups after a level that is packed. */
function rows() {
	return page.run(async () => (await import("./view.js")).layout.rows.filter(row => row.cells.length)
		.map(row => `${row.title} ${row.cells.length}${row.blocks.length ? ` in ${row.blocks.length}` : ""}`)
		.join(", "));
}

/** The middle of a node on the screen; or with @title, that of its group's title. */
function placeOf(name, title = false) {
	return page.run(async (wanted, ofTitle) => {
		const cell = (await import("./view.js")).layout.cells.find(each => each.device.name === wanted);
		const { x, y, w, h } = ofTitle ? { ...cell.block, h: 10 } : cell;
		const canvas = document.getElementById("map").getBoundingClientRect();

		return { x: canvas.x + x + w / 2, y: canvas.y + y + h / 2 };
	}, name, title);
}

/** The tone of map.css that is painted at a place, or a pixel beside it. */
function toneAt(place) {
	return page.run(({ x, y }) => {
		const canvas = document.getElementById("map"), box = canvas.getBoundingClientRect();
		const { data } = canvas.getContext("2d").getImageData(x - box.x - 1, y - box.y, 3, 1);
		const found = [0, 4, 8].map(at =>
			`#${[...data.slice(at, at + 3)].map(part => part.toString(16).padStart(2, "0")).join("")}`);

		return ["bad", "warn", "load0", "load4"].find(tone =>
			found.includes(getComputedStyle(canvas).getPropertyValue(`--${tone}`).trim()));
	}, place);
}

async function showsFaultsAsTheyCome() {
	await page.shows("#health", /^Healthy$/);
	await page.shows("#census", "20 switches · 16 host ports · 48 links");
	assert.equal(await rows(), "Core 4, Spines 8, Leaves 8, Hosts 16");
	assert.equal(await toneAt(await placeOf("h5")), "load0");

	fabricDoes("grow", "h5", 1, "xmit-data", 2500000000);
	await page.shows("#panel", /h5:1 → leaf1-0:2\s+80%/);
	assert.equal(await toneAt(await placeOf("h5")), "load4");

	fabricDoes("count", "leaf2-0", 3, "symbol-errors", 500);
	await page.shows("#panel", /Errors past the threshold\s+leaf2-0:3 – spine2-0:1/);
	await page.shows("#events", /threshold.*leaf2-0.*spine2-0/);
	const [leaf, spine] = [await placeOf("leaf2-0"), await placeOf("spine2-0")];

	assert.equal(await toneAt({ x: (leaf.x + spine.x) / 2, y: (leaf.y + spine.y) / 2 }), "warn");

	// What is lost keeps its place.
	const place = await placeOf("h15");

	fabricDoes("power", "leaf3-1", "off");
	await page.shows("#panel", /Switch lost\s+leaf3-1 with 2 hosts/);
	await page.shows("#health", /^2 problems$/);
	assert.deepEqual(await placeOf("h15"), place);
	assert.equal(await toneAt(place), "bad");
	await page.clickAt(place);
	await page.shows("#panel", /h15[^]*No longer in the fabric/i);
	await page.press("Escape");
	fabricDoes("power", "leaf3-1", "on");
	await page.shows("#health", /^1 problem$/);
}

async function showsPortsAndHistory() {
	await page.clickAt(await placeOf("leaf2-0"));
	await page.shows("#panel", /Port 3\s+spine2-0\s+Errors past the threshold\s+4x EDR/);
	await page.click("#panel a", "Port 3");
	await page.shows("#panel", "at most 500 at a reading");
	await page.shows("#panel", /symbol_errors\s+500/);
	await page.type("#query", "H5");
	await page.press("Enter");
	await page.shows("#panel", /^h5\n[^]*at most [0-9.]+Gb\/s[^]*80%/);
}

async function showsPaths() {
	await page.click("#panel a", "Path from here", () => page.outlastsRefresh());
	await page.type("#to", "h12");
	await page.press("Enter");
	await page.shows("#panel", /h5 → h12\s+6 cables · 100 Gb\/s[^]*h5:1 → leaf1-0:2[^]*leaf3-0:1 → h12:1/);
	await page.type("#to", "leaf");
	await page.press("Enter");
	await page.shows("#panel", /Cannot show that[^]*leaf0-0/);
}

async function keepsNamesAsText() {
	fabricDoes("describe", "h3", hostileName);
	await page.shows("#events", "<img src=x onerror=alert(1)>");
	await page.type("#query", "<img");
	await page.shows("#matches", hostileName);
	await page.click("#matches a");
	await page.shows("#panel h1", hostileName);
	await page.pointAt(await placeOf(hostileName));
	await page.shows("#tip", hostileName);
	await page.type("#from", hostileName);
	await page.type("#to", "h0");
	await page.press("Enter");
	await page.shows("#panel h1", `${hostileName} → h0`);
	assert.equal(await page.run(() => document.images.length), 0);
}

const scenes = {
	async operator() {
		await showsFaultsAsTheyCome();
		await showsPortsAndHistory();
		await showsPaths();
		await keepsNamesAsText();
		assert.deepEqual(page.mishaps, []);

		process.kill(Number(weftd));
		await page.shows("#health", "No answer from weftd since");
		page.mishaps = [];
	},

	async groups() {
		await page.shows("#health", /^Healthy$/);
		assert.equal(await rows(), "Core 64 in 8, Spines 128 in 16, Leaves 128 in 16, Hosts 1026");
		assert.equal(await page.run(async () => (await import("./view.js")).layout.bundles.length), 16 + 16 * 8);
		await page.clickAt(await placeOf("leaf3-0", true));
		await page.shows("#scope", "leaf3-0…7 and neighbours");
		assert.match(await rows(), /^Spines 8, Leaves 8, Hosts 6[4-6]$/);
		await page.click("#scope a");
		await page.shows("#scope", "Click a group");
	},

	async leaves() {
		const { nodes } = JSON.parse(execFileSync("weft", ["export", "json"], { encoding: "utf8" }));
		const routed = nodes.filter(node => node.level === 0).map(node => node.name).sort();

		await page.shows("#health", /^Healthy$/);
		const drawn = await page.run(async () => (await import("./view.js")).layout.rows
			.find(row => row.title === "Leaves").cells.map(cell => cell.device.name));

		assert.equal(routed.length, Number(process.env.leaves));
		assert.deepEqual(drawn.sort(), routed);
	},

	async torus() {
		await page.shows("#health", /^Healthy$/);
		assert.equal(await rows(), "Switches 18, Hosts 18");
	},

	async pair() {
		await page.shows("#health", /^Healthy$/);
		assert.equal(await rows(), "Hosts 2");
		await page.clickAt(await placeOf("h1"));
		await page.shows("#panel", /Port 1\s+h0/);
	},
};

async function play(scene) {
	await page.open(url);
	await scene();
	assert.deepEqual(page.mishaps, []);
	assert.deepEqual(page.requests.filter(each => !each.startsWith(url) && !each.startsWith("data:")), []);
}

play(scenes[process.argv[2]]).finally(() => page.close());
