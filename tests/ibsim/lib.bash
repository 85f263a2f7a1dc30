# The real programs on ibsim. Each test has a simulator of its own, which takes ten clients.
# shellcheck source=../lib.bash
. "${top_srcdir:?}/tests/lib.bash"

export IBSIM_SOCKNAME=${scratch##*/}
export WEFT_STATE_DIR=$scratch/state
# The attach library makes a folder in the working directory for each client.
cd "$scratch" || exit

# start_ibsim FABRIC...: anything that weft-sim gen takes. Its text is left in $scratch/fabric.net.
start_ibsim() {
	weft-sim gen "$@" >"$scratch/fabric.net"
	start_ibsim_on "$scratch/fabric.net"
}

# start_ibsim_on FILE: with room for that fabric and for every LID.
start_ibsim_on() {
	local nodes switches ports
	read -r nodes switches ports < <(awk '/^(Switch|Ca|Hca|Rt)/ { n++; s += /^S/; p += $2 + 1 }
		END { print n + 8, s + 8, p + 64 }' "$1")
	rm -f "$scratch/console" "$scratch/ibsim.log"
	mkfifo "$scratch/console"
	exec {console}<>"$scratch/console"
	ibsim -s -N "$nodes" -S "$switches" -P "$ports" -L 49152 "$1" \
		<&"$console" >"$scratch/ibsim.log" 2>&1 &
	children+=($!)
	eventually grep -q 'ready' "$scratch/ibsim.log"
}

# node_id NAME: what ibsim calls the node with this description.
node_id() {
	sed -nE "s/^(Switch|Ca|Rt)[^\"]*\"([^\"]+)\"[^#]*# \"$1\".*/\\2/p" "$scratch/fabric.net"
}

# ibsim_does Unlink|ReLink NAME [PORT]
ibsim_does() {
	echo "$1 \"$(node_id "$2")\"${3:+[$3]}" >&"$console"
}

# on NAME COMMAND...
on() {
	SIM_HOST=$(node_id "$1") ibsim-run "${@:2}"
}

# start_weftd NAME FLAG...: with $WEFT_STATE_DIR, logging to $WEFT_STATE_DIR.log. Its number is in $!.
start_weftd() {
	SIM_HOST=$(node_id "$1") background ibsim-run weftd "${@:2}" 2>>"$WEFT_STATE_DIR.log"
}

# start_opensm NAME FLAG...: its number is then in $opensm, and its log is $opensm_log.
start_opensm() {
	local folder
	folder=$(mktemp -d "$scratch/opensm.XXXXXX")
	opensm_log=$folder/log
	echo 'force_log_flush TRUE' >"$folder/conf"
	OSM_CACHE_DIR=$folder OSM_TMP_DIR=$folder SIM_HOST=$(node_id "$1") \
		background ibsim-run opensm -F "$folder/conf" -f "$opensm_log" "${@:2}" >"$folder/out"
	# shellcheck disable=SC2034
	opensm=$!
}

converges() {
	weft status --wait 120 >"$scratch/last" 2>&1 ||
		fail "not converged: $(cat "$scratch/last" "$WEFT_STATE_DIR.log")"
}
