/* Goes round the blocks of LIDs, reading what each one's plan has missed, until all are written. */
#include "sm/unicast/first_aid.h"

#include <string.h>

#include "routing/repair/bypass.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/text.h"

/* Blocks that one turn of the loop may look at, after which it takes no further block of LIDs. */
#define LOOKS_PER_TURN 100000

/*
 * It reads in steps that each wait for the last, which is slow. So it gives up once it has asked
 * for half of all blocks, or has waited as long for lost SMPs, but never for fewer than these.
 */
#define LEAST_BUDGET 256
#define NS_PER_BLOCK (10 * NS_PER_US)

struct moved_entry {
	uint64_t guid;
	uint16_t lid;
	uint8_t from, to;
};

struct first_aid {
	struct routes *routes;
	struct moved_entry *moved;
	size_t num_moved, capacity;

	struct bypass *bypass; /* NULL unless it is under way */
	bool *is_done;	       /* by block */
	bool *is_asked;	       /* by switch, then by block */
	struct table **tables; /* by switch, as far as this turn of the loop has looked them up */
	unsigned block, num_blocks, blocks_left;
	size_t looks, writes;
	uint64_t spent, budget; /* in blocks */
	uint64_t retries;	/* of all SMPs, when the last step began */
	bool has_failed;	/* a block cannot be had */
};

struct first_aid *first_aid_create(struct routes *routes)
{
	struct first_aid *aid = xcalloc(1, sizeof(*aid));

	aid->routes = routes;
	return aid;
}

void first_aid_destroy(struct first_aid *aid)
{
	first_aid_stop(aid);
	free(aid->moved);
	free(aid);
}

bool first_aid_begin(struct first_aid *aid)
{
	struct routes *routes = aid->routes;
	const struct route_graph *graph = routes->graph;

	if (routes->published || core_route_policy(routes->core)->engine != ENGINE_AUTO)
		return false;
	aid->bypass = bypass_create(graph, &routes->history);
	if (!aid->bypass)
		return false;
	aid->num_blocks = aid->blocks_left = graph->top_lid / LFT_BLOCK_SIZE + 1;
	aid->is_done = xcalloc(aid->num_blocks, sizeof(*aid->is_done));
	aid->is_asked = xcalloc(graph->num_switches, aid->num_blocks * sizeof(*aid->is_asked));
	aid->tables = xcalloc(graph->num_switches, sizeof(*aid->tables));
	aid->block = aid->writes = 0;
	aid->has_failed = false;
	aid->spent = 0;
	aid->budget = MAX((uint64_t)graph->num_switches * aid->num_blocks / 2, LEAST_BUDGET);
	aid->retries = smp_client_counters(routes->core->smps)->retries;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (routes_table_at(routes, sw))
			table_survey(routes_table_at(routes, sw), aid->num_blocks);
	return true;
}

void first_aid_stop(struct first_aid *aid)
{
	if (!aid->bypass)
		return;
	if (aid->writes)
		journal(aid->routes->core, LOG_INFO, "rerouted", NULL, NULL,
			"moved some routes off lost cables before reading all tables, in %zu table block%s; the whole repair follows",
			aid->writes, plural(aid->writes));
	bypass_free(aid->bypass);
	aid->bypass = NULL;
	free(aid->is_done);
	free(aid->is_asked);
	free(aid->tables);
}

static const uint8_t *look_at(uint32_t sw, unsigned block, void *arg)
{
	struct first_aid *aid = arg;
	bool *is_asked = &aid->is_asked[(size_t)sw * aid->num_blocks + block];
	struct table *table = aid->tables[sw] ? aid->tables[sw] : routes_table_at(aid->routes, sw);
	const uint8_t *ports = table ? table_block(table, block) : NULL;

	aid->looks++;
	aid->tables[sw] = table;
	if (!ports && !*is_asked && table) {
		table_fetch(table, block);
		aid->spent++;
	}
	*is_asked = true;
	aid->has_failed |= !table || !table_is_legible(table);
	return ports;
}

static void note_moved(struct first_aid *aid, const struct bypass_entry *entry)
{
	aid->moved = xgrow(aid->moved, &aid->capacity, aid->num_moved + 1, sizeof(*aid->moved));
	aid->moved[aid->num_moved++] = (struct moved_entry){
		.guid = aid->routes->graph->switches[entry->sw].guid,
		.lid = entry->lid,
		.from = table_block(aid->tables[entry->sw],
				    aid->block)[entry->lid % LFT_BLOCK_SIZE],
		.to = entry->port,
	};
}

static void write_entries(struct first_aid *aid, const struct bypass_entry *entries, size_t count)
{
	for (size_t i = 0; i < count; aid->writes++) {
		struct route_step step = { .sw = entries[i].sw, .block = aid->block };
		uint8_t ports[LFT_BLOCK_SIZE] = { 0 };

		for (; i < count && entries[i].sw == step.sw; i++) {
			note_moved(aid, &entries[i]);
			step.take |= UINT64_C(1) << entries[i].lid % LFT_BLOCK_SIZE;
			ports[entries[i].lid % LFT_BLOCK_SIZE] = entries[i].port;
		}
		table_apply(aid->tables[step.sw], &step, ports);
	}
}

static void attempt_block(struct first_aid *aid)
{
	const struct bypass_entry *entries;
	size_t count;

	if (!bypass_plan(aid->bypass, aid->block, look_at, aid, &entries, &count))
		return;
	write_entries(aid, entries, count);
	aid->is_done[aid->block] = true;
	aid->blocks_left--;
}

static bool is_spent(struct first_aid *aid)
{
	const struct core *core = aid->routes->core;
	uint64_t retries = smp_client_counters(core->smps)->retries;

	if (retries != aid->retries)
		aid->spent += core->config->transaction_timeout * NS_PER_MS / NS_PER_BLOCK;
	aid->retries = retries;
	return aid->spent > aid->budget;
}

bool first_aid_proceed(struct first_aid *aid)
{
	if (!aid->blocks_left || aid->has_failed || is_spent(aid)) {
		first_aid_stop(aid);
		return false;
	}
	aid->looks = 0;
	memset(aid->tables, 0, aid->routes->graph->num_switches * sizeof(*aid->tables));
	for (unsigned i = 0; i < aid->num_blocks && aid->looks < LOOKS_PER_TURN; i++) {
		if (!aid->is_done[aid->block])
			attempt_block(aid);
		aid->block = (aid->block + 1) % aid->num_blocks;
	}
	return true;
}

bool first_aid_has_written(const struct first_aid *aid)
{
	return aid->num_moved;
}

/* Backwards, since a later round may have moved an entry again. */
void first_aid_take_back(const struct first_aid *aid, struct route_tables *tables)
{
	for (size_t i = aid->num_moved; i--;) {
		const struct moved_entry *moved = &aid->moved[i];
		int sw = route_graph_find_switch(aid->routes->graph, moved->guid);

		if (sw != ROUTE_NONE && !aid->routes->graph->switches[sw].unwritable &&
		    moved->lid < route_lft_size(tables) &&
		    route_lft(tables, sw)[moved->lid] == moved->to)
			route_lft(tables, sw)[moved->lid] = moved->from;
	}
}

void first_aid_forget(struct first_aid *aid)
{
	free(aid->moved);
	aid->moved = NULL;
	aid->num_moved = aid->capacity = 0;
}
