# --from a topology file or the database, with no device; and ibsim loading what ibnetdiscover wrote.
# shellcheck shell=bash source=../ibsim/lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

listings=(ibnetdiscover "ibnetdiscover -g" "ibnetdiscover -p" "ibnetdiscover -l" ibhosts ibswitches
	ibrouters ibnodes "iblinkinfo --cas-only" "iblinkinfo -l --cas-only" "ibnodes --json")

# scan_weft_sim: leaves each listing of mixed.topo, as scanned, in a file of its name.
scan_weft_sim() {
	local listing
	export WEFT_SIM_SOCKET=$scratch/socket
	background weft-sim serve "$mixed" --training 0
	eventually weft-sim ctl status
	weft-sim ctl pull spine1 3
	weft-sim exec -- weftd --once 2>weftd.log
	weft-sim exec -- ibnetdiscover >stock.topo
	weft-sim exec -- weft ibnetdiscover weft.topo
	for listing in "${listings[@]}"; do
		# shellcheck disable=SC2086
		weft-sim exec -- weft $listing | as_stored >"$listing"
	done
	finish
}

check_listings() {
	local listing
	for listing in "${listings[@]}"; do
		[[ $listing != *--json || $1 != *.topo ]] || continue
		# shellcheck disable=SC2086
		same "$listing --from $1" "$(cat "$listing")" "$(weft $listing --from "$1" | as_stored)"
	done
	same "down links in $1" "[3,4]" \
		"$(weft iblinkinfo --from "$1" --down -G spine1 --json | jq -c 'map(.port)')"
}

check_bad_files() {
	: >empty
	head -c 5000 state/fabric.db >cut.db
	echo 'Switch 8 "unfinished' >broken.topo
	mkdir folder
	exits 255 'missing.*No such file' weft ibhosts --from missing
	exits 255 'empty' weft ibhosts --from empty
	exits 255 'cut\.db' weft ibhosts --from cut.db
	exits 255 'broken\.topo:1' weft ibhosts --from broken.topo
	exits 255 'folder/fabric\.db' weft ibhosts --from folder
	cp weft.topo kept.topo
	exits 255 'broken\.topo' weft ibnetdiscover --from broken.topo kept.topo
	cmp weft.topo kept.topo || fail "a failure spoiled the output file"
	exits 255 'cannot write folder' weft ibnetdiscover --from weft.topo folder
}

# ibsim has its own ideas of rates and LIDs, so only the nodes and cables are compared.
wiring() {
	sed -E 's/\s*#.*//' | records '^$'
}

check_ibsim() {
	cp weft.topo fabric.net
	start_ibsim_on fabric.net
	same "what ibsim loaded" "$(wiring <weft.topo | grep '^\(\[\|Ca\|Rt\|Switch\)')" \
		"$(on "$host" ibnetdiscover | wiring | grep '^\(\[\|Ca\|Rt\|Switch\)')"
	agree topology ibnetdiscover
	agree lines ibnetdiscover -p
	agree lines ibnodes
	agree nodes iblinkinfo
}

scan_weft_sim
{ printf '\xef\xbb\xbf' && sed 's/$/\r/' stock.topo; } >windows.topo
for source in state state/fabric.db weft.topo stock.topo windows.topo; do
	check_listings $source
done
same "a file as the argument" "$(ibhosts stock.topo | sort)" "$(weft ibhosts stock.topo | sort)"
same "a pipe" "$(cat ibswitches)" "$(weft ibswitches --from <(cat stock.topo))"
check_bad_files
check_ibsim
