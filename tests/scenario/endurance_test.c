/* A week of churn on virtual time leaves the daemon no larger than its second day did. */
#include "tests/scenario/rig.h"

#include <glob.h>
#include <malloc.h>

#include "util/rng.h"

#define CHANGES_A_DAY 96
#define DAY	      (86400 * NS_PER_SEC)
#define SLACK_BYTES   (64 << 10)
#define SQLITE_BYTES  (8 << 20)

struct footprint {
	size_t heap, descriptors;
};

/* SQLite's page cache fills slowly up to its own limit, so it is judged apart. */
static struct footprint measure(struct rig *rig)
{
	struct footprint now;
	struct mallinfo2 heap;
	glob_t open;

	rig_forget_log(rig);
	ck_assert(!glob("/proc/self/fd/*", 0, NULL, &open));
	now.descriptors = open.gl_pathc;
	globfree(&open);
	for (size_t i = 0; i < rig->num_daemons; i++)
		rig_run_until(rig, store_is_current(rig->daemons[i].store));
	ck_assert_int_lt(sqlite3_memory_used(), SQLITE_BYTES);
	heap = mallinfo2();
	now.heap = heap.uordblks + heap.hblkhd - sqlite3_memory_used();
	return now;
}

static void churn(struct rig *rig, struct rng *rng)
{
	static const char *const names[] = { "h2", "h3", "h4", "leaf1", "spine0", "spine1" };
	struct node *node = rig_node(rig, names[rng_below(rng, ARRAY_SIZE(names))]);
	struct port *port = &node->ports[1 + rng_below(rng, node->num_ports)];

	if (rng_below(rng, 2))
		sim_reboot(node, NS_PER_SEC << rng_below(rng, 6));
	else
		sim_pull(port);
	sim_counter_add(port, SIM_SYMBOL_ERRORS, 1000);
	sim_raise_trap(port, 144);
	rig_run(rig, 60 * NS_PER_SEC);
	sim_mend(port);
	rig_run(rig, DAY / CHANGES_A_DAY - 60 * NS_PER_SEC);
}

TEST(a_week_of_churn_leaves_nothing_behind)
{
	struct rig *rig = rig_create("ft2 3 2 2", 1);
	struct footprint second = { 0 }, last;
	struct rng rng = { 1 };

	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node))
			sim_start_host(&node->ports[1], false);
	rig_start(rig, "h0", "-p 1");
	rig_start(rig, "h5", "");
	rig_converge(rig);
	for (unsigned day = 1; day <= 7; day++) {
		for (unsigned i = 0; i < CHANGES_A_DAY; i++)
			churn(rig, &rng);
		rig_converge(rig);
		last = measure(rig);
		printf("day %u: %zu bytes, %zu descriptors\n", day, last.heap, last.descriptors);
		if (day == 2)
			second = last;
	}
	ck_assert_uint_le(last.heap, second.heap + SLACK_BYTES);
	ck_assert_uint_eq(last.descriptors, second.descriptors);
	rig_destroy(rig);
}
