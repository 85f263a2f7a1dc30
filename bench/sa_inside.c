/*
 * The SA's own speed, on 11,664 hosts in one process. It is a Check program only to use the rig.
 * CPU time includes the simulator's wherever packets cross it.
 */
#include <inttypes.h>
#include <time.h>

#include "tests/sa/fixture.h"
#include "util/alloc.h"
#include "util/loop_virtual.h"
#include "util/rng.h"

#define FABRIC "ft3 36"
#define PATHS  2000000
#define BATCH  64

static struct port **hosts;
static size_t num_hosts;
static uint64_t good_replies;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_SEC;
}

/* Without the judge, which would take longer than all the rest. */
static void await_convergence(void)
{
	do
		rig_run(rig, 10 * NS_PER_MS);
	while (!manager_status(master->sm).converged);
}

static int count_reply(struct transport *transport, const struct mad_packet *packet)
{
	good_replies += !((const struct umad_hdr *)packet->data)->status;
	return 0;
}

/* IPoIB's request, between random hosts, from where the daemon receives to where it sends. */
static void measure_paths(const char *what)
{
	struct transport *transport = master->transport;
	const struct transport_ops *real = transport->ops;
	struct transport_ops counting = *real;
	uint8_t wire[PATH_RECORD_SIZE];
	struct umad_sa_packet mad;
	struct mad_packet packet = { .data = &mad, .length = MAD_SIZE, .address.qpn = GMP_QP };
	struct gid *gids = xcalloc(num_hosts, sizeof(*gids));
	uint16_t *lids = xcalloc(num_hosts, sizeof(*lids));
	struct rng rng = { 1 };
	double start;

	for (size_t i = 0; i < num_hosts; i++) {
		gids[i] = (struct gid){ GID_LOCAL_PREFIX, hosts[i]->guid };
		lids[i] = hosts[i]->info.lid;
	}
	path_record_encode(&(struct path_record){ .pkey = 0xffff, .num_paths = 1 }, wire);
	asker_compose(
		on("h1"),
		&(struct question){ SA_GET, UMAD_SA_ATTR_PATH_REC, 0x340c, wire, sizeof(wire), 0 },
		&mad);
	counting.send = count_reply;
	transport->ops = &counting;
	good_replies = 0;
	start = cpu_seconds();
	for (unsigned i = 1; i <= PATHS; i++) {
		size_t from = rng_below(&rng, num_hosts);

		gid_encode(gids[rng_below(&rng, num_hosts)], mad.data + 8);
		gid_encode(gids[from], mad.data + 8 + GID_SIZE);
		packet.address.lid = lids[from];
		transport->receive(&packet, transport->receive_arg);
		if (i % BATCH == 0)
			loop_virtual_advance(rig->loop, 0);
	}
	printf("%-44s %9.0f a second\n", what, PATHS / (cpu_seconds() - start));
	transport->ops = real;
	ck_assert_uint_eq(good_replies, PATHS);
	free(gids);
	free(lids);
}

/* The joins are spread over a second, so that the tables follow in many batches. */
static void measure_joins(void)
{
	struct asker **askers = xcalloc(num_hosts, sizeof(*askers));
	uint64_t writes = rig_sets(rig, UMAD_SM_ATTR_MCAST_FT);
	uint8_t wire[MEMBER_RECORD_SIZE];
	double start;

	for (size_t i = 0; i < num_hosts; i++) {
		askers[i] = asker_open(rig->loop, sim_open(hosts[i]), false);
		askers[i]->to.lid = hosts[i]->info.sm_lid;
	}
	start = cpu_seconds();
	for (size_t i = 0; i < num_hosts; i++) {
		size_t at = i * 7919 % num_hosts;

		member_record_encode(
			&(struct member_record){ .mgid = BROADCAST,
						 .port_gid = { GID_LOCAL_PREFIX, hosts[at]->guid },
						 .pkey = 0xffff,
						 .join_state = JOIN_FULL },
			wire);
		asker_send(askers[at],
			   &(struct question){ SA_SET, UMAD_SA_ATTR_MCMEMBER_REC,
					       MASK_BROADCAST_JOIN, wire, sizeof(wire), 0 });
		rig_run(rig, NS_PER_SEC / num_hosts);
	}
	await_convergence();
	printf("%zu joins, and %" PRIu64 " table blocks written: %.3f s of CPU\n", num_hosts,
	       rig_sets(rig, UMAD_SM_ATTR_MCAST_FT) - writes, cpu_seconds() - start);
	for (size_t i = 0; i < num_hosts; i++) {
		ck_assert(!askers[i]->unanswered && !askers[i]->status);
		ck_assert(!i || i % 97 || sim_multicast_copies(hosts[0], 0xc000, hosts[i]) == 1);
		asker_close(askers[i]);
	}
	free(askers);
}

TEST(speed)
{
	rig = rig_create(FABRIC, 1);
	master = rig_start(rig, "h0", "");
	await_convergence();
	hosts = xcalloc(sim_fabric(rig->sim)->num_nodes, sizeof(*hosts));
	for_each_node(node, sim_fabric(rig->sim))
		if (node->type == NODE_CA)
			hosts[num_hosts++] = &node->ports[1];
	measure_paths("PathRecords, all cables alike");
	measure_joins();
	sim_degrade(rig_port(rig, "leaf1-1", 36), 4, SPEED_FDR);
	rig_run(rig, NS_PER_SEC);
	await_convergence();
	measure_paths("PathRecords, one slow cable");
	for_each_node(node, sim_fabric(rig->sim))
		if (!strncmp(node->description, "leaf", 4))
			sim_degrade(&node->ports[35], 4, SPEED_FDR);
	rig_run(rig, NS_PER_SEC);
	await_convergence();
	measure_paths("PathRecords, a slow cable on each leaf");
	free(hosts);
	end();
}
