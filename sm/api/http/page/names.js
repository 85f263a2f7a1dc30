// Orders names, and shortens them to what tells them apart.

/** Puts leaf9 before leaf10. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/** "leaf1" of "MF0;leaf1:MQM8700/U1", and "core/L02" of "MF0;core:CS8500/L02/U1".
 * @param {string} name */
export function shortName(name) {
	return name.replace(/^MF\d+;([^:]+):[^/]*(.*?)(\/U1)?$/, "$1$2");
}

/** A message without the GUID after each name.
 * @param {string} message */
export function withoutGuids(message) {
	return message.replace(/" \(0x[0-9a-f]{16}\)/g, "\"");
}

/** The start that all @names share, without cutting a number in two.
 * @param {string[]} names */
function sharedStart(names) {
	let start = names[0] || "";

	for (const name of names)
		while (!name.startsWith(start))
			start = start.slice(0, -1);
	if (names.some(name => /\d/.test(name.charAt(start.length))))
		return start.replace(/\d+$/, "");
	return start;
}

/** Such as "leaf3-0…17".
 * @param {string[]} names in order */
export function rangeName(names) {
	const last = names[names.length - 1];

	if (names[0] === last)
		return last;
	return `${names[0]}…${last.slice(sharedStart(names).length)}`;
}

/** "leaf3" of leaf3-0 to leaf3-17; "" if they share no number.
 * @param {string[]} names */
function stemName(names) {
	const stem = sharedStart(names).replace(/[^a-z0-9]+$/i, "");

	return /\d/.test(stem) ? stem : "";
}

/** @param {string} text */
function backwards(text) {
	return [...text].reverse().join("");
}

/** @param {string[]} names */
function withoutSharedEnds(names) {
	const start = sharedStart(names).length, end = sharedStart(names.map(backwards)).length;

	return names.map(name => name.slice(start, name.length - end));
}

/** Ways to title all of @groups so that no two titles are the same, from the longest to the shortest.
 * There may be none.
 * @param {string[][]} groups */
export function groupTitles(groups) {
	/** @param {string[]} titles */
	const areDistinct = titles => new Set(["", ...titles]).size > titles.length;
	const stems = groups.map(stemName);
	const brief = areDistinct(stems) ? stems : groups.map(names => names[0]);

	return [areDistinct(stems) ? stems : groups.map(rangeName), brief,
		brief.map(name => name.replace(/^\D+(?=\d)/, "")), withoutSharedEnds(brief)].filter(areDistinct);
}
