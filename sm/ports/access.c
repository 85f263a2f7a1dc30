/*
 * Decides when ports may be given their keys, so that access is never widened by accident:
 *
 *   survey   If the policy has no partitions, live tables are read first. If they show some,
 *            they are kept.
 *   revoke   Ports that carry traffic lose what they should not have. Nothing is granted.
 *   grant    The gate is open, except to partitions that a silent port should have left.
 */
#include "sm/ports/private.h"

#include "sm/config/tenants.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/work.h"

#define GATE_POLL    NS_PER_MS
#define BLOCKED_POLL NS_PER_SEC

#define MOST_STEPPED_AT_ONCE 500

/* A port that is neither silent nor getting anywhere is waited for this long. */
#define GATE_PATIENCE (5 * NS_PER_SEC)

bool access_is_blocked(const struct access *access, uint16_t key)
{
	return access->blocked[(key & PKEY_NUMBER_MASK) / 8] >> key % 8 & 1;
}

/* Hosts are told of their new master at once, so its SA must be within their reach. */
bool access_may_grant(const struct port *port, uint16_t key)
{
	const struct access *access = access_of(port);

	return (key == PKEY_DEFAULT_FULL && port_serves_manager(port)) ||
	       (!access->gate_closed && !access_is_blocked(access, key));
}

bool access_grants_all(const struct access *access)
{
	return !access->gate_closed && !access->any_blocked;
}

/* The next key from *@index on that the port holds and should not; 0 if there is none. */
static uint16_t next_excess(const struct port *port, unsigned *index)
{
	unsigned size = access_rules_port(port) ? pkey_table_size(port) : 0;
	uint64_t epoch = access_of(port)->epoch;
	const struct key_list *wanted =
		size && pkey_table_of(port)->clean_epoch != epoch ? access_wanted(port) : NULL;
	bool is_first = !*index;

	while (wanted && *index < size) {
		uint16_t key = pkey_table_of(port)->held[(*index)++];

		if (key && !key_list_covers(wanted, key))
			return key;
	}
	if (wanted && is_first)
		pkey_table_of(port)->clean_epoch = epoch;
	return 0;
}

static bool holds_gate(const struct port *port)
{
	if (!port_is_in_reach(port))
		return false;
	if (access_of(port)->mode == ACCESS_SURVEY)
		return is_end_port(port) && !port_is_virtual(port) && port_is_configured(port) &&
		       !pkey_table_is_read(port);
	return port_is_live(port) &&
	       (!pkey_table_is_read(port) || next_excess(port, &(unsigned){ 0 }));
}

static bool is_true_of_any(const struct port *port, bool (*test)(const struct port *port))
{
	for_each_vport(vport, port)
		if (port_assignment(vport) && test(vport))
			return true;
	return test(port);
}

/* True also if that takes too long to tell. What has been found out is kept for the next time. */
static bool is_gate_held(struct access *access)
{
	const struct fabric *fabric = subnet_fabric(access->ports->subnet);
	uint64_t began = work_steps;

	for (size_t left = fabric->num_nodes; left; left--, access->cursor++) {
		if (work_slice_is_over(began)) {
			access->last_progress = loop_now(access->ports->core->loop);
			return true;
		}
		for_each_port(port, fabric->nodes[access->cursor % fabric->num_nodes])
			if (is_true_of_any(port, holds_gate))
				return true;
	}
	return false;
}

static void block_excess(const struct port *port, uint8_t *blocked)
{
	unsigned index = 0;

	if (!is_end_port(port) || !port_assignment(port) || !port_is_live(port))
		return;
	for (uint16_t key; (key = next_excess(port, &index));) {
		if (pkey_table_guards(port) && !pkey_table_holds(port->peer, key))
			continue;
		blocked[(key & PKEY_NUMBER_MASK) / 8] |= 1 << key % 8;
		timer_start(&access_of(port)->watch, BLOCKED_POLL);
	}
}

/* Returns whether the set has changed. */
static bool find_blocked(struct access *access)
{
	uint8_t blocked[sizeof(access->blocked)] = { 0 };
	bool changed;

	for_each_node(node, subnet_fabric(access->ports->subnet)) {
		for_each_port(port, node) {
			block_excess(port, blocked);
			for_each_vport(vport, port)
				block_excess(vport, blocked);
		}
	}
	changed = memcmp(blocked, access->blocked, sizeof(blocked)) != 0;
	memcpy(access->blocked, blocked, sizeof(blocked));
	access->any_blocked = timer_pending(&access->watch);
	return changed;
}

/* Of the nodes that have been touched since @cursor. */
static bool any_end_port(const struct access *access, uint64_t *cursor,
			 bool (*test)(const struct port *port))
{
	struct node_set nodes = subnet_touched(access->ports->subnet, cursor);
	bool any = false;

	for_each_node(node, &nodes)
		for_each_port(port, node)
			any = any || (is_end_port(port) && port_assignment(port) &&
				      is_true_of_any(port, test));
	node_set_clear(&nodes);
	return any;
}

static void close_gate(struct access *access, bool for_all)
{
	access->gate_closed = true;
	access->steps_all |= for_all;
	access->last_progress = loop_now(access->ports->core->loop);
	timer_start_within(&access->watch, 0);
}

static void enter(struct access *access, enum access_mode mode)
{
	access->mode = mode;
	access->epoch++;
	subnet_touch_all(access->ports->subnet);
	access->changes++;
	close_gate(access, true);
	if (mode == ACCESS_FILE || mode == ACCESS_OPEN)
		access_forget_found(access);
}

static void keep_partitions(struct access *access)
{
	enter(access, ACCESS_KEPT);
	journal(access->ports->core, LOG_WARNING, "partitions_kept", NULL, NULL, "%s",
		pkeys_warning(access->ports));
}

static bool is_waiting(struct access *access)
{
	return loop_now(access->ports->core->loop) - access->last_progress < GATE_PATIENCE &&
	       is_gate_held(access);
}

static void note_known(struct access *access)
{
	access->surveyed = true;
	access->presumes_open = false;
	core_post(access->ports->core, CHANGE_PKEYS_KNOWN);
}

/* Returns whether ports can now do something that they could not. */
static bool advance(struct access *access)
{
	bool decides = access->mode == ACCESS_SURVEY && !is_waiting(access);
	enum access_mode mode;

	if (decides && any_end_port(access, &(uint64_t){ 0 }, port_shows_partitions))
		keep_partitions(access);
	else if (decides)
		enter(access, ACCESS_OPEN);
	mode = access->mode;
	timer_stop(&access->watch);
	if (!access->gate_closed)
		return find_blocked(access);
	if (mode == ACCESS_SURVEY || is_waiting(access)) {
		timer_start(&access->watch, GATE_POLL);
		if (mode == ACCESS_FILE || mode == ACCESS_OPEN)
			note_known(access);
		return decides;
	}
	access->gate_closed = false;
	access->changes++;
	find_blocked(access);
	note_known(access);
	return true;
}

void access_note_denial(const struct port *port)
{
	const struct port *end = is_end_port(port) ? port : port->peer;

	if (end && end->guid)
		guid_map_put(&access_of(port)->denied, end->guid,
			     (void *)(uintptr_t)end->guid); /* NOLINT(performance-no-int-to-ptr) */
}

static void step_denied(const struct access *access, const struct guid_map *denied)
{
	void *guid;

	for (size_t cursor = 0; (guid = guid_map_next(denied, &cursor));) {
		struct port *port =
			fabric_find_end(subnet_fabric(access->ports->subnet), (uintptr_t)guid);

		if (port)
			ports_step(port);
		if (port && port->peer)
			ports_step(port->peer);
	}
}

/* Those that were denied a key, or all ports if that is asked for or costs less. */
static void step_ports(struct access *access, bool all)
{
	struct guid_map denied = access->denied;

	access->denied = (struct guid_map){ 0 };
	if (all || denied.count > MOST_STEPPED_AT_ONCE)
		ports_step_all(access->ports);
	else
		step_denied(access, &denied);
	guid_map_clear(&denied);
}

static void watch(void *arg)
{
	struct access *access = arg;

	if (!advance(access))
		return;
	step_ports(access, access->steps_all);
	access->steps_all &= access->gate_closed;
	core_post(access->ports->core, CHANGE_STATUS);
}

static void begin(struct access *access)
{
	const struct partitions *partitions = access_partitions(access);

	if (partitions->is_found && access->mode != ACCESS_KEPT)
		keep_partitions(access);
	else
		enter(access, partitions->is_found ? ACCESS_KEPT :
			      partitions->text	   ? ACCESS_FILE :
						     ACCESS_SURVEY);
}

static bool is_live_and_unread(const struct port *port)
{
	return port_is_live(port) && port_is_in_reach(port) && !pkey_table_is_read(port);
}

void access_note_new_nodes(struct access *access)
{
	if (!access->begun)
		begin(access);
	else if (any_end_port(access, &access->unread_cursor, is_live_and_unread))
		close_gate(access, true);
	access->begun = true;
	if (access->gate_closed)
		watch(access);
}

static void forget_listed(const struct listed_member *member, void *access)
{
	access_forget_port(access, member->guid);
}

void access_note_reload(struct access *access)
{
	const struct subnet_settings *policy = access->ports->core->policy;
	uint64_t digest = hash_number(policy->digests[ITEM_PARTITIONS] + !policy->tenants,
				      policy->digests[ITEM_NAMES]);
	bool has_changed = digest != access->digest;

	access->digest = digest;
	if (!access->begun || !has_changed)
		return;
	if (access->mode == ACCESS_KEPT)
		partitions_visit_guids(policy->partitions, forget_listed, access);
	if (policy->partitions->text || access->mode == ACCESS_FILE)
		begin(access);
	if (access->gate_closed)
		advance(access);
}

void access_note_table(const struct port *port)
{
	struct access *access = access_of(port);

	access->last_progress = loop_now(access->ports->core->loop);
	access->changes++;
	/* What a virtual port is found with may be what it keeps. */
	if (access->mode == ACCESS_KEPT && port_is_virtual(port))
		access_note_vports(physical_of(port));
	if (access->presumes_open && is_end_port(port) && port_shows_partitions(port))
		access->presumes_open = false;
	if (access->mode == ACCESS_OPEN && is_end_port(port) && port_shows_partitions(port)) {
		keep_partitions(access);
		ports_step_all(access->ports);
	}
}

static void note_member(uint64_t guid, void *arg)
{
	struct access *access = arg;
	struct port *port = fabric_find_end(subnet_fabric(access->ports->subnet), guid);

	if (!port || !port_assignment(port))
		return;
	access_forget_wanted(port);
	subnet_touch_port(access->ports->subnet, port);
	access_note_denial(port);
}

/* The other ports keep what has been worked out for them, so this costs what has changed. */
void access_note_tenants(struct access *access, const struct subnet_settings *old)
{
	if (!access->begun || access->mode != ACCESS_FILE)
		return;
	tenants_visit_changed(old->tenants, access->ports->core->policy->tenants, note_member,
			      access);
	if (!access->denied.count)
		return;
	close_gate(access, access->denied.count > MOST_STEPPED_AT_ONCE);
	step_ports(access, false);
	watch(access);
}

void access_note_name(struct node *node)
{
	for_each_port(port, node) {
		struct pkey_table *table = managed_port(port)->pkeys;

		if (!table || !is_end_port(port) || access_of(port)->mode != ACCESS_FILE ||
		    table->name_hash == hash_text(0, node->name))
			continue;
		access_forget_wanted(port);
		ports_step_node(node);
		core_post(access_of(port)->ports->core, CHANGE_STATUS);
	}
}

void access_forget(struct access *access)
{
	timer_stop(&access->watch);
	timer_stop(&access->stepping);
	access_forget_found(access);
	guid_map_clear(&access->denied);
	access->any_blocked = false;
	memset(access->blocked, 0, sizeof(access->blocked));
	access->mode = ACCESS_SURVEY;
	access->presumes_open &= !access->begun;
	access->begun = access->surveyed = access->gate_closed = false;
}

struct access *access_create(struct ports *ports)
{
	struct access *access = xcalloc(1, sizeof(*access));

	access->ports = ports;
	access->epoch = 1;
	timer_init(&access->watch, ports->core->loop, watch, access);
	timer_init(&access->stepping, ports->core->loop, ports_step_more, ports);
	return access;
}

void access_destroy(struct access *access)
{
	access_forget(access);
	free(access);
}
