# The map in headless Chromium. Each scene of map.mjs gets a fabric of its own.
# SCENE=NAME plays only that one.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/http/lib.bash"
needs chromium node

# Makes a topology of lines such as "leaf0|1|h0 mlx5_0|1". Switches are named in capitals.
wiring() {
	awk -F'|' '
		function id(name) {
			if (!(name in guid))
				guid[order[++nodes] = name] = sprintf("%016x", 256 * nodes)
			return (name ~ /^[A-Z]+[0-9]/ ? "S-" : "H-") guid[name]
		}
		function plug(name, port, peer, peer_port) {
			own = id(name) ~ /^H/ ? "(" substr(guid[name], 1, 15) port ")" : ""
			lines[name] = lines[name] sprintf("[%d]%s\t\"%s\"[%d]\n", port, own, id(peer), peer_port)
			if (port > ports[name])
				ports[name] = port
		}
		{ plug($1, $2, $3, $4); plug($3, $4, $1, $2) }
		END {
			for (i = 1; i <= nodes; i++)
				printf "%s\t%d \"%s\"\t# \"%s\"\n%s\n", id(order[i]) ~ /^S/ ? "Switch" : "Ca",
					ports[order[i]], id(order[i]), order[i], lines[order[i]]
		}'
}

# Two leaves and two spines with aggregation nodes, machines with two adapters, and an adapter with two ports.
site() {
	echo "sm mlx5_0|1|L0|1"
	for leaf in 0 1; do
		echo "L$leaf|2|nas mlx5_0|$((leaf + 1))"
		for spine in 0 1; do
			echo "L$leaf|$((3 + spine))|S$spine|$((leaf + 1))"
		done
		for gpu in {1..12}; do
			echo "L$leaf|$((4 + gpu))|gpu$gpu mlx5_$leaf|1"
		done
		echo "L$leaf|17|Aggregation Node of L$leaf|1"
		echo "S$leaf|3|Aggregation Node of S$leaf|1"
	done
}

# 34 groups of leaves, whose names differ at the front, at the end or only in their letters.
rails() {
	local group=0 name
	for name in LG{01,08,15,22}-0{1..8} MLG01-0{4,5}; do
		group=$((group + 1))
		echo "h$group|1|$name|1"
		echo "g$group|1|${name/-/9-}|1"
		echo "$name|2|SPINE$group|1"
		echo "${name/-/9-}|2|SPINE$group|2"
		echo "SPINE$group|3|CORE1|$group"
	done
}

# scene NAME FABRIC...: $beside names a host on which another weftd is master.
scene() {
	local manager
	[ "$1" = "${SCENE:-$1}" ] || return 0
	rm -rf "$WEFT_STATE_DIR" "$WEFT_SIM_SOCKET"
	serve "${@:2}"
	if [ "${beside-}" ]; then
		WEFT_STATE_DIR=$scratch/$1 start_weftd "$beside" --priority 15
		manager=$weftd
	fi
	start_http
	eventually passes 1
	url=$url weftd=$weftd manager=${manager-} config=$scratch/weftd.conf hostile_name=$hostile_name \
		profile=$scratch/chromium node "$top_srcdir/tests/http/map.mjs" "$1"
	finish
}

scene operator ft3 4
scene standby ft3 4
scene groups ft3 16 --stray 2 --shuffle
rails | wiring >"$scratch/rails.topo"
scene rails "$scratch/rails.topo"
scene torus torus 3 3 2 1
scene pair pair
scene jobs ft2 2 1 2

# The map and routing each find the leaves, and must agree.
leaves=8 scene leaves ft3 4 --stray 2 --shuffle --cut 0.05
leaves=6 scene leaves ft2 6 3 4 --stray 4
leaves=4 scene leaves rail 2 2 4 2 --stray 1

site | wiring >"$scratch/site.topo"
sed -n 's/^Ca.*"H-\(.*\)".*"Aggregation Node of L1"/0x\1 "sharp1"/p' "$scratch/site.topo" >"$scratch/names"
printf '%s\n' 'lmc 2' "node_name_map_name $scratch/names" >>"$scratch/weftd.conf"
for name in search losses list header; do
	scene "$name" "$scratch/site.topo"
done

echo 'Default=0x7fff: ALL=limited, SELF=full;' >"$scratch/partitions.conf"
echo "partition_config_file $scratch/partitions.conf" >>"$scratch/weftd.conf"
scene strangers star 3

printf '%s\n' 'perfmgr_sweep_time_s 1' 'sweep_interval 1' 'observe TRUE' >"$scratch/weftd.conf"
beside=h8 scene observer ft3 4
