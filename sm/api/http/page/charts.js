// A port's history as small charts over one span of time.
import { clock, groupBy, make, roughly } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";

/** @typedef {{name: string, tone: string, points: [number, number][]}} Series  points are [ms, value] */

/** @param {Series[]} all @param {string} unit @param {number} start @param {number} end */
function chart(all, unit, start, end) {
	const peak = Math.max(0, ...all.flatMap(series => series.points.map(([, value]) => value)));
	const svg = document.createElementNS(SVG, "svg");

	svg.setAttribute("class", "chart");
	svg.setAttribute("viewBox", "0 -0.05 1 1.08");
	svg.setAttribute("preserveAspectRatio", "none");
	for (const { tone, points } of all) {
		const path = svg.appendChild(document.createElementNS(SVG, "path"));
		const steps = points.map(([ms, value]) => `${(ms - start) / (end - start)} ${1 - value / (peak || 1)}`);

		path.setAttribute("class", tone);
		path.setAttribute("d", `M${steps.join("L")}`);
	}
	return [make("p", "spread",
		make("span", "", ...all.map(series => make("span", series.tone, `${series.name} `))),
		make("span", "faint", `at most ${roughly(peak)}${unit}`)), svg];
}

/** @param {import("./api.js").Answers["history"]} history */
export function historyCharts({ traffic, errors }) {
	if (!traffic.length)
		return [make("p", "faint", "There is no history until the counters have been stored twice.")];

	const start = traffic[0].time_ms - traffic[0].seconds * 1000;
	const end = Math.max(traffic[traffic.length - 1].time_ms, errors[0]?.time_ms ?? 0);
	/** A sample is the mean since the one before, so it is drawn as a step.
	 * @param {"xmit_gbps" | "rcv_gbps" | "wait_per_second"} key @returns {[number, number][]} */
	const steps = (key, scale = 1) => traffic.flatMap(sample => {
		const value = (sample[key] || 0) * scale;

		return [[sample.time_ms - sample.seconds * 1000, value], [sample.time_ms, value]];
	});
	/** @param {typeof errors} rises @returns {[number, number][]} */
	const spikes = rises => rises.flatMap(rise => [[rise.time_ms, 0], [rise.time_ms, rise.amount], [rise.time_ms, 0]]);
	const counters = [...groupBy(errors.filter(rise => rise.time_ms >= start), rise => rise.counter)];
	const waiting = steps("wait_per_second");

	return [
		...chart([{ name: "Received", tone: "good", points: steps("rcv_gbps", 1e9) },
			{ name: "Sent", tone: "sent", points: steps("xmit_gbps", 1e9) }], "b/s", start, end),
		...waiting.some(([, value]) => value) ?
			chart([{ name: "Waiting to send", tone: "aside", points: waiting }], " ticks/s", start, end) : [],
		...counters.sort(([a], [b]) => a.localeCompare(b)).flatMap(([name, rises]) =>
			chart([{ name, tone: "warn", points: spikes(rises) }], " at a reading", start, end)),
		make("p", "spread faint", make("span", "", clock(start)), make("span", "", clock(end))),
	];
}
