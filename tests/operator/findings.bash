# Expecting exactly what weft doctor or weft diff finds.

# findings COMMAND...: a sorted line for each, with its kind and what it blames.
findings() {
	{ "$@" --json || true; } | jq -r '(.findings // .differences)[] | [.kind] +
		([(.cables[] | "\(.node):\(.port)"), .nodes[].name] | sort) | join(" ")' | LC_ALL=C sort
}

# finds LINES COMMAND...
finds() {
	local found
	found=$(findings "${@:2}")
	[ "$found" = "$1" ] || {
		printf '%s\nfound:\n%s\nexpected:\n%s\n' "${*:2}" "$found" "$1" >&2
		"${@:2}" >&2
		return 1
	}
}
