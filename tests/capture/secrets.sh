# No capture has a key, and an anonymised one has no name or GUID either.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/capture/lib.bash"

m_key=5ec2e7a15ec2e7a1 sm_key=5ec2e7b2b2e7c25e sa_key=5ec2e7c3c3e7c25e alias=0002c90300abcdef

hex_of() {
	printf %s "$1" | od -An -v -tx1 | tr -d ' \n'
}

# has_no_key FILE
has_no_key() {
	lacks "5ec2e7|e7c25e|$(hex_of opensesame)" cat "$1" || fail "$1 has a key"
}

serve ft2 2 2 2 --mixed --linux-hosts
spine=$(guid_of spine0)
weft-sim ctl adaptive leaf1 off
weft-sim ctl describe h1 'payroll mlx5_0'
weft-sim ctl describe h2 'payroll mlx5_1'
weft-sim ctl describe spine0 $'"attic" \\ \e[31m\xff'
weft-sim ctl topology | grep -Eo '[0-9a-f]{12,16}' | sed 's/^0*//' | sort -u >guids
echo "${alias#000}" >>guids
printf '%s\n' "m_key 0x$m_key" 'm_key_protection_level 2' "sm_key 0x$sm_key" "sa_key 0x$sa_key" >keys.conf
cp keys.conf opensm.conf
opensm_on h3
eventually hosts_are_settled
attic=$(lid_of "$spine")
registers h0 ledger opensesame 0x$alias 0x$m_key

echo 'The keys can be read from the fabric, but not from its capture.'
prints "$m_key" on h0 smpquery -K -y 0x$m_key -D portinfo 0
exits 1 'give its M_Key with -y' on h0 weft capture -t 100 locked.capture
[ ! -e locked.capture ] || fail 'a failed capture left a file'
exits 0 'it has names and GUIDs' on h0 weft capture -y 0x$m_key --sa_key 0x$sa_key named.capture
has_no_key named.capture
exits 0 'give that with --sa_key' on h0 weft capture -y 0x$m_key untrusted.capture
has_no_key untrusted.capture

echo 'Each name and GUID is in a plain capture, and none is in an anonymised one.'
exits 0 'none of the fabric.s names' on h0 weft capture -y 0x$m_key --sa_key 0x$sa_key --anonymise anonymous.capture
has_no_key anonymous.capture
cp guids secrets
for name in payroll mlx5_ attic ledger leaf0 spine1; do
	hex_of "$name" >>secrets
	echo >>secrets
done
printf '%s\n' payroll attic leaf0 '"h0' >>secrets
# The end of h0's GUID, in its solicited-node group.
echo "00000001ff$(guid_of h0 | tail -c 7)" >>secrets
while read -r secret; do
	grep -qF -- "$secret" named.capture || fail "$secret is not in the plain capture"
	! grep -qF -- "$secret" anonymous.capture || fail "$secret is in the anonymised capture"
done <secrets

# Each GUID becomes its rank, and each name goes.
shape() {
	{
		on "$1" ibnetdiscover -o 1 -p | sed "s/ ( '.*//"
		on "$1" saquery --smkey 1 GIR
		on "$1" saquery NR | grep -v NodeDescription
		on "$1" smpquery -D guidinfo 0
		on "$1" sminfo | sed 's/activity count [0-9]*//; s/guid 0x\([0-9a-f]*\)/guid 0x0\1/'
	} | sed -E 's/0x0*([0-9a-f]{12,16})/0x\1/g; s/0x0{12,}/0/g' >shape
	grep -Eo '0x[0-9a-f]{12,16}' shape | sort -u | while read -r guid; do
		printf '%020u %s\n' "$guid" "$guid"
	done | sort | awk '{ print "s/" $2 "/#" NR "/g" }' >ranks
	sed -f ranks shape
}

echo 'Both replay, without keys, as the same fabric.'
replay named.capture
prints 'ledger' in_replay on h0 saquery -S
alike on h0 smpquery -y 0x$m_key nodedesc "$attic"
expected=$(in_replay shape h0)
replay anonymous.capture
same 'the shape' "$expected" "$(in_replay shape host1)"
prints 'host2 hca1' in_replay on host1 ibnetdiscover
prints 'NodeDescription\.+host2 hca1' in_replay on host1 saquery NR
in_replay weft-sim ctl check
in_replay start_weftd host1 -p 9
eventually prints '^State: +master, converged' in_replay weft status
in_replay no_violations

echo 'A GUID that firmware shows in a vendor attribute is replaced too.'
planted=$(guid_of "$spine" | cut -c3-)
jq -c --arg guid "$planted" '(.answers[]? | select(.[1] == 65312))[7] = "0000000000" + $guid' named.capture |
	seal >vendor.capture
replay vendor.capture
in_replay on h0 weft capture plain.capture
in_replay on h0 weft capture --anonymise anonymous.capture
prints "\"0000000000${planted%00}" cat plain.capture
prints '"000000000002a0' cat anonymous.capture
lacks "${planted#0}" cat anonymous.capture
finish
replayer=

echo "Nor has it weftd's stored keys."
serve ft2 2 1 2
echo 'm_key_per_port TRUE' >>keys.conf
start_weftd h0 -F keys.conf
key=$(on h0 weft ibportstate -K -D 0 1 2>/dev/null | sed -n 's/^Mkey:\.*0x//p')
[[ $key =~ ^[0-9a-f]{16}$ && $key != 0000000000000000 ]] || fail "h0 has the M_Key \"$key\""
on h1 weft capture --json stored.capture >summary
same summary '7 0 []' "$(jq -rc '"\(.nodes) \(.unanswered) \(.gaps)"' summary)"
has_no_key stored.capture
lacks "$key" cat stored.capture

echo 'A standby does not take the stand-in for a weftd that has a state to copy.'
replay stored.capture
in_replay background weft-sim exec --host h2 -- weftd 2>standby.log
eventually prints '^Takeover:' in_replay weft status
in_replay exits 0 'This weftd is master' weft takeover
in_replay no_violations
