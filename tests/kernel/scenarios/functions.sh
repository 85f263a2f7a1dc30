# Virtual functions join their tenants, migrate, and reach no other tenant
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

only_with_weft 'OpenSM does not manage virtual ports'

# h2 has a function in each tenant, so the switch port that faces it admits both keys.
serve 'ft2 2 2 2 --functions 2' h0 h1 h2-vf1 h2-vf2 h3-vf1 h3-vf2
control 'a function has no QP0' smpquery -C h2-vf1 -D nodeinfo 0

start_manager h0
eventually are_active h0 h1
eventually fabric_is_right h0
control 'by default a function is not activated' are_active h2-vf1
stop_manager h0

echo 'virt_enabled 2' >"$scratch/weft.conf"
start_manager h0 -F "$scratch/weft.conf"
converges h0
eventually are_active h2-vf1 h2-vf2 h3-vf1 h3-vf2
ok 'with virt_enabled 2 the functions are Active'

weft_on h0 partitions create blue 1
weft_on h0 partitions create red 2
weft_on h0 partitions add blue "$(guid_of h1)" "$(guid_of h2-vf1)" "$(guid_of h3-vf1)"
weft_on h0 partitions add red "$(guid_of h2-vf2)" "$(guid_of h3-vf2)"
add_hosts h1 h2-vf1 h2-vf2 h3-vf1 h3-vf2
for node in h1 h2-vf1 h2-vf2 h3-vf1 h3-vf2; do
	add_child $node 1
	add_child $node 2
done

eventually reach h2-vf1 h1 1
eventually reach h2-vf1 h3-vf1 1
eventually reach h2-vf2 h3-vf2 2
ok "a function joins its tenant's IPoIB group, and reaches a physical port and another function"
control "a function cannot join another tenant's group" has_carrier h2-vf2 p1
control 'it reaches no function of that tenant on its own host' reach h2-vf2 h2-vf1 1
control 'nor one on another host' reach h2-vf1 h3-vf2 2
control 'nor does it reach one through the default partition' reach h2-vf1 h3-vf2

weft-sim ctl start h1 1 200 h2-vf1
eventually reach h2-vf1 h3-vf1 1
ok 'it reaches its tenant again after a migration'

weft_on h0 partitions remove blue "$(guid_of h3-vf1)"
eventually reach h2-vf1 h1 1
control 'a function that was removed reaches no member' reach h3-vf1 h1 1
converges h0
