# Plays systemd's part: the unit's commands, the notify socket, the watchdog and the journal.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
export WEFT_STATE_DIR=$scratch/weft

# heard COUNT PATTERN: at least that often.
heard() {
	[ "$(grep -oE "$2" "$scratch/heard" | wc -l)" -ge "$1" ]
}

# unit KEY: its command in weftd.service, for the programs that were built.
unit() {
	sed -n "s|^$1=[^ ]*/||p" etc/weftd.service | sed "s|%S|$scratch|; s|\$WEFTD_FLAGS|$WEFTD_FLAGS|"
}

# As in a file that OpenSM has written, the log is where the service cannot write.
echo "log_file $scratch/nowhere/opensm.log" >"$scratch/opensm.conf"
WEFTD_FLAGS="-F $scratch/opensm.conf"
read -ra start < <(unit ExecStart)
read -ra reload < <(unit ExecReload)

background socat -u "UNIX-RECV:$scratch/notify" "CREATE:$scratch/heard"
eventually test -S "$scratch/notify"
serve ft2 2 2 2
touch "$scratch/journal"
JOURNAL_STREAM=$(stat -c %d:%i "$scratch/journal")
JOURNAL_STREAM=$JOURNAL_STREAM NOTIFY_SOCKET=$scratch/notify WATCHDOG_USEC=150000 \
	background weft-sim exec -- "${start[@]}" >>"$scratch/journal" 2>&1
daemon=$!

eventually heard 1 READY=1
prints '^State:' weft status
eventually heard 1 'STATUS=master on mlx5_0 port 1, 8 of 8 links Active, converged'
eventually heard 10 WATCHDOG=1
weft-sim ctl pull leaf1 3
eventually heard 1 '7 of 7 links Active'
prints '^<6>subnet up' cat "$scratch/journal"
prints '^<4>link down' cat "$scratch/journal"
echo 'sweep_interval 7' >>"$scratch/opensm.conf"
exits 0 '^Changed: sweep_interval' "${reload[@]}"

JOURNAL_STREAM=$JOURNAL_STREAM weft-sim exec --host h1 -- weftd 2>>"$scratch/journal" &&
	fail "a second daemon started on the same folder"
prints '^<3>another weftd' cat "$scratch/journal"

kill "$daemon"
wait "$daemon" || fail "weftd exited with $? on SIGTERM"
eventually heard 1 STOPPING=1
