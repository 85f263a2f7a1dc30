# What the tests of two managers on ibsim ask of weftd and of the fabric.
# shellcheck source=tests/ibsim/lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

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
