#!/bin/bash
# weft reload, weft partitions, SIGHUP, and the commands' use of stored keys and names.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

partitions() {
	with_guids partitions.conf <<<"Default=0x7fff, ipoib: ALL, SELF=full; $1"
}

serve ft2 2 1 3
umask 077
cat >weft.conf <<-EOF
	partition_config_file $scratch/partitions.conf
	node_name_map_name $scratch/names
	m_key 0x5ec2e7a1
	m_key_protection_level 2
	sm_key 0x5ec2e7b2
	sa_key 0x5ec2e7c3
EOF
echo "$(guid_of leaf1) \"rack two\"" >names

partitions 'red=1: @h1=ful1;'
exits 1 'partitions.conf:1:.*did you mean full' on h0 weftd -F weft.conf
exits 1 'cannot read absent.conf' on h0 weftd -P absent.conf
same 'the LID of a host after a start with bad files' 0 "$(lid_of h1)"

partitions 'red=1, defmember=full: @h1, @h2;'
start_weftd h0 -F weft.conf --http-address 0
weftd=$!
exits 0 '2 full: "h1", "h2"' weft partitions
exits 0 '^0x0001 red' weft partitions h2
exits 0 "full +$(guid_of h1) +\"h1\" port 1" weft partitions 0x8001
exits 1 'no partition or port is called "green"' weft partitions green
same 'the members in JSON' 'h1 h2' "$(weft partitions --json red | jq -r '.partitions[].full[].name' | xargs)"

partitions 'red=1, defmember=full: @h1, @h3;'
exits 0 '"h2" port 1 .* loses red 0x0001' weft reload --dry-run
prints '"h3" port 1 .* gains full membership of red' cat output
exits 0 '"h1", "h2"' weft partitions
exits 0 '^Applied' weft reload
exits 0 '0x7fff 0x8001' on h0 smpquery -y 0x5ec2e7a1 pkeys "$(lid_of h3)"

mv names names.away
exits 1 'name map that is in use can no longer be read' weft reload
mv names.away names

partitions 'red=1: @h1'
exits 1 'found the end of the file' weft reload
exits 0 'the last reload failed' weft status

partitions 'red=1, defmember=full: @h1, @h4;'
weft-sim ctl silence h4 on
exits 1 '"h4" \(0x[0-9a-f]+\) port 1' weft reload --wait 1
same 'applied in JSON' false "$(weft reload --wait 0 --json | jq .applied)"
weft-sim ctl silence h4 off
exits 0 '^Applied' weft reload

echo 'm_key_per_port TRUE' >>weft.conf
kill -HUP "$weftd"
eventually grep -q 'reloaded the configuration; changed: .*m_key_per_port' weftd.log
eventually weft status --wait 120
exits 0 '"rack two"' on h0 weft ibswitches
same 'the hosts that a scan finds with the stored keys' 6 "$(on h4 weft ibhosts | wc -l)"
exits 0 'LinkState:\.+Active' on h0 weft ibportstate "$(lid_of h5)" 1
exits 0 'LinkState:\.+Active' on h0 weft ibportstate -D 0,1,4 1
exits 0 'rack two' weft sql 'SELECT name FROM switches'
exits 255 'give its M_Key' on h4 weft --state-dir "$scratch/elsewhere" ibhosts -t 40

curl -sSf "$(status_json | jq -r .http_url)metrics" >metrics
lacks '5ec2e7|158983' cat metrics weftd.log "/proc/$weftd/cmdline" state/fabric.db* ||
	fail 'a key is on show'
no_violations

# Each key that asks for a feature which Weft lacks is named, unless it turns that feature off.
printf '%s\n' 'ar_sl_mask 0xFFFF' 'event_plugin_name armgr' 'shield_mode 3' 'sharp_enabled 2' >nvidia.conf
for lost in 'ar_sl_mask asks for adaptive routing' 'event_plugin_name asks for .*adaptive routing' \
	'shield_mode asks for SHIELD' 'sharp_enabled asks for SHARP'; do
	exits 0 "nvidia.conf:.*$lost" weftd --check-config -F nvidia.conf
done
printf '%s\n' 'ar_sl_mask 0' 'event_plugin_name (null)' 'virt_enabled 2' 'sharp_enabled 0' >nvidia.conf
same 'what is said to be lost' 0 "$(weftd --check-config -F nvidia.conf 2>&1 | grep -c 'asks for' || true)"
