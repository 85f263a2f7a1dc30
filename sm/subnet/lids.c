/* LID assignment. */
#include "sm/subnet/lids.h"

#include <string.h>

#include "fabric/rate.h"
#include "fabric/vports.h"
#include "routing/model/lid_order.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/touch_log.h"

/* A virtual port that restarts or migrates within this time keeps its LID. */
#define VPORT_GRACE_MS 60000

struct lid_table {
	struct guid_map by_guid;
	struct touch_log touches;
	struct lid_assignment *owners[LID_UNICAST_MAX + 1];
};

/* How much of a LID range may be in use for it to be taken. */
enum occupancy {
	UNUSED,
	RESERVED, /* for ports that are away */
	TAKEN,
};

static void set_owner(struct lid_table *table, const struct lid_assignment *assignment,
		      struct lid_assignment *owner)
{
	for (unsigned lid = assignment->record.lid; lid <= assignment_last_lid(assignment); lid++)
		table->owners[lid] = owner;
}

static void evict(struct lid_table *table, struct lid_assignment *assignment)
{
	if (!assignment)
		return;
	set_owner(table, assignment, NULL);
	touch_log_add(&table->touches, assignment->record.port_guid);
	guid_map_remove(&table->by_guid, assignment->record.port_guid);
	free(assignment);
}

static struct lid_assignment *grant(struct lid_table *table, uint64_t guid, unsigned lid,
				    unsigned lmc)
{
	struct lid_assignment *assignment = lid_table_find(table, guid);

	if (assignment && assignment->record.lid == lid && assignment->record.lmc == lmc)
		return assignment;
	evict(table, assignment);
	for (unsigned i = 0; i < 1U << lmc; i++)
		evict(table, table->owners[lid + i]);
	assignment = xcalloc(1, sizeof(*assignment));
	assignment->record.port_guid = guid;
	assignment->record.lid = lid;
	assignment->record.lmc = lmc;
	set_owner(table, assignment, assignment);
	guid_map_put(&table->by_guid, guid, assignment);
	return assignment;
}

static bool is_valid(unsigned lid, unsigned lmc, unsigned limit)
{
	return lid && lid % (1U << lmc) == 0 &&
	       lid + (1U << lmc) <= MIN(limit, LID_UNICAST_MAX + 1);
}

struct lid_table *lid_table_create(void)
{
	return xcalloc(1, sizeof(struct lid_table));
}

static void empty(struct lid_table *table)
{
	struct lid_assignment *assignment;

	for (size_t cursor = 0; (assignment = lid_table_next(table, &cursor)); free(assignment))
		set_owner(table, assignment, NULL);
	guid_map_clear(&table->by_guid);
}

void lid_table_load(struct lid_table *table, const struct lid_record *records, size_t count,
		    int64_t now_ms)
{
	empty(table);
	touch_log_add_all(&table->touches);
	for (const struct lid_record *record = records; count--; record++) {
		struct lid_assignment *assignment;

		if (!record->port_guid || !is_valid(record->lid, record->lmc, UINT16_MAX))
			continue;
		assignment = grant(table, record->port_guid, record->lid, record->lmc);
		memcpy(&assignment->record, record, sizeof(*record));
		assignment_release(table, assignment, record->left_ms ? record->left_ms : now_ms);
		assignment->may_be_present = !record->left_ms;
	}
}

void lid_table_destroy(struct lid_table *table)
{
	empty(table);
	touch_log_clear(&table->touches);
	free(table);
}

static enum occupancy occupancy(const struct lid_table *table, unsigned lid, unsigned lmc)
{
	enum occupancy most = UNUSED;

	for (unsigned i = 0; i < 1U << lmc; i++)
		if (table->owners[lid + i])
			most = MAX(most, table->owners[lid + i]->present ? TAKEN : RESERVED);
	return most;
}

static unsigned lmc_of(const struct port *port, const struct lid_rules *rules)
{
	return node_is_switch(port->node) || port_is_virtual(port) ? 0 : rules->lmc;
}

static bool try_lid(struct lid_table *table, const struct port *port, unsigned lid,
		    const struct lid_rules *rules, enum occupancy at_most)
{
	unsigned lmc = lmc_of(port, rules);
	struct lid_assignment *assignment;

	if (!is_valid(lid, lmc, rules->limit) || occupancy(table, lid, lmc) > at_most)
		return false;
	assignment = grant(table, port->guid, lid, lmc);
	assignment->present = true;
	assignment->record.left_ms = 0;
	assignment_describe(table, assignment, port);
	return true;
}

bool port_carries_traffic(const struct port *port)
{
	if (!node_is_switch(port->node))
		return port->info.state == PORT_ACTIVE;
	for_each_external_port(external, port->node)
		if (external->info.state == PORT_ACTIVE)
			return true;
	return false;
}

static unsigned stored_lid(const struct lid_table *table, const struct port *port)
{
	const struct lid_assignment *assignment = lid_table_find(table, port->guid);

	return assignment ? assignment->record.lid : 0;
}

/* The claims on a LID, strongest first. */
enum claim {
	LIVE_BUSY_STORED,
	LIVE_BUSY,
	LIVE_STORED,
	LIVE,
	STORED,
	CLAIMS
};

static unsigned claimed_lid(const struct lid_table *table, const struct port *port,
			    enum claim claim)
{
	unsigned live = port->info.lid, stored = stored_lid(table, port);

	if (claim == STORED)
		return stored;
	if ((claim == LIVE_BUSY_STORED || claim == LIVE_STORED) && live != stored)
		return 0;
	return claim > LIVE_BUSY || port_carries_traffic(port) ? live : 0;
}

/* Returns how many ports, moved to the front, are still without. */
static size_t honour(struct lid_table *table, struct port **ports, size_t count,
		     const struct lid_rules *rules, enum claim claim)
{
	size_t left = 0;

	for (size_t i = 0; i < count; i++)
		if (!try_lid(table, ports[i], claimed_lid(table, ports[i], claim), rules, RESERVED))
			ports[left++] = ports[i];
	return left;
}

static bool is_shunned(const struct port *port, unsigned lid, const struct lid_rules *rules)
{
	unsigned lmc = lmc_of(port, rules);

	for (unsigned i = 0; rules->shunned && is_valid(lid, lmc, rules->limit) && i < 1U << lmc;
	     i++)
		if (guid_map_get(rules->shunned, lid + i))
			return true;
	return false;
}

/* With @is_wary, only LIDs that no unseen port can have. Returns as honour(). */
static size_t allocate(struct lid_table *table, struct port **ports, size_t count,
		       const struct lid_rules *rules, bool is_wary)
{
	unsigned lowest = is_wary ? MAX(rules->floor, 1) : 1;
	unsigned next[2] = { lowest, lowest }; /* for single LIDs and for ranges */
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		unsigned *lid = &next[lmc_of(ports[i], rules) > 0];

		while (*lid < rules->limit && ((is_wary && is_shunned(ports[i], *lid, rules)) ||
					       !try_lid(table, ports[i], *lid, rules, UNUSED)))
			++*lid;
		if (*lid >= rules->limit)
			ports[left++] = ports[i];
	}
	return left;
}

static uint64_t key_of_place(uint64_t switch_guid, unsigned port)
{
	return hash_number(switch_guid, port);
}

/*
 * Virtual ports come and go with new GUIDs, and would use up all LIDs. Taking one that was used on
 * the same cable costs no write to any switch. Serves one on each cable, and returns as honour().
 */
static size_t succeed(struct lid_table *table, struct port **ports, size_t count,
		      const struct lid_rules *rules)
{
	struct guid_map vacant = { 0 };
	struct lid_assignment *old;
	size_t left = 0;

	for (size_t cursor = 0; (old = lid_table_next(table, &cursor));)
		if (old->record.is_virtual && !old->present && !old->may_be_present &&
		    old->record.left_ms < rules->now_ms - VPORT_GRACE_MS)
			guid_map_put(&vacant,
				     key_of_place(old->record.switch_guid, old->record.switch_port),
				     old);
	for (size_t i = 0; i < count; i++) {
		const struct port *peer = port_is_virtual(ports[i]) ? ports[i]->peer : NULL;
		uint64_t key = peer ? key_of_place(peer->node->guid, peer->num) : 0;

		old = guid_map_get(&vacant, key);
		guid_map_remove(&vacant, key);
		if (!old || !try_lid(table, ports[i], old->record.lid, rules, RESERVED))
			ports[left++] = ports[i];
	}
	guid_map_clear(&vacant);
	return left;
}

static bool has_virtual(struct port *const *ports, size_t count)
{
	while (count && !port_is_virtual(ports[count - 1]))
		count--;
	return count;
}

struct absence {
	int64_t since_ms;
	unsigned lid;
};

static int compare_absences(const void *a, const void *b)
{
	const struct absence *x = a, *y = b;

	if (x->since_ms != y->since_ms)
		return x->since_ms < y->since_ms ? -1 : 1;
	return (int)x->lid - (int)y->lid;
}

/* Takes the LIDs of the ports that have been away longest. */
static void reclaim(struct lid_table *table, struct port **ports, size_t count,
		    const struct lid_rules *rules)
{
	struct absence *absences = xcalloc(table->by_guid.count, sizeof(*absences));
	size_t num_absences = 0, next[2] = { 0, 0 };
	struct lid_assignment *assignment;

	for (size_t cursor = 0; (assignment = lid_table_next(table, &cursor));)
		if (!assignment->present)
			absences[num_absences++] = (struct absence){ assignment->record.left_ms,
								     assignment->record.lid };
	qsort(absences, num_absences, sizeof(*absences), compare_absences);
	for (size_t i = 0; i < count; i++) {
		unsigned lmc = lmc_of(ports[i], rules);
		size_t *at = &next[lmc > 0];

		while (*at < num_absences &&
		       !try_lid(table, ports[i], absences[*at].lid >> lmc << lmc, rules, RESERVED))
			++*at;
	}
	free(absences);
}

static int compare_guids(const void *a, const void *b)
{
	const struct port *x = *(struct port *const *)a, *y = *(struct port *const *)b;

	return (x->guid > y->guid) - (x->guid < y->guid);
}

/* If some ports must go without, they are hosts: nothing works without the switches and the SM. */
static void put_essential_first(const struct lid_table *table, struct port **ports, size_t count,
				const struct lid_rules *rules)
{
	size_t needed = 1U << rules->lmc, front = 0; /* the range at LID 0 cannot be used */

	for (size_t i = 0; i < count; i++)
		needed += 1U << lmc_of(ports[i], rules);
	for (unsigned lid = 1; lid < MIN(rules->limit, LID_UNICAST_MAX + 1); lid++)
		needed += table->owners[lid] != NULL;
	for (size_t i = 0; needed > rules->limit && i < count; i++) {
		struct port *port = ports[i];

		if (port != rules->first && !node_is_switch(port->node))
			continue;
		memmove(&ports[front + 1], &ports[front], (i - front) * sizeof(*ports));
		ports[front++] = port;
	}
}

void lid_table_assign(struct lid_table *table, struct port **ports, size_t count,
		      const struct lid_rules *rules)
{
	qsort(ports, count, sizeof(*ports), compare_guids);
	for (unsigned lid = 1; rules->afresh && lid <= LID_UNICAST_MAX; lid++)
		if (table->owners[lid] && !table->owners[lid]->present)
			evict(table, table->owners[lid]);
	for (enum claim claim = 0; claim < CLAIMS && !rules->afresh; claim++)
		count = honour(table, ports, count, rules, claim);
	for (size_t before = 0; count != before && has_virtual(ports, count);) {
		before = count;
		count = succeed(table, ports, count, rules);
	}
	if (!count)
		return;
	route_order_for_lids(ports, count);
	put_essential_first(table, ports, count, rules);
	count = allocate(table, ports, count, rules, true);
	count = allocate(table, ports, count, rules, false);
	if (count)
		reclaim(table, ports, count, rules);
}

void assignment_release(struct lid_table *table, struct lid_assignment *assignment, int64_t now_ms)
{
	assignment->present = false;
	assignment->record.left_ms = now_ms;
	touch_log_add(&table->touches, assignment->record.port_guid);
}

void lid_table_date_absences(struct lid_table *table, int64_t now_ms)
{
	struct lid_assignment *assignment;

	touch_log_add_all(&table->touches);
	for (size_t cursor = 0; (assignment = lid_table_next(table, &cursor));) {
		if (assignment->may_be_present && !assignment->present)
			assignment_release(table, assignment, now_ms);
		assignment->may_be_present = false;
	}
}

void lid_record_describe(struct lid_record *record, const struct port *port)
{
	const struct port *peer =
		port->peer && node_is_switch(port->peer->node) ? port->peer : NULL;

	record->switch_guid = peer ? peer->node->guid : 0;
	record->switch_port = peer ? peer->num : 0;
	record->is_virtual = port_is_virtual(port);
	record->is_aggregation = !record->is_virtual && node_is_aggregation(port->node);
	strncpy(record->name, port->node->name, sizeof(record->name) - 1);
}

void assignment_describe(struct lid_table *table, struct lid_assignment *assignment,
			 const struct port *port)
{
	lid_record_describe(&assignment->record, port);
	assignment->rate_mbps = port_rate_mbps(port);
	touch_log_add(&table->touches, assignment->record.port_guid);
}

uint64_t *lid_table_touched(struct lid_table *table, uint64_t *cursor, size_t *count)
{
	return touch_log_read(&table->touches, cursor, count);
}

struct lid_assignment *lid_table_find(const struct lid_table *table, uint64_t port_guid)
{
	return guid_map_get(&table->by_guid, port_guid);
}

struct lid_assignment *lid_table_owner(const struct lid_table *table, unsigned lid)
{
	return lid <= LID_UNICAST_MAX ? table->owners[lid] : NULL;
}

struct lid_assignment *lid_table_next(const struct lid_table *table, size_t *cursor)
{
	return guid_map_next(&table->by_guid, cursor);
}

static void export(const struct lid_assignment *assignment, struct lid_record *record)
{
	memcpy(record, &assignment->record, sizeof(*record));
	if (assignment->may_be_present)
		record->left_ms = 0;
}

size_t lid_table_export(const struct lid_table *table, struct lid_record **records)
{
	const struct lid_assignment *assignment;
	size_t count = 0;

	*records = xcalloc(table->by_guid.count, sizeof(**records));
	for (size_t cursor = 0; (assignment = lid_table_next(table, &cursor));)
		export(assignment, &(*records)[count++]);
	return count;
}

struct lid_record *lid_table_export_some(const struct lid_table *table, const uint64_t *guids,
					 size_t count)
{
	struct lid_record *records = xcalloc(count, sizeof(*records));

	for (size_t i = 0; i < count; i++) {
		const struct lid_assignment *assignment = lid_table_find(table, guids[i]);

		records[i].port_guid = guids[i];
		if (assignment)
			export(assignment, &records[i]);
	}
	return records;
}
