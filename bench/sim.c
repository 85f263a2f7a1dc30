/*
 * How many MADs a second the in-process simulator answers, and in how much memory, on a fabric that
 * uses every unicast LID. A request and its response count as one.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "fabric/generate.h"
#include "tests/sim/probe.h"
#include "util/log.h"
#include "util/loop_virtual.h"
#include "util/rng.h"

#define FULL_SUBNET "ft3 56 --stray 1327"
#define QUERIES	    1000000

static int fail(const char *what)
{
	log_error("%s", what);
	return EXIT_FAILURE;
}

static void report(const char *what, uint64_t count, uint64_t start)
{
	double seconds = (double)(monotonic_ns() - start) / NS_PER_SEC;

	printf("%-32s %9" PRIu64 " in %6.3f s, %8.0f a second\n", what, count, seconds,
	       (double)count / seconds);
}

/* To LIDs in random order, so that the tables are not in the cache. */
static int query(struct probe *probe, const char *what, uint8_t mgmt_class, uint16_t attribute)
{
	uint64_t start = monotonic_ns();
	struct rng rng = { 1 };

	for (int i = 0; i < QUERIES; i++) {
		probe_prepare(probe, 1 + rng_below(&rng, probe->num_stops), mgmt_class,
			      UMAD_METHOD_GET, attribute);
		if (probe_call(probe))
			return -1;
	}
	report(what, QUERIES, start);
	return 0;
}

static int measure(struct sim *sim, struct probe *probe)
{
	uint64_t start = monotonic_ns();
	struct rusage usage;
	struct error err;

	if (probe_bring_up(probe))
		return fail("the fabric did not come up");
	report("bring-up, directed Sets", sim_smps(sim, NULL, UMAD_METHOD_SET, 0), start);
	if (query(probe, "NodeInfo, by LID", UMAD_CLASS_SUBN_LID_ROUTED, UMAD_SM_ATTR_NODE_INFO) ||
	    query(probe, "performance class, by LID", UMAD_CLASS_PERF_MGMT,
		  UMAD_ATTR_CLASS_PORT_INFO))
		return fail("a query failed");
	if (sim_check_violations(sim, &err) || sim_check_active(probe->port, &err) ||
	    sim_check_lids(probe->port, &err))
		return fail(err.text);
	getrusage(RUSAGE_SELF, &usage);
	printf("%zu LIDs in %ld MiB\n", probe->num_stops, usage.ru_maxrss / 1024);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct error err;
	struct fabric *fabric = fabric_generate(argc > 1 ? argv[1] : FULL_SUBNET, &err);
	struct probe *probe;
	struct loop *loop;
	struct sim *sim;
	int status;

	if (!fabric)
		return fail(err.text);
	if (fabric->num_nodes > LID_UNICAST_MAX)
		return fail("the fabric has more nodes than a subnet has LIDs");
	loop = loop_virtual_create();
	sim = sim_create(fabric, loop, 1);
	probe = probe_open(loop, fabric->sm_port);
	status = measure(sim, probe);
	probe_close(probe);
	sim_destroy(sim);
	loop_destroy(loop);
	return status;
}
