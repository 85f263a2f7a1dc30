# osmtest against weftd on weft-sim.
# shellcheck source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cd "$scratch" || exit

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
