# A fault in a file that only names or filters things is a warning, and never stops a diagnosis.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

cd "$scratch"
printf '%s\n' '0x2c90300002000 "edge-a"' '<fill in> "edge-b"' '0x2c90300001000 "unclosed' \
	'0x2c90300000700' '0x2c90300003000 "core-a"' >bad-lines
printf '\0\1\2\3' >binary
: >empty
mkdir folder

serve "$mixed" --training 0
on admin weftd --once 2>log

exits 0 'warning: bad-lines:2:1: expected a node GUID.*skipped 3 bad lines' \
	on admin weft ibswitches --node-name-map bad-lines
same 'the names of the good lines' 2 "$(grep -Ec '^Switch.*"(edge|core)-a"' output)"
for map in bad-lines binary empty folder absent; do
	for command in iblinkinfo 'ibroute 11' 'smpquery ND 1' "export csv $mixed"; do
		# shellcheck disable=SC2086
		exits 0 'admin mlx5_0' on admin weft $command --node-name-map $map
	done
	exits 0 '10 nodes checked' on admin weft ibqueryerrors --skip-sl --node-name-map $map
	exits 1 no_master on admin weft doctor --json --node-name-map $map
done
exits 0 'warning: .*absent.*nodes go by their descriptions' on admin weft ibhosts --node-name-map absent

weft-sim ctl count leaf2 2 symbol-errors 5
printf '%s\n' 'SymbolErrorCounter=few' 'no sign' 'LinkDownedCounter=9' >thresholds
for file in thresholds absent; do
	exits 1 'SymbolErrorCounter == 5' on admin weft ibqueryerrors --skip-sl --threshold-file $file
	prints "warning: .*$file" cat output
done

printf '%s\n' 'timeout=soon' 'no sign' 'CA=mlx5_0' >ibdiag.conf
exits 0 'warning: ibdiag.conf:1: the value of timeout' on admin weft ibhosts -z ibdiag.conf
prints 'old qib0' cat output
