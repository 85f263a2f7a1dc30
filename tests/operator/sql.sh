#!/bin/bash
# weft sql: what it prints, and that it cannot write.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

exits 1 'cannot read .*fabric.db' weft sql 'SELECT 1'
serve star 3
weft-sim exec -- weftd --once -f weftd.log
prints 'subnet up: 1 switch, 3 host ports' cat weftd.log

same 'the table' $'name  port\nh0    1\nh1    1' "$(weft sql 'SELECT name, port FROM hosts ORDER BY 1 LIMIT 2')"
same 'each type as JSON' '[{"a":1,"a_":2.5,"b":null,"c":"(2 bytes)","d":"?"}]' \
	"$(weft --json sql "SELECT 1 a, 2.5 a, NULL b, x'0102' c, CAST(x'ff' AS TEXT) d" | jq -c .)"
same 'a control sequence' '?[2J' "$(weft sql -H "SELECT char(27) || '[2J'")"

before=$(cksum <state/fabric.db)
for statement in 'DELETE FROM lid' 'DROP VIEW hosts' 'PRAGMA user_version = 7' "VACUUM INTO 'copy.db'"; do
	exits 1 'only reads' weft sql "$statement"
done
exits 1 'one statement at a time' weft sql 'SELECT 1; DELETE FROM lid'
same 'the database' "$before" "$(cksum <state/fabric.db)"
[ ! -e copy.db ] || fail "weft sql wrote a file"

exits 1 'no such table: host; weft sql --help' weft sql 'SELECT * FROM host'
exits 1 'the query is empty' weft sql ' '
exits 1 'integer overflow' weft sql --json 'SELECT abs(-9223372036854775807 - 1)'
exits 2 'as one argument' weft sql SELECT 1
exits 1 'cannot write the output: No space' sh -c 'weft sql "SELECT 1" >/dev/full'
