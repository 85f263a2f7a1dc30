# Managers of an earlier release are upgraded one at a time, the standby first and the master first.
# scripts/upgrade-test builds that release, and names its folder in $OLD_WEFT.
# shellcheck shell=bash source=../config/lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

declare -A pid

# run NODE FOLDER: the manager of that folder's release. Only h0 has the site's files.
run() {
	local flags=(-p 1 -F standby.conf)
	[ "$1" != h0 ] || flags=(-p 5 -F site.conf -P p.conf)
	background weft-sim exec --host "$1" -- "$2/weftd" --state-dir "$1.state" "${flags[@]}" 2>>"$1.log"
	pid[$1]=$!
}

stop() {
	kill "${pid[$1]}"
	wait "${pid[$1]}"
}

# What hosts see, and what the master on NODE has been told.
view() {
	eventually prints '^State: +master, converged' weft --state-dir "$1.state" status
	eventually prints '^settled_hosts 8$' weft-sim ctl status
	for node in h1 h2 h3 h6; do
		on h1 smpquery -y 0x77 portinfo "$(lid_of $node)" 1 | grep -E '^(GidPrefix|Lid|LMC):'
		on h1 smpquery -y 0x77 pkeys "$(lid_of $node)" | head -n 1
	done
	weft --state-dir "$1.state" drain
	weft --state-dir "$1.state" sql 'SELECT count(*) FROM multicast_members'
}

stands_by() {
	eventually prints "^Standby: +copy of the master's state" weft --state-dir "$1.state" status
}

new=$(dirname "$(command -v weftd)")
cd "$scratch"
for first in h5 h0; do
	echo "$first is upgraded first."
	rm -rf h0.state h5.state
	serve ft2 2 2 4 --linux-hosts
	with_guids p.conf <<<'Default=0x7fff, ipoib: ALL=full; red=1, ipoib: @h1=full, @h2, @h6=full;'
	printf '%s\n' 'm_key 0x77' 'lmc 1' 'subnet_prefix 0xfec0000000000003' >site.conf
	cp site.conf standby.conf
	run h0 "$OLD_WEFT"
	view h0 >/dev/null
	run h5 "$OLD_WEFT"
	stands_by h5
	"$OLD_WEFT/weft" --state-dir h0.state drain leaf1:5
	before=$(view h0)
	for node in $first "$([ $first = h0 ] && echo h5 || echo h0)"; do
		stop "$node"
		[ "$node" = h5 ] || same 'the fabric under the standby' "$before" "$(view h5)"
		run "$node" "$new"
		stands_by h5
		same "the fabric after the upgrade of $node" "$before" "$(view h0)"
	done

	sed -i "s/ $(guid_of h2),//" p.conf
	weft --state-dir h0.state reload ||
		fail 'the first reload after the upgrade was refused'
	stop h0
	view h5 >/dev/null
	lacks 0x0001 on h1 smpquery -y 0x77 pkeys "$(lid_of h2)"
	finish
done

echo 'Tenants are made while the standby is of the earlier release, which then takes over.'
rm -rf h0.state h5.state
serve ft2 2 2 4 --linux-hosts
echo '# No partitions file.' >standby.conf
printf '%s\n' 'sm_priority 5' 'http_address 127.0.0.1:0' "http_token_file $scratch/tokens" >site.conf
echo 0123456789abcdef >tokens
export WEFT_STATE_DIR=$scratch/h0.state
start_weftd h0 -F site.conf
run h5 "$OLD_WEFT"
stands_by h5
weft partitions create blue 1
weft partitions create red 2
exits 0 'runs an earlier release' weft partitions add blue h1 h2 0x0200000000000077
kill -KILL "$weftd"
eventually prints '^State: +master, converged' weft --state-dir h5.state status
prints '0x7fff 0x8001 0x0000' on h1 smpquery -D pkeys 0
start_weftd h0 -F site.conf
eventually prints '^State: +master, converged' weft status
prints 0200000000000077 curl --silent --noproxy '*' --user x:0123456789abcdef \
	"$(status_json | jq -r .http_url)ufmRest/resources/pkeys?guids_data=true"
weft partitions add red h3
prints '0x7fff 0x8002 0x0000' on h3 smpquery -D pkeys 0
prints '0x7fff 0x8001 0x0000' on h1 smpquery -D pkeys 0
