# ibnetdiscover's cache and --diff, against the stock tools and with each other's files.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

cd "$scratch"

changes() {
	records '^$|^([<>] )?(Switch|CA|Router):'
}

serve "$mixed" --training 0
weft-sim ctl pull spine1 3
weft-sim ctl pull leaf2 1
weft-sim ctl power gateway off
on admin weftd --once 2>log
weft-sim ctl count leaf2 2 symbol-errors 5
on admin ibnetdiscover --cache stock >/dev/null
on admin weft ibnetdiscover --cache ours >/dev/null

for cache in stock ours; do
	agree topology ibnetdiscover --load-cache $cache -f
	means topology "ibnetdiscover" ibnetdiscover --load-cache $cache
	agree nodes iblinkinfo --load-cache $cache -p
	agree exactly iblinkinfo --load-cache $cache -G 0x2c90300003000
	agree nodes_and_traffic ibqueryerrors --load-cache $cache -r --skip-sl
	means exactly true ibnetdiscover --diff $cache
done
exits 0 '^Switch.*"leaf2"' weft ibnetdiscover --load-cache ours

weft-sim ctl mend spine1 3
weft-sim ctl power gateway on
weft-sim ctl power node2 off
weft-sim ctl describe old 'new qib0'
on admin weft ibportstate -D 0,1,3 1 lid 40 >/dev/null
for cache in stock ours; do
	for flags in "" "--diffcheck sw,port" "--diffcheck ca,nodedesc" "--diffcheck sw,ca,port,lid,nodedesc"; do
		# shellcheck disable=SC2086
		agree changes ibnetdiscover --diff $cache $flags
	done
	for flags in "" "--diffcheck state" --switches-only; do
		# shellcheck disable=SC2086
		agree changes iblinkinfo --diff $cache $flags
	done
	agree lines iblinkinfo -l --diff $cache
	agree nodes iblinkinfo --down --filterdownports $cache
done

# The stock iblinkinfo crashes on these keys if an adapter has a port without a cable.
exits 0 '^> +10 +3.* 40 +1.*"node1 mlx5_0"' on admin weft iblinkinfo --diff ours --diffcheck port,lid
exits 0 '^> CA: new qib0:' on admin weft iblinkinfo --diff ours --diffcheck nodedesc

head -c 300 ours >short
exits 255 'short is damaged or cut short' weft ibnetdiscover --load-cache short
exits 255 'was not written by ibnetdiscover --cache' weft ibnetdiscover --load-cache "$mixed"
both_fail ibnetdiscover --load-cache absent
both_fail ibnetdiscover --diff absent

# A cache is often readable by all, so it holds no key.
on admin weft ibportstate -D 0,1,10,2,2 1 mkey 0x6b65796b65796b65 >/dev/null
on admin ibnetdiscover -y 0x6b65796b65796b65 --cache keyed >/dev/null
grep -q keykeyke keyed || fail "the stock cache lacks the key, so this shows nothing"
on admin weft ibnetdiscover -y 0x6b65796b65796b65 --cache keyed >/dev/null
! grep -q keykeyke keyed || fail "the cache holds an M_Key"
