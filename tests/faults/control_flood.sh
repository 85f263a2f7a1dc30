# One client that floods the status socket costs few descriptors and no log, and shuts nobody out.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

descriptors() {
	find "/proc/$weftd/fd" -mindepth 1 | wc -l
}

serve ft2 2 2 2
start_weftd
before=$(descriptors) lines=$(wc -l <"$scratch/weftd.log")

background tests/faults/control_flood "$WEFT_STATE_DIR" 900 >"$scratch/flood"
eventually grep -q holding "$scratch/flood"
exits 0 master weft status
(($(descriptors) <= before + 70)) || fail "$(descriptors) descriptors are open, up from $before"
same "lines of log" "$lines" "$(wc -l <"$scratch/weftd.log")"
weft-sim ctl pull leaf1 3
eventually weft-sim ctl check
no_violations
