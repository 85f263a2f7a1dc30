# The manuals are clean roff, and in step with the programs' flags and the database's views.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
export WEFT_STATE_DIR=$scratch/state LC_ALL=C

same "mandoc's warnings" "" "$(mandoc -T lint -W warning man/*.8 "$top_srcdir"/man/*.[15] 2>&1)"

# section PAGE HEADING: its text, up to the next heading.
section() {
	sed 's/\\-/-/g; s/\\f[BIR]//g' "$1" | awk -v heading="$2" '
		/^\.S[HS] / { title = substr($0, 5); gsub(/"/, "", title); inside = title == heading; next }
		inside'
}

long_flags() {
	{ grep -Eo -- '--[A-Za-z][A-Za-z0-9_-]*' || true; } | sort -u
}

same "weftd's flags" "$(weftd --help | grep -E '^ +-' | long_flags)" \
	"$(section man/weftd.8 OPTIONS | grep '^-' | long_flags)"
for command in $(weft --help | awk '/^Every/ { exit } /^  [a-z]/ { print $1 }'); do
	prints '^Examples?[:,]' weft "$command" --help
	same "the flags of $command" "$(weft "$command" --help | long_flags)" \
		"$(section man/weft.8 "weft $command" | long_flags)"
done

# weft-sim(1) is mdoc, where ".Fl -x" is --x.
sim_manual=$top_srcdir/man/weft-sim.1
sim_help=
for command in $(weft-sim --help | awk '/^  [a-z]+  / { print $1 }'); do
	prints '^Example:' weft-sim "$command" --help
	sim_help+=$(weft-sim --help && weft-sim "$command" --help)$'\n'
done
same "weft-sim's flags" "$(long_flags <<<"$sim_help")" \
	"$(sed '/^.Sh EXAMPLES/q; s/Fl -/--/g' "$sim_manual" | long_flags)"
same "weft-sim's commands and shapes" \
	"$(sed '/^Conditions:/,/^NODE/d' <<<"$sim_help" | awk '/^  [a-z0-9]+ / { print $1 }' | sort -u)" \
	"$(awk '/^\.It Cm / { print $3 }' "$sim_manual" | sort -u)"

serve ft2 2 2 2
on h0 weftd --once 2>/dev/null
views=$(weft sql -H "select name from sqlite_master where type = 'view' order by 1")
same views "$views" "$(sed -n 's/^\.SS //p' "$top_srcdir/man/weft-database.5" | sort)"
for view in $views; do
	prints "\\b$view\\b" weft sql --help
	for column in $(weft sql -H "select name from pragma_table_info('$view')"); do
		prints "\\b$column\\b" section "$top_srcdir/man/weft-database.5" "$view"
	done
done

# Each query in the docs runs.
awk -v to="$scratch/query" '/^```/ { inside = /sql/; n++; next } inside { print >(to n) }' \
	"$top_srcdir"/docs/*.md
for query in "$scratch"/query*; do
	weft sql -- "$(cat "$query")" >/dev/null
done
