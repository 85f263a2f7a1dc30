# weftd on weft-sim.
# shellcheck source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

export WEFT_STATE_DIR=$scratch/state
cd "$scratch" || exit

# start_weftd NODE FLAG...: waits until the subnet has converged.
start_weftd() {
	background weft-sim exec --host "$1" -- weftd "${@:2}" 2>>"$scratch/weftd.log"
	eventually weft status --wait 120
}

# osmtest_passes FLOW...
osmtest_passes() {
	local flow
	for flow; do
		on h3 osmtest -f "$flow" -l "$scratch/osmtest.log" >"$scratch/output" 2>&1 || true
		grep -q 'OSMTEST: TEST .* PASS' "$scratch/output" ||
			fail "osmtest -f $flow: $(tail -n 8 "$scratch/osmtest.log" "$scratch/weftd.log")"
	done
	no_violations
}
