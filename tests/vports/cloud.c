/* The list of memberships, and the checks against it. */
#include "tests/vports/cloud.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "mad/virtualization.h"
#include "util/alloc.h"

#define MAX_MEMBERS 128
#define FIRST_GUID  0x0002c90399000001
#define STEP	    (50 * NS_PER_MS)

#define BIT(tenant) (UINT64_C(1) << (tenant))

static struct member {
	const struct port *port;
	uint64_t tenants;
} members[MAX_MEMBERS];
static size_t num_members;

static bool watches_closely;
static char *flags;

static struct {
	struct timer timer;
	unsigned smps_left;
	void (*action)(void);
} race;

#define for_each_member(m) for (struct member * (m) = members; (m) < members + num_members; (m)++)

static struct member *member_of(const struct port *port)
{
	for_each_member(member)
		if (member->port == port)
			return member;
	ck_assert_uint_lt(num_members, MAX_MEMBERS);
	members[num_members] = (struct member){ port, 0 };
	return &members[num_members++];
}

static bool is_guest(const struct port *port)
{
	return sim_physical_port(port) != port;
}

uint64_t tenants_of(const struct port *port)
{
	return member_of(port)->tenants;
}

/* A key that no tenant of a test has shows as bit 0. */
uint64_t tenants_held(const struct port *port)
{
	unsigned size = is_end_port(port) ? port->node->partition_cap :
					    port->node->switch_info.enforcement_cap;
	uint64_t held = 0;

	for (unsigned i = 0; i < size; i++) {
		unsigned number = sim_pkey(port, i) & ~PKEY_FULL_MEMBER;

		if (number && number != PKEY_DEFAULT)
			held |= BIT(number < 64 ? number : 0);
	}
	return held;
}

static bool holds(const struct port *port, uint16_t key)
{
	for (unsigned i = 0; i < port->node->partition_cap; i++)
		if (sim_pkey(port, i) == key)
			return true;
	return false;
}

static void check_write(const struct sim_write *write, void *arg)
{
	for_each_member(member) {
		const struct port *port = member->port;

		if (port->info.state < PORT_ARMED || !(is_guest(port) || watches_closely))
			continue;
		if (tenants_held(port) & ~member->tenants ||
		    (watches_closely && is_guest(port) && holds(port, FULL(PKEY_DEFAULT))))
			rig_fail(
				rig,
				"after a Set of 0x%04x with modifier 0x%x, %s is %s with the keys %s",
				write->attribute, write->modifier, port->node->name,
				port_state_name(port->info.state), keys_on(port));
	}
}

static void take_action(void *arg)
{
	void (*action)(void) = race.action;

	race.action = NULL;
	action();
}

static bool count_reply(struct port *from, void *mad, void *arg)
{
	const struct umad_hdr *header = mad;

	if (race.smps_left && header->method == UMAD_METHOD_GET_RESP &&
	    be16toh(header->attr_id) >= ATTR_VIRTUALIZATION_INFO && !--race.smps_left)
		timer_start(&race.timer, 0);
	return true;
}

void after_vport_smps(unsigned nth, void (*action)(void))
{
	race.smps_left = nth;
	race.action = action;
	sim_on_packet(rig->sim, count_reply, NULL);
}

bool action_is_pending(void)
{
	return race.action;
}

void cloud_create(const char *fabric, uint64_t seed)
{
	rig = rig_create(fabric, seed);
	num_members = race.smps_left = 0;
	watches_closely = false;
	timer_init(&race.timer, rig->loop, take_action, NULL);
	for_each_node(node, sim_fabric(rig->sim))
		if (node->type == NODE_CA)
			member_of(&node->ports[1]);
	sim_on_write(rig->sim, check_write, NULL);
	sim_watch_loops(rig->sim, true);
}

void cloud_watch_closely(void)
{
	watches_closely = true;
}

void cloud_start(const char *settings)
{
	flags = xstrdup(site_flags(settings, LIMITED_DEFAULT));
	master = rig_start(rig, "h0", flags);
}

struct daemon *cloud_add_standby(void)
{
	struct daemon *standby = rig_start(rig, "h5", flags);

	rig_run_until(rig, is_warm(standby));
	rig_settle(rig);
	return standby;
}

void cloud_end(void)
{
	timer_stop(&race.timer);
	free(flags);
	flags = NULL;
	end();
}

struct port *guest_create(struct sim_function wanted)
{
	struct line name;
	struct port *guest;

	line_format(&name, "vm%zu", num_members);
	wanted.description = name.text;
	if (!wanted.guid)
		wanted.guid = FIRST_GUID + num_members;
	guest = sim_add_function(rig->sim, &wanted);
	member_of(guest);
	return guest;
}

struct port *guest_on(const char *host, unsigned index)
{
	struct port *guest = guest_create((struct sim_function){ 0 });

	sim_start_function(guest, port_of(host), index);
	return guest;
}

void expect_member(const struct port *port, unsigned tenant)
{
	member_of(port)->tenants |= BIT(tenant);
}

bool try_admit(const struct port *port, unsigned tenant)
{
	expect_member(port, tenant);
	return !carry_out(master, request_for(TENANT_ADD, tenant, port->guid, false));
}

bool try_expel(const struct port *port, unsigned tenant)
{
	if (carry_out(master, request_for(TENANT_REMOVE, tenant, port->guid, false)))
		return false;
	member_of(port)->tenants &= ~BIT(tenant);
	if (is_guest(port) && port->info.state >= PORT_ARMED && tenants_held(port) & BIT(tenant))
		rig_fail(rig, "%s was expelled, and has the keys %s", port->node->name,
			 keys_on(port));
	return true;
}

static int check_switch_port(const struct port *host, struct error *err)
{
	const struct port *facing = host->peer;
	uint64_t all = 0;

	if (is_end_port(facing))
		return 0;
	for_each_member(member)
		if (sim_physical_port(member->port) == host)
			all |= member->tenants;
	if (tenants_held(facing) != all)
		return error_set(
			err, "the switch port of %s has the keys %s, for the tenants 0x%" PRIx64,
			host->node->name, keys_on(facing), all);
	if (!facing->info.enforce_inbound || !facing->info.enforce_outbound)
		return error_set(err, "the switch port of %s does not enforce", host->node->name);
	return 0;
}

static int check_member(const struct member *member, struct error *err)
{
	const struct port *port = member->port;

	if (tenants_held(port) != member->tenants ||
	    (is_guest(port) && (!holds(port, PKEY_DEFAULT) || holds(port, FULL(PKEY_DEFAULT)))))
		return error_set(err, "%s has the keys %s, for the tenants 0x%" PRIx64,
				 port->node->name, keys_on(port), member->tenants);
	if (!is_guest(port))
		return check_switch_port(port, err);
	if (!ports_talk(port, master->port) || !ports_talk(master->port, port))
		return error_set(err, "%s does not reach the master", port->node->name);
	for_each_member(other)
		if (other != member && is_guest(other->port) && sim_physical_port(other->port) &&
		    ports_talk(port, other->port) != !!(member->tenants & other->tenants))
			return error_set(err, "%s %s %s", port->node->name,
					 member->tenants & other->tenants ? "misses" : "reaches",
					 other->port->node->name);
	return 0;
}

static int check_cloud(struct error *err)
{
	struct manager_status status = manager_status(master->sm);

	if (!status.converged)
		return error_set(err, "%s",
				 status.num_problems ? status.problems[0].message : "it is busy");
	if (sim_check_functions(master->port, err) || sim_check(master->port, err))
		return -1;
	for_each_member(member)
		if (sim_physical_port(member->port) && check_member(member, err))
			return -1;
	return 0;
}

void cloud_converge(void)
{
	uint64_t deadline = loop_now(rig->loop) + RIG_PATIENCE;
	struct error why;

	for (rig_run(rig, STEP); check_cloud(&why); rig_run(rig, STEP))
		if (sim_check_violations(rig->sim, &why) || loop_now(rig->loop) > deadline)
			rig_fail(rig, "not converged: %s", why.text);
	rig_converge(rig);
}

bool has_finding(const char *text)
{
	return strstr(ask_text(master, "findings"), text);
}
