# What all shell tests share: a scratch folder, programs that are stopped when the test ends, and
# ways to wait and to expect.
set -euo pipefail
PATH=$PATH:/usr/sbin
scratch=$(mktemp -d)
children=()

# Only a program that exits writes its counts for scripts/coverage.
is_counted() {
	[ -n "${WEFT_COVERAGE-}" ] && grep -qs '^weft' "/proc/$1/comm"
}

finish() {
	local i signal
	for ((i = ${#children[@]} - 1; i >= 0; i--)); do
		# OpenSM takes up to ten seconds to act on SIGTERM.
		signal=KILL
		! is_counted "${children[i]}" || signal=TERM
		kill -"$signal" "${children[i]}" 2>/dev/null || true
		wait "${children[i]}" 2>/dev/null || true
	done
	children=()
}
trap 'finish; rm -rf "$scratch"' EXIT

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# background COMMAND...: its process number is then in $!.
background() {
	"$@" &
	children+=($!)
}

# eventually COMMAND...: repeats it until it succeeds. The limit only ends a test that hangs.
eventually() {
	local deadline=$((SECONDS + 120))
	until "$@" >"$scratch/last" 2>&1; do
		((SECONDS < deadline)) || fail "$* never succeeded: $(cat "$scratch/last")"
		sleep 0.05
	done
}

# prints PATTERN COMMAND...: whether its output matches, whatever its exit status.
prints() {
	local pattern=$1 output
	shift
	output=$("$@" 2>&1) || true
	grep -Eq -- "$pattern" <<<"$output" || {
		echo "$* did not print /$pattern/ but: $output" >&2
		return 1
	}
}

# lacks PATTERN COMMAND...: whether it succeeds and prints something, but nothing that matches.
lacks() {
	local pattern=$1
	shift
	if ! "$@" >"$scratch/lacking" || [ ! -s "$scratch/lacking" ]; then
		echo "$* failed, or printed nothing" >&2
		return 1
	fi
	! grep -aiE -- "$pattern" "$scratch/lacking" >&2
}

# exits STATUS PATTERN COMMAND...
exits() {
	local expected=$1 pattern=$2 status=0
	shift 2
	"$@" >"$scratch/output" 2>&1 || status=$?
	[ "$status" = "$expected" ] || fail "$* exited with $status: $(cat "$scratch/output")"
	prints "$pattern" cat "$scratch/output"
}

# same WHAT EXPECTED FOUND
same() {
	[ "$2" = "$3" ] || fail "$1 differs: $(diff <(echo "$2") <(echo "$3") | head -20)"
}

# Whatever the fabric's health, which decides the exit status.
status_json() {
	{ weft status --json || true; } | grep .
}

# sql QUERY: of the database in $WEFT_STATE_DIR, by the stock sqlite3, with spaces between columns.
sql() {
	sqlite3 -readonly -separator ' ' -cmd '.timeout 10000' "$WEFT_STATE_DIR/fabric.db" "$1"
}

# sql_is VALUE QUERY
sql_is() {
	[ "$(sql "$2")" = "$1" ]
}
