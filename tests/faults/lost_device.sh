# A device that goes away ends the daemon with the reason, so that systemd starts it afresh.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
export WEFT_STATE_DIR=$scratch/state

serve star 2
server=$!
background weft-sim exec -- weftd 2>"$scratch/log"
daemon=$!
weft status --wait 120 >/dev/null
kill "$server"
eventually grep -q 'port 1 has gone' "$scratch/log"
status=0
wait "$daemon" || status=$?
same "the exit status" 1 "$status"
