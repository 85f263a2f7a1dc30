# weft partitions create, add, remove and delete, beside a partitions file.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/tenants/lib.bash"

file() {
	printf '%s\n' 'Default=0x7fff, ipoib: ALL=limited, SELF=full;' 'storage=0x10: "h7"=full;' "$@" \
		>"$scratch/partitions.conf"
}

serve ft2 2 2 4
file
start_weftd -P "$scratch/partitions.conf"
exits 0 'The tenant "blue" \(0x0020\) is ready' weft partitions create blue 0x20
exits 0 ready weft partitions create blue 32
exits 1 'the tenant "blue" has the P_Key 0x0020 already' weft partitions create red 0x20
exits 1 'partition 0x0020 has the name "blue" already' weft partitions create blue 0x21
exits 1 'storage 0x0010 is defined by the partitions file' weft partitions create red 0x10
exits 1 'storage 0x0010 is defined by the partitions file' weft partitions add storage h1
exits 1 'default partition' weft partitions create red 0xffff
exits 1 'not a P_Key' weft partitions create red 0x8000
exits 1 'is not a number' weft partitions create 17 0x21
exits 1 'there is no tenant red' weft partitions add red h1
exits 1 'no port is called "h9"; for a virtual function .* port GUID' weft partitions add blue h1 h9
exits 2 'needs' weft partitions add blue
exits 2 'takes no --limited' weft partitions remove --limited blue h1
same "the keys after refusals" 0x7fff "$(keys_of h1)"

exits 0 '0x0002c90300001234  pending' weft partitions add blue 'h[1-2]' 0x0002c90300001234
weft partitions add --limited --index0 0x20 "$(guid_of h3)"
same "the members' keys" "0x7fff 0x8020/0x0020 0x7fff" "$(keys_of h2)/$(keys_of h3)"
prints '^0x0020 blue, a tenant, with IPoIB' weft partitions blue
same "the members" '2 1 1' "$(weft partitions --json blue | jq -r '.partitions[0] | [.full, .limited, .absent | length] | join(" ")')"
weft-sim ctl describe h4 twin
weft-sim ctl describe h5 twin
eventually prints 'two adapters are called "twin"' weft partitions add blue twin

file 'more=0x11: "h1"=full;'
weft reload
same "the keys after a reload" "0x7fff 0x8020 0x8011" "$(keys_of h1)"
for clash in 'other=0x20: ALL;' 'blue=0x21: ALL;'; do
	file "$clash"
	exits 1 'the partitions file has the (P_Key|name) of the tenant "blue"' weft reload --force
done
file
weft policy revert 1
same "the keys after a revert" "0x7fff 0x8020" "$(keys_of h1)"

weft partitions remove blue h1 h2 h3 0x0002c90300001234
same "the keys of a former member" 0x7fff "$(keys_of h3)"
weft partitions add blue h6
exits 0 'is deleted' weft partitions delete blue
same "the keys after the deletion" 0x7fff "$(keys_of h6)"
exits 1 'there is no tenant blue' weft partitions delete blue
no_violations
