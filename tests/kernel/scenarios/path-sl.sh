# IPoIB hosts take up the new SLs when a repair changes those of their paths
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

only_with_weft "the engine layered is Weft's"
peers=(h37 h53 h58)

# The SLs of the paths from h31 to its peers: as the kernel has cached them, and as the SA gives them.
cached_sls() {
	local node
	for node in "${peers[@]}"; do
		pings h31 "$(ipv4_of "$node")" >/dev/null
		awk -v lid="$(printf 0x%04x "$(lid_of "$node")")" '$1 == "DLID:" { found = $2 == lid }
			$1 == "SL:" && found { print $2 }' /sys/kernel/debug/ipoib/h31_path
	done
}

current_sls() {
	local node
	for node in "${peers[@]}"; do
		echo $(($(saquery -C h0 --src-to-dst "$(lid_of h31):$(lid_of "$node")" |
			sed -En 's/^[[:space:]]*sl\.+//p')))
	done
}

follows_the_sa() {
	[ "$(cached_sls)" = "$(current_sls)" ]
}

# Pulls cables from those paths until a repair has changed the SL of one.
change_an_sl() {
	local before switch port
	before=$(current_sls)
	while [ "$(current_sls)" = "$before" ]; do
		((links > 226)) || fail 'no repair changed an SL'
		read -r switch port < <(hop h31 "${peers[links % 3]}" 2)
		weft-sim ctl pull "$switch" "$port"
		links=$((links - 1))
		eventually prints "$links of $links links" weft_on h0 status --wait 60
	done
}

serve 'torus 4 4 4 1' h0 h31 "${peers[@]}"
links=256
add_hosts h31 "${peers[@]}"
echo 'routing_engine layered' >"$scratch/weft.conf"
start_manager h0 -Q -F "$scratch/weft.conf"
eventually prints "$links of $links links" weft_on h0 status --wait 60
eventually follows_the_sa

change_an_sl
eventually follows_the_sa
ok 'the paths that IPoIB has cached follow a repair'

echo 'no_clients_rereg TRUE' >>"$scratch/weft.conf"
weft_on h0 reload >/dev/null
change_an_sl
control 'a host that is not told keeps the old SL' follows_the_sa
weft-sim ctl violations
