# saquery, smpquery, ibaddr, dump_fts and ibccquery against the stock tools, on ibsim.
# shellcheck shell=bash source=../ibsim/lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

start_ibsim_on "$mixed"
cp "$mixed" fabric.net
start_opensm "$host" -R minhop
eventually grep -q 'SUBNET UP' "$opensm_log"
host='old qib0'

for arguments in {NI,ND,PI,PKeys,SL2VL,VLArb,GI}\ {1,11} "SI 10" "PI 10 3" "-D PKeys 0,1 2" \
	"MEPI 11 1" "PIE 11 1" "-G NI 0x2c90300000202"; do
	# shellcheck disable=SC2086
	agree exactly smpquery $arguments
done
agree exactly ibaddr
agree exactly ibaddr -L 10
agree tables dump_fts
agree tables dump_fts -M -a 0xc000 0xc003

# ibsim cuts the SA's replies after 168 bytes, so each of these has one short record or two.
for arguments in 11 -c -g "PIR 10/3" "SL2VL 11/2/3" "--smkey 1 PKTR 1/1/0" "VLAR 10/1/1" "LR 10/10" \
	"--src-to-dst 1:6" "LFTR 11/0" "GIR 1/0" "SWIR 12" SMIR -s "MCMR --mlid 0xc000"; do
	# shellcheck disable=SC2086
	agree clocks saquery $arguments
done

# ibsim has no congestion control agent, but answers that class with the request's own bytes.
agree exactly ibccquery CI 10
agree exactly ibccquery SS 10
agree exactly perfquery -E 10 1
agree exactly perfquery -D 10 1
