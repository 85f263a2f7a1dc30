# Names in place of LIDs and GUIDs, and descriptions that were chosen to do harm.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

check_names() {
	means traffic "perfquery 11 1" perfquery leaf2 1
	means traffic "perfquery -x 10 2" perfquery -x leaf1:2
	means traffic "perfquery 3 2" perfquery storage:2
	means traffic "perfquery 8 2" perfquery node2
	means traffic "perfquery 5 1" perfquery "node1 mlx5_1"
	means traffic "sminfo 1" sminfo admin
	means exactly "ibroute 10" ibroute "MF0;leaf1:MQM8700/U1"
	means exactly "ibroute 12" ibroute -G SPINE1
	means exactly "ibtracert 7 2" ibtracert gateway storage:1
	means exactly "ibportstate 11 1" ibportstate leaf2:1
	means exactly "iblinkinfo -G 0x2c90300003000" iblinkinfo -G spine1
	means nodes_and_traffic "ibqueryerrors -G 0x2c90300002000" ibqueryerrors -G leaf2
	means times "ibping -f -c 1 -t 20 6" ibping -f -c 1 -t 20 old

	printf '\xef\xbb\xbf0x2c90300002000 "rack7"\r\n0x2c90300000100 "boss"\r\n' >"$scratch/map"
	means traffic "perfquery 11 1" perfquery --node-name-map "$scratch/map" rack7:1
	means traffic sminfo sminfo --node-name-map "$scratch/map" boss
}

check_candidates() {
	local command
	for command in perfquery sminfo ibroute ibping "ibtracert admin" ibportstate "ibqueryerrors -G"; do
		# shellcheck disable=SC2086
		exits 255 'fits 2 nodes.*"node1 mlx5_0" \(0x0002c90300000300\), "node1 mlx5_1"' \
			on admin weft $command node1
		# shellcheck disable=SC2086
		exits 255 'no node is called "spien1".*"spine1"' on admin weft $command spien1
	done
	exits 1 'fits 2 nodes' on admin weft iblinkinfo -G node1
	exits 255 'name one: "storage:1", "storage:2"' on admin weft perfquery storage
	exits 255 'has no port 9; its last is 8' on admin weft perfquery leaf2:9
	exits 255 'the nearest is "leaf2"' on admin weft ibroute -G 0x2c90300002001
}

# harmless COMMAND...: it shows a hostile name, in valid UTF-8 and without control characters.
harmless() {
	on admin weft "$@" >"$scratch/stdout" 2>"$scratch/stderr" || true
	cat "$scratch/stdout" "$scratch/stderr" >"$scratch/both"
	grep -q evil "$scratch/both" || fail "weft $* shows no name: $(cat "$scratch/both")"
	iconv -f UTF-8 -t UTF-8 "$scratch/both" >/dev/null || fail "weft $* prints broken UTF-8"
	if LC_ALL=C grep -aP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae|^forged' "$scratch/both"; then
		fail "weft $* lets a description control the terminal or start a line"
	fi
}

check_hostile_descriptions() {
	local command quoted="evil\"[1] # \\ %s%n'); DROP TABLE node;--"

	weft-sim ctl describe leaf2 $'evil\e]0;x\a\e[2J\r\nforged\x7f'
	weft-sim ctl describe old $'evil\xc2\x9b31m\xff\xe2\x80\xae\xc3'
	weft-sim ctl describe gateway "$quoted"
	weft-sim ctl describe node2 "evil$(printf 'é%.0s' {1..30})"
	weft-sim ctl count 0x2c90300002000 2 symbol-errors 1
	for command in ibnetdiscover "ibnetdiscover -p" "ibnetdiscover -l" ibhosts ibswitches ibrouters \
		ibnodes iblinkinfo "iblinkinfo -l -G 0x2c90300002000" "ibqueryerrors -r" "ibroute 11" \
		"ibtracert 7 6" "ibportstate --json 11 2"; do
		# shellcheck disable=SC2086
		harmless $command
		# shellcheck disable=SC2086
		harmless $command --json
		jq -e . "$scratch/stdout" >/dev/null || fail "weft $command --json is not JSON"
	done
	harmless ibnetdiscover -g
	harmless perfquery evil
	harmless perfquery $'evil\e[2J\nforged'
	harmless ibroute 6
	json_is "$(jq -n --arg name "$quoted" '$name')" '.[0].name' ibrouters
	means traffic "perfquery 7 1" perfquery "$quoted"

	on admin weft ibnetdiscover "$scratch/hostile.topo"
	same "a file with such names" "$(on admin weft ibnetdiscover -p | as_stored)" \
		"$(weft ibnetdiscover -p --from "$scratch/hostile.topo" | as_stored)"
	eventually same_as_database
}

same_as_database() {
	[ "$(on admin weft ibnetdiscover -p | as_stored)" = \
		"$(weft ibnetdiscover -p --from "$WEFT_STATE_DIR" | as_stored)" ]
}

# A host cannot catch what is meant for another node.
check_impostors() {
	weft-sim ctl describe 0x2c90300000300 spine1:2
	means traffic "perfquery 12 2" perfquery spine1:2
	weft-sim ctl describe 0x2c90300000300 12
	means exactly "ibroute -n 12" ibroute -n 12
	weft-sim ctl describe 0x2c90300000300 spine1
	exits 255 'fits 2 nodes' on admin weft ibportstate spine1 2 disable
}

serve "$mixed" --training 0
start_weftd -p 1
check_names
check_candidates
check_hostile_descriptions
check_impostors
