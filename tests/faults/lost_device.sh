# A device that goes away ends the daemon with the reason, so that systemd starts it afresh.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

serve star 2
server=$!
start_weftd
kill "$server"
eventually grep -q 'port 1 has gone' "$scratch/weftd.log"
status=0
wait "$weftd" || status=$?
same "the exit status" 1 "$status"
