#!/bin/bash
# weft whatif, drain and undrain against a running weftd.
# shellcheck source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

# All routes between the hosts on different leaves.
routes() {
	local from to
	for from in h0 h2 h4; do
		for to in h0 h1 h2 h3 h4 h5; do
			weft-sim ctl route "$from" "$to"
		done
	done
}

exits 1 'no weftd is running' weft drain spine0
serve ft2 3 2 2
start_weftd
original=$(routes)
prints spine0 routes

exits 0 'Cut off: +no host' weft whatif spine0
prints 'Routes: +6 of 12 move' cat "$scratch/output"
exits 0 '"name": "h3"' weft whatif --json leaf1
exits 0 'this weftd is cut off too' weft whatif leaf0
exits 1 'nowhere' weft whatif nowhere
same 'the routes after whatif' "$original" "$(routes)"

exits 0 'Nothing is drained' weft drain
exits 1 '2 hosts \(h2, h3\).*--force' weft drain leaf1
exits 0 'Drained: no host route crosses the switch "spine0"' weft drain spine0
kill -KILL "$weftd"
same 'the routes over spine0' '' "$(routes | grep spine0 || true)"
start_weftd
exits 0 '"state": "drained"' weft drain --json
exits 0 'Warning: .*"spine0".* is drained' weft status
same 'the routes over spine0 after a crash' '' "$(routes | grep spine0 || true)"

exits 1 'has no drain of its own' weft undrain spine1
exits 2 'name a switch' weft undrain
exits 0 'Undrained: the switch "spine0" is back' weft undrain spine0
same 'the routes after undrain' "$original" "$(routes)"

exits 0 'Still in use: .* last path to 1 host' weft drain --force h3:1
exits 0 '"stored": true' weft undrain --json leaf1:2
eventually weft-sim ctl check

# Another switch has taken the name of one that is drained.
exits 0 'Drained' weft drain spine0
weft-sim ctl power spine0 off
weft-sim ctl describe spine1 spine0
eventually sql_is 1 "SELECT count(*) = 1 AND NOT EXISTS (SELECT 1 FROM switches WHERE name = 'spine1')
	FROM switches WHERE name = 'spine0'"
exits 0 'Undrained: the switch "spine0"' weft undrain spine0
exits 0 'Nothing is drained' weft drain
exits 1 'has no drain of its own' weft undrain spine0
