// Drives headless Chromium through its DevTools pipe, with a user's mouse and keys.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

// The limit only ends a test that hangs.
const PATIENCE_MS = 120000;
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, End: 35, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, "/": 191 };

// Its sandbox cannot start as root or in most containers; it may reach nothing but loopback.
const FLAGS = ["--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu",
	"--disable-dev-shm-usage", "--disable-background-networking", "--disable-component-update",
	"--no-first-run", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];

export class Browser {
	/** @param {string} profile a folder for Chromium's files */
	constructor(profile) {
		let unread = "";

		this.child = spawn("chromium", [...FLAGS, `--user-data-dir=${profile}`],
			{ stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
		this.waiting = [];
		this.requests = [];
		/** Exceptions, dialogs and breaches of the content policy. */
		this.mishaps = [];
		this.child.stdio[4].setEncoding("utf8").on("data", text => {
			const messages = (unread + text).split("\0");

			unread = messages.pop();
			messages.forEach(message => this.receive(JSON.parse(message)));
		});
	}

	receive({ id, error, result, method, params }) {
		if (error)
			this.waiting[id - 1].reject(new Error(error.message));
		else if (id)
			this.waiting[id - 1].resolve(result);
		else if (method === "Network.requestWillBeSent")
			this.requests.push(params.request.url);
		else if (method === "Runtime.exceptionThrown" || method === "Page.javascriptDialogOpening" ||
			method === "Runtime.consoleAPICalled" ||
			(method === "Log.entryAdded" && params.entry.source === "security"))
			this.mishaps.push(JSON.stringify(params));
	}

	send(method, params = {}) {
		return new Promise((resolve, reject) => {
			const id = this.waiting.push({ resolve, reject });

			this.child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.session })}\0`);
		});
	}

	async open(url, scheme = "dark", width = 1366, height = 768) {
		const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });

		this.session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
		for (const domain of ["Page", "Runtime", "Log", "Network"])
			await this.send(`${domain}.enable`);
		await this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
		await this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: scheme }] });
		await this.send("Page.navigate", { url });
	}

	/** Runs @action in the page. Its arguments and its result travel as JSON. */
	async run(action, ...args) {
		const { result, exceptionDetails } = await this.send("Runtime.evaluate",
			{ expression: `(${action})(...${JSON.stringify(args)})`, awaitPromise: true, returnByValue: true });

		if (exceptionDetails)
			throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	/** Waits until the text of the element @selector matches. */
	async shows(selector, pattern) {
		const deadline = Date.now() + PATIENCE_MS;

		for (;;) {
			const text = await this.run(query => (document.querySelector(query) || {}).innerText || "", selector);

			if (typeof pattern === "string" ? text.includes(pattern) : pattern.test(text))
				return text;
			if (Date.now() > deadline)
				throw new Error(`${selector} never showed ${pattern}, but: ${text}\n${this.mishaps}`);
			await sleep(50);
		}
	}

	pointAt({ x, y }) {
		return this.send("Input.dispatchMouseEvent", { type: "mouseMoved", x, y });
	}

	/** Waits until a whole refresh has come and gone: each one begins by asking for the events. */
	async outlastsRefresh() {
		const begun = () => this.requests.filter(each => each.includes("/api/events")).length;
		const wanted = begun() + 2, deadline = Date.now() + PATIENCE_MS;

		while (begun() < wanted) {
			if (Date.now() > deadline)
				throw new Error("the page has stopped refreshing");
			await sleep(50);
		}
	}

	async clickAt({ x, y }, whilePressed = () => {}) {
		const button = { x, y, button: "left", clickCount: 1 };

		await this.send("Input.dispatchMouseEvent", { type: "mousePressed", ...button });
		await whilePressed();
		await this.send("Input.dispatchMouseEvent", { type: "mouseReleased", ...button });
	}

	/** Clicks the first element that fits @selector and holds @text. */
	async click(selector, text = "", whilePressed = undefined) {
		await this.clickAt(await this.run((query, wanted) => {
			const element = [...document.querySelectorAll(query)].find(each => each.textContent.includes(wanted));

			element.scrollIntoView({ block: "nearest" });
			const [box] = element.getClientRects();

			return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
		}, selector, text), whilePressed);
	}

	/** Replaces the text of a field. */
	async type(selector, text) {
		await this.click(selector);
		await this.run(() => document.activeElement.select());
		await this.send("Input.insertText", { text });
	}

	async press(...keys) {
		for (const key of keys)
			for (const type of ["keyDown", "keyUp"])
				await this.send("Input.dispatchKeyEvent",
					{ type, key, windowsVirtualKeyCode: KEY_CODES[key], text: key === "Enter" ? "\r" : "" });
	}

	async screenshot(file) {
		writeFileSync(file, (await this.send("Page.captureScreenshot")).data, "base64");
	}

	async close() {
		this.session = undefined;
		this.send("Browser.close");
		await once(this.child, "exit");
	}
}
