# OpenSM beside weftd on ibsim.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

# start_opensm NAME FLAG...: its number is then in $opensm, and its log is $opensm_log.
start_opensm() {
	local folder
	folder=$(mktemp -d "$scratch/opensm.XXXXXX")
	opensm_log=$folder/log
	echo 'force_log_flush TRUE' >"$folder/conf"
	OSM_CACHE_DIR=$folder OSM_TMP_DIR=$folder SIM_HOST=$(node_id "$1") \
		background ibsim-run opensm -F "$folder/conf" -f "$opensm_log" "${@:2}" >"$folder/out"
	# shellcheck disable=SC2034
	opensm=$!
}

weftd_is() {
	prints "^State: +$1" weft status
}

# lids: of all switches and hosts, as the stock tool finds them from h1.
lids() {
	on h1 ibnetdiscover -p | awk '{ print $4, $2 }' | sort -u
}

# tables: each switch's routes, as the stock tool reads them from h1.
tables() {
	local lid
	for lid in $(on h1 ibnetdiscover -p | awk '$1 == "SW" { print $2 }' | sort -nu); do
		on h1 ibroute -n "$lid" | awk -v lid="$lid" '/^0x/ { print lid, $1, $2 }'
	done
}
