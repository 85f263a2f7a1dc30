# A log that nobody reads and a file that never opens hold nothing up. Logs can be rotated.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

serve 'ft2 3 2 2'

repairs() {
	weft-sim ctl pull h3 1
	eventually prints '"hosts": 5' weft status --json
	weft-sim ctl mend h3 1
	eventually weft-sim ctl check
	exits 0 converged weft status --wait 120
}

lines_are_lost() {
	weft reload >/dev/null 2>&1
	[ "$(status_json | jq .counters.lost_log_lines)" -gt 0 ]
}

count_warnings_about_log() {
	status_json | jq '[.warnings[] | select(test("\\blog\\b"))] | length'
}

# Each reload logs a long warning for each of these keys.
for key in {1..90}; do
	printf 'no_such_key_%03d_%0100d 1\n' "$key" 0
done >"$scratch/weft.conf"
mkfifo "$scratch/pipe"
exec {pipe}<>"$scratch/pipe"
background weft-sim exec -- weftd -F "$scratch/weft.conf" 2>"$scratch/pipe"
weftd=$!
exits 0 converged weft status --wait 120
for ((reloads = 0; reloads < 2000; reloads++)); do
	! lines_are_lost || break
done
prints 'log lines could not be written' weft status
eventually prints 'the log cannot be written' weft status
repairs
background cat "$scratch/pipe" >"$scratch/drained"
reader=$!
eventually grep -q 'log lines could not be written' "$scratch/drained"
eventually prints '^1$' count_warnings_about_log
kill "$reader"
echo '# nothing' >"$scratch/weft.conf"
kill "$weftd"
wait "$weftd"
exec {pipe}>&-

# Nor does a pipe that nobody has opened yet, and that its reader makes anew.
start_weftd -f "$scratch/pipe"
repairs
rm "$scratch/pipe"
mkfifo "$scratch/pipe"
background cat "$scratch/pipe" >"$scratch/late"
reader=$!
eventually grep -q 'subnet up' "$scratch/late"
kill "$reader"
wait "$reader" || true
rm "$scratch/pipe"
mkfifo "$scratch/pipe"
repairs
background cat "$scratch/pipe" >"$scratch/later"
eventually grep -q 'link down' "$scratch/later"
kill "$weftd"
wait "$weftd"

# What a reader has left unread goes to the next.
exec {pipe}<>"$scratch/pipe"
start_weftd -f "$scratch/pipe" {pipe}>&-
exec {pipe}>&-
repairs
eventually prints 'the log cannot be written' weft status
kill -USR1 "$weftd"
repairs
background cat "$scratch/pipe" >"$scratch/unread"
eventually grep -q 'link down' "$scratch/unread"
prints 'is discovering' cat "$scratch/unread"
kill "$weftd"
wait "$weftd"

# A pipe in place of a file of the state folder is refused.
for name in policy policy.1 keys cables node-names fabric.db.current; do
	mkdir "$scratch/$name"
	mkfifo "$scratch/$name/$name"
	exits 1 "$name is a pipe" weft-sim exec -- weftd --state-dir "$scratch/$name"
done
mkdir "$scratch/linked"
ln -s "$scratch/keys/keys" "$scratch/linked/keys"
exits 1 'keys is a pipe' weft-sim exec -- weftd --state-dir "$scratch/linked"
exits 1 'keys is a pipe' weft backup --state-dir "$scratch/linked" "$scratch/backup"

# A pipe that is full can be exchanged for a file.
exec {pipe}<>"$scratch/pipe"
dd if=/dev/zero of="$scratch/pipe" oflag=nonblock 2>/dev/null || true
start_weftd -f "$scratch/pipe"
rm "$scratch/pipe"
kill -USR1 "$weftd"
eventually grep -q 'subnet up' "$scratch/pipe"
exec {pipe}>&-
kill "$weftd"
wait "$weftd"

echo 'Default=0x7fff: ALL=full;' >"$scratch/partitions.conf"
start_weftd -P "$scratch/partitions.conf" -f "$scratch/log"
for signal in USR1 HUP; do
	mv "$scratch/log" "$scratch/log.$signal"
	kill -$signal "$weftd"
	eventually test -e "$scratch/log"
	repairs
	eventually grep -q 'link down' "$scratch/log"
done

rm "$scratch/partitions.conf"
mkfifo "$scratch/partitions.conf"
kill -HUP "$weftd"
eventually prints '"reloading": true' weft status --json
repairs
rm "$scratch/partitions.conf"
echo 'Default=0x7fff: ALL=full; new=0x10: ALL=full;' >"$scratch/partitions.conf"
exits 0 Applied weft reload
eventually grep -q 'the files were not read within' "$scratch/log"
kill "$weftd"
wait "$weftd"
no_violations
