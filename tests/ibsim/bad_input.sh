# Each way of failing to start gets one line that says what to do.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

# refuses STATUS PATTERN COMMAND...
refuses() {
	exits "$@"
	same "the count of lines from ${*:3}" 1 "$(grep -vc '^ibwarn' "$scratch/output")"
}

refuses 2 'not.*--frobnicate|--frobnicate.*not|unknown.*--frobnicate' weftd --frobnicate
refuses 2 'from 0 to 15, not "16"' weftd -p 16
refuses 2 'did you mean --priority' weftd --priorty 3
refuses 2 '--priority needs a value' weftd -p
refuses 2 'put sm_key in the -F file' weftd --smkey=0x5ec2e7
lacks 5ec2e7 cat "$scratch/output" || fail "the refusal shows the key"
refuses 2 'name a command' weft
refuses 1 'no weftd is running' weft status
refuses 2 'but there is "status"' weft staus
# On a machine that has an adapter, this would manage a real fabric.
[ -e /sys/class/infiniband_mad ] || refuses 1 'no InfiniBand' weftd

start_ibsim star 3
refuses 1 '0x0000000000001234' on h0 weftd -g 0x1234
refuses 1 'mlx9_9' on h0 weftd --device mlx9_9
touch "$scratch/file"
refuses 1 'file/state.*--state-dir' on h0 weftd --state-dir "$scratch/file/state"

start_weftd h0
converges
refuses 1 'another weftd' on h1 weftd
refuses 1 'another subnet manager is running' on h0 weftd --state-dir "$scratch/second"
converges

mkdir "$scratch/newer"
sqlite3 "$WEFT_STATE_DIR/fabric.db" ".backup $scratch/newer/fabric.db"
sqlite3 "$scratch/newer/fabric.db" 'PRAGMA user_version = 9999'
refuses 1 'newer' on h1 weftd --state-dir "$scratch/newer"
