# The real programs on weft-sim. Each test has a server of its own.
# shellcheck source=../lib.bash
. "${top_srcdir:?}/tests/lib.bash"

export WEFT_SIM_SOCKET=$scratch/socket
export WEFT_STATE_DIR=$scratch/state

# serve FABRIC OPTION...: its process number is then in $!.
serve() {
	background weft-sim serve "$@"
	eventually weft-sim ctl status
}

# on NODE COMMAND...
on() {
	weft-sim exec --host "$1" -- "${@:2}"
}

# start_weftd [NODE] FLAG...: on that node or the origin, until the subnet has converged. It logs to
# $scratch/weftd.log, and its process number is then in $weftd.
# shellcheck disable=SC2120 # the arguments are optional
start_weftd() {
	local place=()
	if [[ ${1:--} != -* ]]; then
		place=(--host "$1")
		shift
	fi
	background weft-sim exec "${place[@]}" -- weftd "$@" 2>>"$scratch/weftd.log"
	# shellcheck disable=SC2034
	weftd=$!
	weft status --wait 120 >"$scratch/last" 2>&1 ||
		fail "not converged: $(cat "$scratch/last" "$scratch/weftd.log")"
}

# start_opensm FLAG...: on the origin, until the subnet is up. It logs to $opensm_log.
# shellcheck disable=SC2120 # the flags are optional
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

no_violations() {
	weft-sim ctl violations >&2 || fail "the simulator saw a violation"
}

# Waits for the judge's consent, apart from its last point: OpenSM's minhop may leave a credit loop.
opensm_converges() {
	eventually prints '^(All cabled ports|a credit loop|[0-9]+ violation)' weft-sim ctl check
	no_violations
}
