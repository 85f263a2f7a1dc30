// What an operator does with the map, and must see. map.sh starts the fabric and names the scene.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { Browser } from "./browser.mjs";

const { url, weftd, manager, config, profile, hostile_name: hostileName } = process.env;
const page = new Browser(profile);

function fabricDoes(...words) {
	execFileSync("weft-sim", ["ctl", ...words.map(String)]);
}

function weft(...words) {
	return execFileSync("weft", words, { encoding: "utf8" });
}

/** Runs @action while another weftd runs on @host. */
async function withWeftd(host, folder, flags, action) {
	const child = spawn("weft-sim", ["exec", "--host", host, "--", "weftd", "-F", config, ...flags],
		{ stdio: "ignore", env: { ...process.env, WEFT_STATE_DIR: folder } });
	const exit = once(child, "exit");

	try {
		await action();
	} finally {
		child.kill();
		await exit;
	}
}

async function api(route) {
	return (await fetch(`${url}api/${route}`)).json();
}

/** Opens every fold. The page must then have weftd's findings and no others, with the kinds in its order. */
async function showsTheList() {
	const { findings } = await api("findings");

	await page.outlastsRefresh();
	while (await page.run(() => document.querySelector("#panel details:not([open]) > summary")?.click() ??
		Boolean(document.querySelector("#panel details:not([open])"))))
		continue;
	const shown = await page.run(() =>
		[...document.querySelectorAll("[data-kind]")].map(each => ({ ...each.dataset })));

	assert.ok(findings.length);
	assert.deepEqual(shown.map(each => [each.kind, each.severity, "accepted" in each]),
		findings.map(each => [each.kind, each.severity, Boolean(each.accepted)]));
	assert.deepEqual(shown.map(each => each.key).sort(), findings.map(each => each.id).sort());
}

function headerShows(tone, pattern) {
	return page.shows(`#health.${tone}`, pattern);
}

function goTo(what) {
	return page.run(hash => (location.hash = hash), `${new URLSearchParams(what)}`);
}

/** Presses Tab until the element @selector that holds @text has the focus. */
async function tabTo(selector, text = "") {
	for (let presses = 0; presses < 100; presses++) {
		await page.press("Tab");
		if (await page.run((query, wanted) => document.activeElement.matches(query) &&
			document.activeElement.textContent.includes(wanted), selector, text))
			return;
	}
	assert.fail(`Tab never reaches ${selector} ${text}`);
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

		return ["bad", "warn", "aside", "line", "load0", "load4"].find(tone =>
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

	// weftd names a cable from the leaf's end, which here is the clean one.
	fabricDoes("count", "spine2-0", 1, "symbol-errors", 500);
	await page.shows("[data-kind=link_errors].warn", "Counted by spine2-0:1 on its cable to leaf2-0:3");
	await page.shows("#panel", /spine2-0:1 – leaf2-0:3\s+symbol_errors\s+500/);
	await page.shows("#events", /threshold.*spine2-0.*leaf2-0/);
	const [leaf, spine] = [await placeOf("leaf2-0"), await placeOf("spine2-0")];

	assert.equal(await toneAt({ x: (leaf.x + spine.x) / 2, y: (leaf.y + spine.y) / 2 }), "warn");

	// What is lost keeps its place.
	const place = await placeOf("h15");

	fabricDoes("power", "leaf3-1", "off");
	await page.shows("#panel .finding.bad", /^Switch lost · 2 hosts[^]*\nleaf3-1\n/);
	await headerShows("bad", /^1 error, 1 warning$/);
	await page.shows("#census", "14 host ports, and 2 down");
	await showsTheList();
	assert.deepEqual(await placeOf("h15"), place);
	assert.equal(await toneAt(place), "bad");
	await page.clickAt(place);
	await page.shows("#panel", /h15[^]*No longer in the fabric/i);
	await page.press("Escape");
	fabricDoes("power", "leaf3-1", "on");
	await headerShows("warn", /^1 warning$/);
}

async function showsPortsAndHistory() {
	await page.click("#panel .finding a");
	await page.shows("#panel", /^spine2-0\n[^]*Port 1: Active/i);
	await page.click("#panel a", "leaf2-0:3");
	await page.shows("#panel", /^leaf2-0\n[^]*Counted by spine2-0:1[^]*counted at the far end/);
	await page.clickAt(await placeOf("spine2-0"));
	await page.shows("#panel", /Port 1\s+leaf2-0:3\s+Link errors, counted here\s+4x EDR/);
	await page.click("#panel a", "Port 1");
	fabricDoes("count", "spine2-0", 1, "rcv-errors", 7);
	await page.shows("#panel", /rcv_errors\s+at most 7 at a reading\s+symbol_errors\s+at most 500 at a reading/);
	await page.shows("#panel", /symbol_errors\s+500/);
	await page.type("#query", "H5");
	await page.press("Enter");
	await page.shows("#panel", /^h5\n[^]*at most [0-9.]+Gb\/s[^]*Port 1\s+leaf1-0:2[^]*80%/);
}

async function showsPaths() {
	await page.click("#panel a", "Path from here", () => page.outlastsRefresh());
	await page.type("#to", "h12");
	await page.press("Enter");
	await page.shows("#panel", /h5 → h12\s+6 cables · 100 Gb\/s[^]*h5:1 → leaf1-0:2[^]*leaf3-0:1 → h12:1/);
	await page.shows("#panel", /h5:1 → leaf1-0:2\s+4x EDR\s+80%[^]*leaf1-0:2 → h5:1\s+4x EDR\s+0%/);
	await page.type("#to", "leaf");
	await page.press("Enter");
	await page.shows("#panel", /Path to which "leaf"\?\s+leaf0-0/);
	await page.type("#to", "laef0-0");
	await page.press("Enter");
	await page.shows("#panel", /Cannot show that[^]*leaf0-0/);
}

/** Each title of a group as it is painted, and whether it stays within its group's box. */
function paintedTitles() {
	return page.run(async () => {
		const [{ layout }, { draw }] = await Promise.all([import("./view.js"), import("./draw.js")]);
		const pen = document.createElement("canvas").getContext("2d"), painted = [];

		pen.fillText = text => {
			const { a, b, e: x, f: y } = pen.getTransform(), half = pen.measureText(text).width / 2;
			const block = layout.rows.flatMap(row => row.blocks).find(box =>
				x > box.x && x < box.x + box.w && y > box.y && y < box.y + box.h);

			if (block)
				painted.push({ text, fits: x - half * Math.abs(a) >= block.x && y - half * Math.abs(b) >= block.y });
		};
		draw(pen, layout, { devices: new Set(), cables: [] });
		return painted;
	});
}

async function worksByKeyboard() {
	await tabTo("#map");
	await page.shows("#tip", /^leaf3-0…7\n[^]*Arrow keys move/);
	await page.press("ArrowUp");
	await page.shows("#tip", /^spine3-0…7\n/);
	await page.press("ArrowDown", "End");
	await page.shows("#tip", /^leaf15-0…7\n/);
	await page.press("Enter");
	await page.shows("#scope", "leaf15-0…7 and neighbours");
	await page.press("ArrowRight");
	await page.outlastsRefresh();
	await page.shows("#tip", /^leaf15-1\n/);
	await page.press("Enter");
	await page.shows("#panel h1", "leaf15-1");

	// The row with the focus changes, and rows are added to the events.
	await tabTo("#panel a", "Port 2");
	fabricDoes("pull", "leaf15-1", 2);
	await page.shows("#panel", "Link down");
	await page.shows("#panel :focus", /^Port 2$/);
	await tabTo("#events a", "link down");
	fabricDoes("mend", "leaf15-1", 2);
	await page.shows("#events", "link up");
	await page.shows("#events :focus", /^link down$/);
	await page.press("Escape");
	await page.shows("#tip", /^leaf15-0…7\n/);

	await page.press("/");
	await page.send("Input.insertText", { text: "leaf3-" });
	await page.press("ArrowUp", "ArrowDown", "ArrowDown", "ArrowDown");
	await page.outlastsRefresh();
	await page.shows("#matches [aria-selected=true]", "leaf3-2");
	await page.press("Enter");
	await page.shows("#panel:focus h1", "leaf3-2");
}

/** Types @word, and opens the first match. */
async function find(word, pattern) {
	await page.type("#query", word);
	await page.shows("#matches", pattern);
	await page.press("Enter");
}

async function findsEveryForm() {
	const { guid, addresses: [, [, portGuid, lid]] } = await api("node?name=nas");

	for (const word of [portGuid, portGuid.slice(2).replace(/(....)(?!$)/g, "$1:"), `${lid + 3}`,
		`0x${(lid + 1).toString(16)}`, "nas:2", `H-${guid.slice(2)}:2`]) {
		await goTo({});
		await page.shows("#panel", /Needs attention/i);
		await find(word, /^nas mlx5_0:2\s/);
		await page.shows("#panel", /^nas mlx5_0\n[^]*Port 2: Active/i);
	}
	await find(`H-${guid.slice(2)}`, /^nas mlx5_0\s[^]*1 match/);
	await find("Node of L1", /^sharp1\s[^]*1 match/);
	assert.equal((await api(`path?from=sm&to=${lid + 3}`)).to.lid, lid + 3);
	await goTo({ node: "L1:6" });
	await page.shows("#panel", /^L1\n[^]*Port 6: Active/i);

	await page.type("#query", "gpu");
	await page.click("#matches a", "All 24 matches");
	await page.shows("#panel", /"gpu" fits 24 nodes[^]*gpu12 mlx5_1/);
	await goTo({ node: "gpu1" });
	await page.shows("#panel h1", "\"gpu1\" fits 2 nodes");
	await page.click("#panel a", "gpu1 mlx5_1");
	await page.shows("#panel h1", /^gpu1 mlx5_1$/);
}

async function choosesEndsOfPaths() {
	await goTo({ node: "nas" });
	await page.shows("#panel", "Path from port 1 · Path from port 2");
	await page.click("#panel a", "Path from port 2");
	await page.type("#to", "gpu3");
	await page.press("Enter");
	await page.shows("#panel h1", "Path to which \"gpu3\"?");
	await page.click("#panel a", "gpu3 mlx5_1");
	await page.shows("#panel", /2 cables[^]*nas mlx5_0:2 → L1:2/);
	await goTo({ from: "nas", to: "sm" });
	await page.shows("#panel h1", "Path from which \"nas\"?");
	await page.click("#panel a", "nas mlx5_0:1");
	await page.shows("#panel", /2 cables[^]*nas mlx5_0:1 → L0:2/);
}

async function saysSinceWhenHostsAreDown() {
	const { guid, addresses: [[, portGuid, lid]] } = await api("node?name=gpu2%20mlx5_1");

	fabricDoes("power", guid, "off");
	await page.shows("#census", "and 1 down");
	for (const word of [portGuid, `${lid + 2}`, "gpu2 mlx5_1"]) {
		await find(word, /^gpu2 mlx5_1(:1)?\s+down since \d/);
		await page.shows("#panel", /^gpu2 mlx5_1\n[^]*It has been down since \d/);
		await goTo({ from: "sm", to: word });
		await page.shows("#panel", /^No path to [^]*gpu2 mlx5_1(:1)?\s+down since \d/);
	}

	// Its cable is no longer among the lost ones once the port has another.
	fabricDoes("pull", "L1", 6);
	fabricDoes("pull", "nas", 2);
	fabricDoes("plug", "L1", 6, "nas", 2);
	await page.shows("#events", /link up.*"L1".* port 6/);
	await page.outlastsRefresh();
	await goTo({ node: portGuid });
	await page.shows("#panel", /^gpu2 mlx5_1\n[^]*It has been down since [^\n]*$/);
}

async function countsNoAggregationNodes() {
	const [leaf, spine] = [await api("node?name=L1"), await api("node?name=S1")];

	fabricDoes("power", "L1", "off");
	fabricDoes("power", "S1", "off");
	await page.shows("[data-kind=switch_lost][data-severity=error]", /^Switch lost · 13 hosts\s+the switch "L1"/);
	await page.shows("[data-kind=switch_lost][data-severity=warning]", /^Switch lost\s+the switch "S1"[^\n,]*\n/);
	await showsTheList();
	await goTo({ node: leaf.guid });
	await page.shows("#panel", /It has been down since .*, with 13 host ports\./);
	await goTo({ node: spine.guid });
	await page.shows("#panel", /^S1\n[^]*It has been down since [^,]*\.\n/);
	assert.equal(await rows(), "Spines 2, Leaves 2, Hosts 27");
	await page.press("Escape");
	fabricDoes("power", "L1", "on");
	fabricDoes("power", "S1", "on");
	await headerShows("good", /^Healthy$/);
}

/** Switches both adapters of the machines gpuFIRST to gpuLAST. */
function powerMachines(first, last, state) {
	for (let number = first; number <= last; number++)
		for (const adapter of [0, 1])
			fabricDoes("power", `gpu${number} mlx5_${adapter}`, state);
}

async function groupsByMachine() {
	powerMachines(1, 3, "off");
	await page.shows("#panel", /Nothing\.\s+NOTES(\s+Link lost · gpu[123]: 2 findings){3}(?!\s+Link lost)/);
	await headerShows("good", /^Healthy$/);

	powerMachines(4, 12, "off");
	await page.shows("#census", "and 24 down");
	await headerShows("warn", /^1 warning$/);
	await page.shows("[data-kind=hosts_down]", /^Hosts down · 12 hosts[^]*gpu1: 2 ports\ngpu2: 2 ports\n[^]*\n9 more/);
	await tabTo("summary", "9 more");
	await page.press("Enter");
	await tabTo("summary", "gpu12: 2 ports");
	await page.press("Enter");
	await page.outlastsRefresh();
	await page.shows("#panel", /L0:16 – gpu12 mlx5_0:1\s+L1:16 – gpu12 mlx5_1:1/);
	await page.shows("#panel :focus", "gpu12: 2 ports");
	powerMachines(1, 12, "on");
	await page.shows("#census", "27 host ports ·");
	await headerShows("good", /^Healthy$/);
}

async function blamesItsOwnCable() {
	fabricDoes("pull", "sm", 1);
	await headerShows("bad", /^1 error$/);
	await page.shows("#census", "0 switches");
	await page.shows("#panel .finding", /^Local port[^]*sm mlx5_0:1/);
	await showsTheList();
	await find("gpu5", /^gpu5 mlx5_0\s+out of sight since/);
	await page.press("Escape");
	await page.shows("#panel", /Needs attention/i);
	assert.equal(await toneAt(await placeOf("gpu5 mlx5_0")), "line");
	assert.equal(await toneAt(await placeOf("sm mlx5_0")), "bad");
}

async function foldsLongLists() {
	for (let port = 5; port <= 16; port++)
		for (const leaf of ["L0", "L1"])
			fabricDoes("degrade", leaf, port, "4xQDR");
	fabricDoes("count", "S0", 1, "symbol-errors", 500);
	await headerShows("warn", /^25 warnings$/);
	await page.shows("#panel", /Link slow · gpu7: 2 findings\s+5 more/);
	await page.click("summary", "5 more");
	await page.shows("#panel", "gpu12: 2 findings");
	await page.click("summary", "gpu12");
	await page.shows("#panel", "L1:16 – gpu12 mlx5_1:1");
	await showsTheList();
}

async function setsAcceptedFindingsApart() {
	const place = await placeOf("gpu1 mlx5_0");

	assert.equal(await toneAt(place), "warn");
	weft("ack", "link_slow", "--reason", hostileName);
	await headerShows("warn", /^1 warning$/);
	await page.shows("#panel", /ATTENTION\s+Link errors[^]*ACCEPTED\s+Link slow/);
	await showsTheList();
	await page.shows("[data-accepted].aside", `: ${hostileName}`);
	assert.equal(await page.run(() => document.images.length), 0);
	assert.equal(await toneAt(place), "aside");

	weft("ack", "link_errors", "--reason", "known", "--for", "2h");
	weft("drain", "S1:1");
	await headerShows("good", /^Healthy$/);
	await page.shows("#panel", /Nothing\.\s+NOTES\s+Drained[^]*\nNote · [^]*ACCEPTED[^]*until [^\n]*: known/);
}

async function showsRoutesAsRead() {
	await goTo({ from: "h5", to: "h12" });
	const text = await page.shows("#panel",
		/6 cables · 100 Gb\/s · MTU \d+\s+As read from the switches at \d[^]*h12:1\s/);
	const [, port] = text.match(/leaf1-0:(\d) → spine/);

	fabricDoes("pull", "leaf1-0", port);
	await page.shows("#panel", new RegExp(`leaf1-0:${7 - port} → spine[^]*leaf3-0:1 → h12:1`));
	await goTo({});
}

async function doubtsAFrozenDaemon() {
	const frozenMs = Date.now();

	process.kill(Number(weftd), "SIGSTOP");
	await headerShows("warn", "No answer from weftd since");
	assert.ok(Date.now() - frozenMs < 15000, "the header must not wait for the request to time out");
	assert.ok(await page.run(() => document.body.classList.contains("stale")));
	process.kill(Number(weftd), "SIGCONT");
	await headerShows("good", /^Healthy$/);
	await page.shows("body:not(.stale)", "Healthy");
}

async function isRedOnlyAfterARestartWouldBeOver() {
	await page.run(() => {
		const header = document.getElementById("health");

		window.tones = [];
		new MutationObserver(() => window.tones.push(header.className)).observe(header, { attributes: true });
	});
	process.kill(Number(weftd));
	await headerShows("warn", "No answer from weftd since");
	await withWeftd("sm", process.env.WEFT_STATE_DIR, ["--http-address", new URL(url).port], async () => {
		await headerShows("good", /^Healthy$/);
		assert.deepEqual(await page.run(() => ["warn", "bad"].map(tone => window.tones.includes(tone))), [true, false]);
	});
	await headerShows("bad", "No answer from weftd since");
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
	},

	async jobs() {
		await page.shows("#health", /^Healthy$/);
		weft("job", "start", "7", "h[0,2,1,3]");
		await page.shows("#panel", /7 · 4 hosts · ring[^]*Worst link: leaf0[^]*2 flows[^]*50%/);
		weft("job", "start", "8", "h[0-3]");
		await page.shows("#panel", /8 · 4 hosts · ring\s*100%/);
	},

	async search() {
		await page.shows("#health", /^Healthy$/);
		await findsEveryForm();
		await choosesEndsOfPaths();
		await saysSinceWhenHostsAreDown();
	},

	async losses() {
		await page.shows("#health", /^Healthy$/);
		await countsNoAggregationNodes();
		await groupsByMachine();
		await blamesItsOwnCable();
	},

	async header() {
		await page.shows("#health", /^Healthy$/);
		await doubtsAFrozenDaemon();
		await isRedOnlyAfterARestartWouldBeOver();
	},

	async list() {
		await page.shows("#health", /^Healthy$/);
		await foldsLongLists();
		await setsAcceptedFindingsApart();
	},

	async observer() {
		await page.shows("#health", /^Healthy$/);
		await showsFaultsAsTheyCome();
		await showsRoutesAsRead();
		process.kill(Number(manager));
		await page.shows("[data-kind=no_master].bad", "no subnet manager is master");
		await headerShows("bad", /^1 error/);
	},

	async standby() {
		await page.shows("#health", /^Healthy$/);
		await withWeftd("h8", `${process.env.WEFT_STATE_DIR}-h8`, ["--priority", "15"], async () => {
			await headerShows("faint", "Not master: standby");
			await page.shows("#panel", "Only the master or an observer checks the fabric.");
		});
		await headerShows("good", /^Healthy$/);
	},

	async strangers() {
		await page.shows("#health", /^Healthy$/);
		await goTo({ from: "h1", to: "h2" });
		await page.shows("#panel", /They cannot talk[^]*limited/);
		await goTo({ from: "h1", to: "h0" });
		assert.doesNotMatch(await page.shows("#panel", "h1 → h0"), /cannot talk/);
	},

	async rails() {
		await page.shows("#health", /^Healthy$/);
		assert.equal(await rows(), "Core 1, Spines 34, Leaves 68 in 34, Hosts 68");
		const titles = await paintedTitles();

		assert.equal(new Set(titles.map(title => title.text)).size, 34);
		assert.ok(titles.every(title => title.fits && /^M?LG\d\d-0\d$/.test(title.text)), JSON.stringify(titles));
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
		await worksByKeyboard();
	},

	async leaves() {
		const { nodes } = JSON.parse(weft("export", "json"));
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
		await page.shows("#panel", /Port 1\s+h0:1/);
	},
};

async function play(scene) {
	await page.open(url);
	await scene();
	assert.deepEqual(page.mishaps, []);
	assert.deepEqual(page.requests.filter(each => !each.startsWith(url) && !each.startsWith("data:")), []);
}

play(scenes[process.argv[2]]).finally(() => page.close());
