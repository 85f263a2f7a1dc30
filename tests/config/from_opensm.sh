#!/bin/bash
# weftd takes a protected, partitioned fabric over from a running OpenSM. With OpenSM's own file no
# key moves; with a wider one nothing is granted before a forced reload. An OpenSM without the keys
# then gets nowhere.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

keys_of() {
	on h0 smpquery -y 0x77 pkeys "$(lid_of "$1")" | grep -o '0x[0-9a-f]*' | head -n 4 | xargs
}

# take_over FILE
take_over() {
	local before
	serve ft2 2 1 3
	with_guids opensm.partitions <<<'Default=0x7fff, ipoib: ALL; b=2: @h1=full; a=1: @h1, @h2=full;'
	with_guids wider.partitions <<<"$(cat opensm.partitions) b=2: @h2=full;"
	printf '%s\n' 'm_key 0x77' 'm_key_protection_level 2' 'sm_key 0x78' 'sweep_interval 1' \
		'force_log_flush TRUE' >site.conf
	export OSM_CACHE_DIR=$scratch/cache-$1 OSM_TMP_DIR=$scratch
	mkdir "$OSM_CACHE_DIR"
	background weft-sim exec --host h5 -- opensm -F site.conf -P opensm.partitions \
		-f "$OSM_CACHE_DIR/log" >/dev/null
	eventually grep -q 'SUBNET UP' "$OSM_CACHE_DIR/log"
	before=$(keys_of h1 && keys_of h2)
	prints 0x8002 keys_of h1
	start_weftd h0 -F site.conf -P "$1" -p 9
	same 'the keys after the takeover' "$before" "$(keys_of h1 && keys_of h2)"
}

take_over opensm.partitions
same 'the warnings' '[]' "$(status_json | jq -c .warnings)"
finish
rm -rf state

take_over wider.partitions
exits 0 'run weft reload --force' weft status
exits 1 'partitions file is outdated' weft reload
exits 0 '^Applied' weft reload --force
prints 0x8002 keys_of h2

mkdir stranger
OSM_CACHE_DIR=$scratch/stranger background weft-sim exec --host h3 -- \
	opensm -F /dev/null -p 15 -t 20 -f "$scratch/stranger/log" >/dev/null
eventually prints '^ *[0-9]* *m-key' weft-sim ctl refusals
eventually grep -q 'wrong M_Key' weftd.log
exits 0 '^State: +master, converged' weft status --wait 60
prints 0x8001 keys_of h2
