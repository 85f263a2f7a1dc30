# Walks the help of each installed stock tool. Weft's tool must take every flag, and then print what
# the stock one prints, unless its own help gives a reason why the flag has no effect.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

spine=0x2c90300003000 node2=0x2c90300000702
cd "$scratch"

# value_of TOOL FLAG: an example, for a flag that takes one.
value_of() {
	case $1$2 in
	*--Ca) echo mlx5_0 ;;
	*--timeout) echo 2000 ;;
	*--config | *--threshold-file | *--node-name-map | *--ports-file) echo "${2#--}" ;;
	*--cache) echo written ;;
	*--load-cache | *--diff | *--filterdownports) echo earlier ;;
	*--diffcheck) echo port ;;
	*--switch | *--port-guid | ibqueryerrors--) echo $spine ;;
	*--Direct) echo 0,1 ;;
	*--suppress) echo PortXmitWait ;;
	*--mlid) echo 0xc000 ;;
	*--oui) echo 0x1405 ;;
	*--src-to-dst) echo 1:8 ;;
	*--sgid-to-dgid) echo fe80::2:c903:0:101-fe80::2:c903:0:702 ;;
	*--sgid) echo fe80::2:c903:0:101 ;;
	*--dgid | *--gid) echo fe80::2:c903:0:702 ;;
	*--mgid) echo ff12:401b:ffff::ffff:ffff ;;
	*--pkey) echo 0xffff ;;
	*--qkey) echo 0xb1b ;;
	*--mtu | *--rate) echo 0x83 ;;
	*--pkt_lifetime) echo 0x92 ;;
	*--dlid | *--hops) echo 8 ;;
	*--scope | *--sl | *--tclass | *--hop_limit | *--outstanding_smps | *--state) echo 2 ;;
	*--proxy_join) echo 0 ;;
	*) echo 1 ;;
	esac
}

# arguments_of TOOL FLAG: with which that flag makes sense.
arguments_of() {
	local switch=12 adapter=8 manager=1
	case $2 in
	--Guid) switch=$spine adapter=$node2 manager=0x2c90300000101 ;;
	--Direct) switch=0,1 adapter=0,1,3 manager=0 ;;
	--combined) adapter='10 0,3' ;;
	esac
	case $1$2 in
	sminfo--state | sminfo--priority | sminfo--activity) echo 1 2 ;;
	sminfo*) echo $manager ;;
	perfquery--extended_speeds) echo 10 1 ;;
	perfquery* | ibportstate*) echo "$switch 1" ;;
	ibping*) echo "-c 1 -f $adapter" ;;
	ibtracert--ports-file) ;;
	ibtracert--mlid) echo 4 8 ;;
	ibtracert*) echo "$manager $adapter" ;;
	ibroute*) echo $switch ;;
	ibaddr*) echo "$adapter" ;;
	smpquery*) echo "PortInfo $adapter" ;;
	ibccquery*) echo "CI $adapter" ;;
	saquery--[LlG]) echo leaf2 ;;
	saquery--O) echo 8 ;;
	saquery--U) echo $node2 ;;
	saquery--? | saquery--list | saquery--*-to-*) ;;
	saquery--mlid | saquery--*gid | saquery--qkey | saquery--scope | saquery--*join*) echo MCMR ;;
	saquery*) echo PR --slid 1 --dlid 8 ;;
	esac
}

# Without dates, times, traffic, routes that may be any of several, and the order of nodes.
steady() {
	sed -E '/generated on/d; s/[0-9]+\.[0-9]{3}\b/T/g; s/(dlid 0;) [0-9,]+/\1/
		s/(MADs used: |activity count |time |(Data|Pkts):\.*)[0-9]+/\1/
		s/((Data|Pkts) ==)[^]]*/\1/g' | sort
}

# stock_flags TOOL: lines of the long flag, its letter or -, and whether it takes a value.
stock_flags() {
	{ "$1" --help 2>&1 || true; } | sed -nE '
		s/^ +(--[A-Za-z_-]*)(, (-[A-Za-z]))?( <)?.*/\1 \3- \4/
		T
		s/(-[A-Za-z])- /\1 /p; t; p'
}

# try_flag TOOL FLAG LETTER [<]
try_flag() {
	local tool=$1 value=() arguments expected flag
	[ -z "${4-}" ] || value=("$(value_of "$tool" "$2")")
	read -ra arguments < <(arguments_of "$tool" "$2") || true
	flag=$2
	((${#flag} > 3)) || flag=$3
	[[ $help =~ (^|$'\n')([^$'\n']*\ $flag([\ ,][^$'\n']*)?)($'\n'|$) ]] ||
		fail "the help of $tool lacks $flag"
	# The server runs until it is stopped; stock.sh compares it.
	[ "$2" != --Server ] || return 0
	if [[ ${BASH_REMATCH[2]} == *"no effect: "[a-z]* ]]; then
		expected=$(outcome steady "$tool" "${arguments[@]}")
	else
		[[ $flag != --clear-* ]] || on admin "$tool" "$flag" >/dev/null || true
		expected=$(outcome steady "$tool" "$flag" "${value[@]}" "${arguments[@]}")
	fi
	for flag in "$2" "$3"; do
		[[ $flag == -- || $flag == - ]] ||
			same "$tool $flag ${value[*]} ${arguments[*]}" "$expected" \
				"$(outcome steady weft "$tool" "$flag" "${value[@]}" "${arguments[@]}")"
	done
	((++walked))
}

echo "$spine \"Spine One\"" >node-name-map
echo 'timeout=2000' >config
echo 'SymbolErrorCounter=10' >threshold-file
echo '1 8' >ports-file

serve "$mixed" --linux-hosts --training 0
start_opensm -R minhop
eventually on admin ibtracert -m 0xc000 4 8
eventually prints '3 valid mlids' on admin ibroute -M 11
eventually prints '^settled_hosts 6$' weft-sim ctl status
background weft-sim exec --host node2 -- ibping -S
eventually prints ' 1 received' on admin ibping -c 1 -t 100 8
weft-sim ctl describe old elder
on admin ibnetdiscover --cache earlier >/dev/null
weft-sim ctl describe elder 'old qib0'
eventually prints 'old qib0' on admin saquery 6
weft-sim ctl count spine1 4 symbol-errors 5

walked=0
for tool in "${tools[@]}"; do
	help=$(weft "$tool" --help | sed -zE 's/\n {20,}/ /g')
	while read -r long letter value; do
		if [[ $long == --help || $long == --version ]]; then
			exits 0 "$tool" weft "$tool" "$long"
			exits 0 "$tool" weft "$tool" "$letter"
		else
			try_flag "$tool" "$long" "$letter" "$value" </dev/null
		fi
	done < <(stock_flags "$tool")
done
((walked > 250)) || fail "only $walked flags were found in the stock tools' help"

# These are scripts, whose help is one line.
for tool in ibhosts ibswitches ibrouters ibnodes; do
	agree lines $tool -y 1 -C mlx5_0 -P 1 -t 2000
	agree lines $tool --m_key 1 --Ca mlx5_0 --Port 1 --timeout 2000
done

# As guilbaults/infiniband-exporter calls it.
agree nodes_and_traffic ibqueryerrors --verbose --details --suppress-common --data --report-port \
	--switch --ca --node-name-map node-name-map
