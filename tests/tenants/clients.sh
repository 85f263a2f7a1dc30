# What each open client of UFM's API sends, and what it relies on. No reply is waited out: the
# tables are checked as soon as it has come.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/tenants/lib.bash"

serve ft2 2 2 4
weft-sim ctl describe h1 'node1 mlx5_0'
echo 'sa_key 0x5ec2e75ec2e75ec2' >>"$scratch/weftd.conf"
start_http
g1=$(guid_of node1) g2=$(guid_of h2) g3=$(guid_of h3) g5=$(guid_of h5) later=020000000000000a

# ib-kubernetes: Basic, /ufmRest, and only 200 counts.
add() {
	call "$1" POST /ufmRest/resources/pkeys \
		"{\"pkey\": \"$2\", \"index0\": true, \"ip_over_ib\": true, \"membership\": \"full\", \"guids\": [$3]}"
}
call 200 GET /ufmRest/app/ufm_version
call 200 GET '/ufmRest/resources/pkeys/?guids_data=true'
replied 'keys == ["0x7fff"] and ."0x7fff".membership == "full"'
for _ in 1 2; do
	add 200 0x00AB "\"$g1\",\"$g2\",\"$later\""
	replied ".pending == [\"$later\"]"
	same "the keys of a member" "0x80ab 0x7fff" "$(keys_of node1)"
done
add 200 0x00CD "\"$g3\""
has_path node1 h2 || fail "two members have no path"
has_path node1 h7 || fail "a member has no path to a host outside the tenants"
! has_path node1 h3 || fail "two tenants have a path"
add 400 0x00CD "\"$g5\",\"$g1\""
replied '.error | test("has partition 0x00ab at index 0")'
same "the keys of a port in a refused request" 0xffff "$(keys_of h5)"
call 200 GET '/ufmRest/resources/pkeys/?guids_data=true'
replied ".\"0xab\" | .partition == \"api_pkey_0xab\" and .ip_over_ib and (.guids | map({(.guid): .pending}) | add) ==
	{\"$g1\": false, \"$g2\": false, \"$later\": true}"
for _ in 1 2; do
	call 200 POST /ufmRest/actions/remove_guids_from_pkey "{\"pkey\": \"0x00AB\", \"guids\": [\"$g1\"]}"
	same "the keys of a former member" 0xffff "$(keys_of node1)"
done

# NVIDIA's infra-controller: the token as it is, /ufmRestV3, and {} for what is not there.
login=(-H "Authorization: Basic $token")
call 200 GET /ufmRestV3/app/smconf
replied '. == {subnet_prefix: "0xfe80000000000000", m_key: "0x0000000000000000",
	sm_key: "0x0000000000000001", sa_key: "hidden", m_key_per_port: false}'
call 200 GET '/ufmRestV3/resources/ports?sys_type=Computer'
replied "length == 8 and (.[] | select(.guid == \"$g2\") | .lid == $(lid_of h2) and .logical_state == \"Active\")"
call 200 GET '/ufmRestV3/resources/pkeys/0x7fff?qos_conf=true&guids_data=true'
replied '.partition == "management"'
call 200 GET '/ufmRestV3/resources/pkeys?qos_conf=true'
replied '."0xcd".qos_conf == {mtu_limit: 2, service_level: 0, rate_limit: 2.5}'
call 200 PUT /ufmRestV3/resources/pkeys/qos_conf '{"pkey":"0xcd","mtu_limit":4,"service_level":3,"rate_limit":100.0}'
# saquery sends with the key at index 0, so it must ask from a member that has the default one there.
call 200 POST /ufmRest/resources/pkeys "{\"pkey\": \"0xcd\", \"guids\": [\"$g5\"]}"
prints 'ff12:401b:80cd::ffff:ffff.*Mtu\.+0x85.*Rate\.+0x90.*SL\.+0x3' \
	bash -c 'weft-sim exec --host h5 -- saquery -g | tr -d "\n"'
call 200 POST /ufmRest/actions/remove_guids_from_pkey "{\"pkey\": \"0xcd\", \"guids\": [\"$g5\"]}"
call 200 PUT /ufmRestV3/resources/pkeys/qos_conf '{"pkey":"0xcd","rate_limit":400}'
call 200 GET '/ufmRestV3/resources/pkeys/0xcd?qos_conf=true'
replied '.qos_conf == {mtu_limit: 4, service_level: 3, rate_limit: 300}'
call 404 PUT /ufmRestV3/resources/pkeys/qos_conf '{"pkey":"0xef","mtu_limit":4}'
call 200 POST /ufmRestV3/actions/remove_guids_from_pkey "{\"pkey\":\"0xcd\",\"guids\":[\"$g3\"]}"
call 200 GET '/ufmRestV3/resources/pkeys/0xcd?guids_data=true'
printf '{}' | cmp - "$scratch/reply"

# nv-config-manager: makes an empty partition, replaces its members, and reads back at once.
login=(-H "Authorization: Bearer $token")
call 200 POST /ufmRest/resources/pkeys/add '{"pkey":"0x0011","ip_over_ib":false,"partition_name":"gold"}'
call 200 GET /ufmRest/resources/pkeys
replied 'sort == ["0x11", "0x7fff", "0xab"]'
replace() {
	call 200 PUT /ufmRest/resources/pkeys/ "{\"pkey\":\"0x0011\",\"guids\":[$1],\"memberships\":[$2],\"ip_over_ib\":false}"
}
replace "\"0x$g1\",\"$g3\"" '"full","limited"'
replace "\"$g3\",\"$g5\"" '"limited","full"'
call 200 GET '/ufmRest/resources/pkeys/0x0011?guids_data=true'
replied "(.ip_over_ib | not) and (.guids | map({(.guid): .membership}) | add) == {\"$g3\": \"limited\", \"$g5\": \"full\"}"
same "the keys after a replacement" "0xffff/0x7fff 0x0011/0x7fff 0x8011" \
	"$(keys_of node1)/$(keys_of h3)/$(keys_of h5)"
call 200 DELETE "/ufmRest/resources/pkeys/0x0011/guids/$g3,$g5"
call 200 GET /ufmRest/resources/pkeys/0x0011
replied '. == {}'
call 200 DELETE /ufmRest/resources/pkeys/0xab
same "the keys after a deletion" 0xffff "$(keys_of h2)"

# Volcano: which leaf each node is on.
login=(--user "volcano:0123456789abcdef-reader")
call 200 GET /ufmRest/resources/ports
replied '[.[] | select(.description | test("Computer"))] | group_by(.peer_node_name) |
	map({(.[0].peer_node_name): map(.system_name) | sort}) | add ==
	{leaf0: ["h0", "h2", "h3", "node1"], leaf1: ["h4", "h5", "h6", "h7"]}'

# OpenStack's networking-mlnx: Neutron's objects, and a job for each change.
login=(-H "Authorization: Basic $token")
job() {
	call 202 "$1" "/ufmRestV3/cloudx/$2" "$3"
	call 200 GET "/ufmRestV3/$(jq -r . "$scratch/reply")"
}
# neutron_port ID NETWORK GUID
neutron_port() {
	echo "{\"id\": \"$1\", \"network_id\": \"$2\", \"mac_address\": \"fa:16:3e:00:00:01\", \"extra_dhcp_opts\": [
		{\"opt_name\": \"client-id\", \"ip_version\": 4,
		\"opt_value\": \"ff:00:00:00:00:00:02:00:00:02:c9:00$(sed -E 's/../:&/g' <<<"$3")\"}]}"
}
call 409 POST /ufmRestV3/cloudx/Port "$(neutron_port p1 n1 "$g2")"
job POST Network '{"id": "n1", "provider:network_type": "vlan", "provider:segmentation_id": 100}'
job POST Network '{"id": "n2", "provider:network_type": "flat", "provider:segmentation_id": null}'
call 501 POST /ufmRestV3/cloudx/Network '{"id": "n3", "provider:network_type": "vxlan", "provider:segmentation_id": 5}'
job POST Port "$(neutron_port p1 n1 "$g2")"
job POST Port "$(neutron_port p1 n1 "$g2")"
job PUT Port/p2 "$(neutron_port p2 n1 "$g2")"
job POST Port '{"id": "dhcp", "network_id": "n1", "extra_dhcp_opts": []}'
job DELETE Port/p1 "$(neutron_port p1 n1 "$g2")"
same "the keys of a port that a second one binds" "0x8064 0x7fff" "$(keys_of h2)"
job PUT Port/p2 "$(neutron_port p2 n2 "$g2")"
same "the keys on another network" "0xfffe 0x7fff" "$(keys_of h2)"
job PUT Port/p2 '{"id": "p2", "network_id": "n2", "extra_dhcp_opts": []}'
same "the keys of a port that is unbound" 0xffff "$(keys_of h2)"
job POST Port "$(neutron_port p3 n1 "$g3")"
job DELETE Network/n1 '{"id": "n1"}'
same "the keys after the network" 0xffff "$(keys_of h3)"
job DELETE Port/never '{"id": "never"}'
call 404 GET /ufmRestV3/app/jobs/99999
call 200 GET /ufmRestV3/resources/pkeys
replied 'sort == ["0x7ffe", "0x7fff"]'

eventually prints 'h2.* has gained full membership of api_pkey_0x64 0x0064, by the token "k8s"' weft events
lacks "$token|5ec2e75" cat "$scratch/weftd.log" || fail "the log has a secret"
no_violations
