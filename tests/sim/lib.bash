# What the simulator's shell tests share: a scratch folder, a server, and programs that are stopped
# when the test ends.
set -euo pipefail
PATH=$PATH:/usr/sbin
scratch=$(mktemp -d)
export WEFT_SIM_SOCKET=$scratch/socket
children=()

finish() {
	local i
	for ((i = ${#children[@]} - 1; i >= 0; i--)); do
		# OpenSM takes up to ten seconds to act on SIGTERM.
		kill -KILL "${children[i]}" 2>/dev/null || true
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

# exits STATUS PATTERN COMMAND...
exits() {
	local expected=$1 pattern=$2 status=0
	shift 2
	"$@" >"$scratch/output" 2>&1 || status=$?
	[ "$status" = "$expected" ] || fail "$* exited with $status: $(cat "$scratch/output")"
	prints "$pattern" cat "$scratch/output"
}

serve() {
	background weft-sim serve "$@"
	eventually weft-sim ctl status
}

# on NODE COMMAND...
on() {
	weft-sim exec --host "$1" -- "${@:2}"
}

start_opensm() {
	local folder
	folder=$(mktemp -d "$scratch/opensm.XXXXXX")
	opensm_log=$folder/log
	echo 'force_log_flush TRUE' >"$folder/conf"
	OSM_CACHE_DIR=$folder OSM_TMP_DIR=$folder background weft-sim exec -- \
		opensm -F "$folder/conf" -f "$opensm_log" "$@" >"$folder/out"
	eventually grep -q 'SUBNET UP' "$opensm_log"
}

# lid_of NODE
lid_of() {
	printf '%d' "$(on "$1" sh -c 'cat /sys/class/infiniband/mlx5_0/ports/[01]/lid')"
}
