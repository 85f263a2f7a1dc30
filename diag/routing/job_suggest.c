/*
 * Takes the smallest subtree that has enough free hosts, and within it as few leaves as possible. A
 * ring in that order then crosses each cable between levels at most once each way.
 */
#include "diag/routing/job_suggest.h"

#include <string.h>

#include "diag/daemon.h"
#include "diag/operator/common/present.h"
#include "fabric/health/exam.h"
#include "fabric/health/hostlist.h"
#include "fabric/rate.h"
#include "routing/report/tiers.h"
#include "util/json.h"
#include "util/sets.h"
#include "util/state_dir.h"

struct candidate {
	const char *name;
	const struct node *leaf;
	uint64_t rate_mbps; /* of all its ports */
	bool is_taken;
};

struct choice {
	const struct fabric *fabric;
	struct tiers tiers;
	json_t *places; /* by name: the index of a candidate */
	/* In the order of routing, which keeps those of a subtree together. */
	struct candidate *candidates;
	size_t count;
	const char **chosen;
	size_t num_chosen;
};

static bool is_usable(const struct port *port)
{
	return port->info.state == PORT_ACTIVE || port->info.state == PORT_NO_CHANGE;
}

static void find_candidates(struct choice *c, const json_t *allowed, const json_t *taken)
{
	json_t *among = allowed ? hostlist_index(allowed) : NULL, *busy = hostlist_index(taken);
	struct label host;

	c->candidates = xcalloc(c->tiers.num_hosts, sizeof(*c->candidates));
	for (size_t i = 0; i < c->tiers.num_hosts; i++) {
		const struct port *port = c->tiers.hosts[i];

		if (!is_usable(port) || !host_name_of(port->node, &host) ||
		    (among && !hostlist_find(among, host.text)) || hostlist_find(busy, host.text))
			continue;
		if (!json_object_get(c->places, host.text)) {
			json_set_count(c->places, host.text, c->count);
			c->candidates[c->count++] = (struct candidate){
				json_object_iter_key(json_object_iter_at(c->places, host.text)),
				port->peer->node, 0, false
			};
		}
		c->candidates[json_number_of(c->places, host.text)].rate_mbps +=
			port_rate_mbps(port);
	}
	json_decref(among);
	json_decref(busy);
}

static int fastest_first(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x < y) - (x > y);
}

/* The slowest host sets the pace, so one with a narrow link or a lost rail comes last. */
static void drop_slow_hosts(struct choice *c, size_t wanted)
{
	uint64_t *rates = xcalloc(c->count, sizeof(*rates)), least;
	size_t kept = 0;

	for (size_t i = 0; i < c->count; i++)
		rates[i] = c->candidates[i].rate_mbps;
	qsort(rates, c->count, sizeof(*rates), fastest_first);
	least = rates[wanted - 1];
	for (size_t i = 0; i < c->count; i++)
		if (c->candidates[i].rate_mbps >= least)
			c->candidates[kept++] = c->candidates[i];
	c->count = kept;
	free(rates);
}

/* By node index: the sets of switches that reach each other at or below @level. */
static uint32_t *find_subtrees(const struct choice *c, int level)
{
	uint32_t *sets = sets_create(c->fabric->num_nodes);

	for_each_cable(port, c->fabric)
		if (port_is_isl(port) && level > 0 &&
		    (!c->tiers.is_tree || MAX(tier_of(&c->tiers, port->node),
					      tier_of(&c->tiers, port->peer->node)) <= level))
			sets_join(sets, port->node->index, port->peer->node->index);
	return sets;
}

/* The subtree with the fewest that are enough, which spares larger ones; or else the fullest. */
static uint32_t best_subtree(const struct choice *c, uint32_t *sets, struct candidate **pool,
			     size_t size, size_t wanted)
{
	size_t *counts = xcalloc(c->fabric->num_nodes, sizeof(*counts));
	uint32_t best = sets_find(sets, pool[0]->leaf->index);

	for (size_t i = 0; i < size; i++)
		counts[sets_find(sets, pool[i]->leaf->index)] += !pool[i]->is_taken;
	for (size_t i = 0; i < size; i++) {
		uint32_t set = sets_find(sets, pool[i]->leaf->index);

		if (counts[best] < wanted ? counts[set] > counts[best] :
					    counts[set] >= wanted && counts[set] < counts[best])
			best = set;
	}
	free(counts);
	return best;
}

/* Takes @wanted of the @size in @pool, which are in one subtree above @level. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree has levels */
static void take(struct choice *c, struct candidate **pool, size_t size, size_t wanted, int level)
{
	struct candidate **part;
	uint32_t *sets;

	if (level < 0) {
		for (size_t i = 0; i < wanted; i++) {
			pool[i]->is_taken = true;
			c->chosen[c->num_chosen++] = pool[i]->name;
		}
		return;
	}
	sets = find_subtrees(c, level);
	part = xcalloc(size, sizeof(*part));
	while (wanted) {
		uint32_t best = best_subtree(c, sets, pool, size, wanted);
		size_t count = 0;

		for (size_t i = 0; i < size; i++)
			if (!pool[i]->is_taken && sets_find(sets, pool[i]->leaf->index) == best)
				part[count++] = pool[i];
		take(c, part, count, MIN(count, wanted), level - 1);
		wanted -= MIN(count, wanted);
	}
	free(part);
	free(sets);
}

static int choose(struct choice *c, size_t wanted, struct error *err)
{
	struct candidate **pool;

	if (c->count < wanted)
		return error_set(err, "only %zu host%s free, not %zu", c->count,
				 c->count == 1 ? " is" : "s are", wanted);
	drop_slow_hosts(c, wanted);
	pool = xcalloc(c->count, sizeof(*pool));
	for (size_t i = 0; i < c->count; i++)
		pool[i] = &c->candidates[i];
	c->chosen = xcalloc(wanted, sizeof(*c->chosen));
	take(c, pool, c->count, wanted, c->tiers.is_tree ? (int)c->tiers.num_levels - 1 : 1);
	free(pool);
	return 0;
}

/* Adds the hosts of the jobs that weftd knows. */
static int find_busy(const struct invocation *call, json_t *busy, struct error *err)
{
	json_t *reply = daemon_ask(call, STATE_STATUS_SOCKET, "job_list", err), *job;
	size_t i;

	if (!reply)
		return -1;
	json_array_foreach(json_object_get(reply, "jobs"), i, job)
		json_object_update_new(busy, hostlist_read(json_text_of(job, "hosts"), err));
	json_decref(reply);
	return 0;
}

static void print(const struct invocation *call, const struct choice *c)
{
	char *list = hostlist_in_order(c->chosen, c->num_chosen);
	json_t *names = json_array();

	for (size_t i = 0; i < c->num_chosen; i++)
		json_array_append_new(names, json_string(c->chosen[i]));
	if (call->json)
		command_print_json(json_pack("{s:s, s:O}", "hosts", list, "names", names));
	else
		puts(list);
	json_decref(names);
	free(list);
}

int job_suggest(const struct invocation *call, size_t count, const char *among, const char *from)
{
	struct present present = { .source.from = from };
	struct choice c = { 0 };
	json_t *busy, *allowed;
	struct error err;
	bool failed;

	allowed = among ? hostlist_read(among, &err) : NULL;
	if (among && !allowed)
		command_usage_error(call, "--among cannot take \"%.40s\": %s", among, err.text);
	busy = json_object();
	failed = (!from && find_busy(call, busy, &err)) || present_load(call, &present, &err);
	if (!failed) {
		c = (struct choice){ .fabric = present.fabric, .places = json_object() };
		tiers_find(&c.tiers, c.fabric);
		find_candidates(&c, allowed, busy);
		failed = choose(&c, count, &err);
		if (failed && json_object_size(allowed) > c.count)
			error_format(&err,
				     "%s; the others in --among are in a job, down or unknown",
				     err.text);
	}
	if (!failed)
		print(call, &c);
	free(c.chosen);
	free(c.candidates);
	json_decref(c.places);
	tiers_clear(&c.tiers);
	json_decref(busy);
	json_decref(allowed);
	present_close(&present);
	return failed ? command_fail(&err) : EXIT_SUCCESS;
}
