# weft subnets, on a host with two ports in one subnet, one in another, and one without a cable.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cat >"$scratch/fabric.net" <<'END'
Ca 4 "server"
[1] "left"[1]
[2] "right"[1]
[3] "left"[2]

Switch 2 "left"
[1] "server"[1]
[2] "server"[3]

Switch 2 "right"
[1] "server"[2]
END
serve "$scratch/fabric.net"
mapfile -t guids < <(on server weft ibstat -p)

# This systemctl only takes notes. The kernel scenario "systemd" has the real one.
mkdir "$scratch/bin"
printf '#!/bin/sh\necho "$*" >>%s/calls\n[ ! -e %s/broken ]\n' "$scratch" "$scratch" >"$scratch/bin/systemctl"
chmod +x "$scratch/bin/systemctl"
PATH=$scratch/bin:$PATH

exits 1 'port 1 .*: a subnet of 2 nodes.*it has no manager' on server weft subnets
prints 'port 3 .*: in the same subnet as mlx5_0 port 1' cat "$scratch/output"
prints 'port 4 .*: no link' cat "$scratch/output"
[ ! -e "$scratch/calls" ] || fail 'a report started something'

exits 0 "port 2 .*started weftd@${guids[1]}" on server weft subnets --manage
same 'the units' "$(printf -- '--quiet enable --now weftd@%s\n' "${guids[@]:0:2}")" "$(cat "$scratch/calls")"

# A manager on either port of a subnet is enough for it.
rm "$scratch/calls"
start_weftd server --port 3
same 'the ports' "[[\"${guids[0]}\",true,null],[\"${guids[1]}\",false,\"weftd@${guids[1]}\"],[\"${guids[0]}\",true,null],[null,null,null]]" \
	"$(on server weft subnets --manage --json | jq -c 'map([.subnet_of, .managed_here, .started])')"
same 'the units' "--quiet enable --now weftd@${guids[1]}" "$(cat "$scratch/calls")"

touch "$scratch/broken"
exits 1 "could not start weftd@${guids[1]}" on server weft subnets --manage
no_violations
