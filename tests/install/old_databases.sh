# The database of each schema version opens whole: its LIDs, drains, events and totals all count.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

facts() {
	sqlite3 -cmd '.timeout 10000' "$WEFT_STATE_DIR/fabric.db" "select name, lid from hosts order by 1;
		select message from events where id <= 5; select sum(amount) from error_history;
		select total from counters where node = 'leaf0' and port = 3 and counter = 'symbol_errors'"
}

for dump in "$top_srcdir"/tests/fixtures/schema-*.sql; do
	WEFT_STATE_DIR=$(mktemp -d "$scratch/state.XXXXXX")
	export WEFT_STATE_DIR
	sqlite3 "$WEFT_STATE_DIR/fabric.db" <"$dump"
	stored=$(facts)

	# From another host, a manager without this memory would give out other LIDs.
	serve ft2 2 2 2
	background weft-sim exec --host h0 -- weftd 2>"$scratch/log"
	weft status --wait 120 >/dev/null
	same "the number of drains" 1 "$(status_json | jq '.drained | length')"
	prints "^h3\\|$(lid_of h3)\$" echo "$stored"
	eventually prints '^2$' weft sql -H "select count(*) from events where kind = 'converged'"
	same "what $dump holds" "$stored" "$(facts)"
	same "files moved aside" "" "$(find "$WEFT_STATE_DIR" -name '*corrupt*')"
	finish
done
