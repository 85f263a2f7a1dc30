# A state folder that turns read-only under the running daemon.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

# Without this capability, root too is bound by a folder's mode.
bound=()
[ "$(id -u)" != 0 ] || bound=(setpriv --bounding-set -dac_override --inh-caps -dac_override)

serve ft2 2 2 2
background "${bound[@]}" weft-sim exec -- weftd 2>"$scratch/log"
daemon=$!
weft status --wait 120 >/dev/null

chmod -R a-w "$WEFT_STATE_DIR"/fabric.db* && chmod a-w "$WEFT_STATE_DIR"
weft-sim ctl pull leaf1 3
eventually grep -q 'link down' "$scratch/log"
eventually weft-sim ctl check
kill "$daemon"
wait "$daemon"

# A start on such a folder manages the fabric too, with what is stored, and says what it cannot do.
chmod a-w "$WEFT_STATE_DIR"/*
lid=$(lid_of h3)
weft-sim ctl reboot h3
background "${bound[@]}" weft-sim exec -- weftd 2>"$scratch/log"
daemon=$!
exits 0 'commands cannot change anything' weft status --wait 120
eventually prints '"hosts": 4' weft status --json
eventually weft-sim ctl check
same "the stored LID" "$lid" "$(lid_of h3)"
chmod -R u+w "$WEFT_STATE_DIR"
eventually weft reload
eventually prints '^7$' weft sql -H 'select count(*) from links'
kill "$daemon"
wait "$daemon"

# The stock sqlite3 removes the log's files, which a reader who cannot write cannot make again.
chmod u+w "$WEFT_STATE_DIR" "$WEFT_STATE_DIR"/fabric.db*
sqlite3 "$WEFT_STATE_DIR/fabric.db" 'SELECT count(*) FROM hosts' >/dev/null
[ ! -e "$WEFT_STATE_DIR/fabric.db-wal" ] || fail 'sqlite3 has left the log'
chmod a-w "$WEFT_STATE_DIR" "$WEFT_STATE_DIR"/fabric.db
exits 0 '^4$' "${bound[@]}" weft sql -H 'SELECT count(*) FROM hosts'
exits 0 '"h3"' "${bound[@]}" weft ibhosts --from "$WEFT_STATE_DIR"

# With the folder writable but not the file, it manages and says what it cannot store.
chmod u+w "$WEFT_STATE_DIR"
background "${bound[@]}" weft-sim exec -- weftd 2>"$scratch/log"
weft-sim ctl mend leaf1 3
eventually weft-sim ctl check
eventually prints 'readonly' weft status
chmod u+w "$WEFT_STATE_DIR"/fabric.db*
eventually prints '^8$' weft sql -H 'select count(*) from links'
same "the database's health" ok "$(weft sql -H 'select * from pragma_integrity_check')"
same "files moved aside" "" "$(find "$WEFT_STATE_DIR" -name '*corrupt*')"
no_violations
