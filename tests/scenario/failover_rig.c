/* What the failover scenarios share. */
#include "tests/scenario/failover_rig.h"

#include "sm/ha/replication/replica.h"
#include "util/rng.h"

#define STEP (5 * NS_PER_MS)

struct pair pair_start(struct rig *rig, const char *master_flags, const char *standby_flags)
{
	struct pair pair = { .rig = rig, .master = rig_start(rig, "h0", master_flags) };

	await_master(pair.master);
	pair.standby = rig_start(rig, "h5", standby_flags);
	rig_run_until(rig, is_warm(pair.standby));
	rig_settle(rig);
	return pair;
}

bool is_master(const struct daemon *daemon)
{
	return daemon->sm && core_self(daemon->sm->core)->state == SM_MASTER;
}

bool is_standby(const struct daemon *daemon)
{
	return daemon->sm && core_self(daemon->sm->core)->state == SM_STANDBY;
}

bool is_warm(const struct daemon *daemon)
{
	const struct peer *master =
		is_standby(daemon) ? replica_master(daemon->sm->ha->replica) : NULL;

	return master && master->is_weft && replica_status(daemon->sm->ha->replica).age_ms < 1000;
}

uint64_t await_master(struct daemon *daemon)
{
	struct rig *rig = daemon->rig;
	uint64_t start = loop_now(rig->loop), judged = UINT64_MAX;
	struct error why = { "it did not come to rest as master" };

	do {
		rig_run(rig, STEP);
		if (!core_may_write(daemon->sm->core) || judged == rig_sets(rig, 0) ||
		    !manager_status(daemon->sm).converged)
			continue;
		if (!sim_check(daemon->port, &why))
			return loop_now(rig->loop) - start;
		judged = rig_sets(rig, 0);
	} while (loop_now(rig->loop) - start < RIG_PATIENCE);
	rig_fail(rig, "%s: %s", daemon->port->node->name, why.text);
}

void await_copy(struct daemon *standby)
{
	struct rig *rig = standby->rig;
	uint64_t start = loop_now(rig->loop);

	rig_run_until(rig, replica_status(standby->sm->ha->replica).age_ms + UINT64_C(1) <
				   (loop_now(rig->loop) - start) / NS_PER_MS);
}

void stays_standby(struct daemon *daemon, uint64_t ns)
{
	struct rig *rig = daemon->rig;
	size_t changes = rig_logged(rig, "now master") + rig_logged(rig, "now discovering");

	rig_run(rig, ns);
	rig_assert(rig, is_standby(daemon));
	rig_assert(rig,
		   rig_logged(rig, "now master") + rig_logged(rig, "now discovering") == changes);
}

static void note_left(void *left)
{
	*(bool *)left = true;
}

void daemon_leave(struct daemon *daemon)
{
	bool *left = &(bool){ false };

	manager_leave(daemon->sm, note_left, left);
	rig_run_until(daemon->rig, *left);
	daemon_stop(daemon);
}

void set_priority(struct daemon *daemon, unsigned priority)
{
	char request[64];
	json_t *reply;

	snprintf(request, sizeof(request), "{\"command\":\"priority\",\"priority\":%u}", priority);
	reply = daemon_ask(daemon, request);
	rig_assert(daemon->rig, !json_object_get(reply, "error"));
	json_decref(reply);
}

bool status_says(struct daemon *daemon, const char *text)
{
	json_t *status = daemon_ask(daemon, "{\"command\":\"status\"}");
	char *dump = json_dumps(status, 0);
	bool found = strstr(dump, text);

	free(dump);
	json_decref(status);
	return found;
}

const char *flags_for(const char *text)
{
	static char flags[2][300];
	static unsigned calls;
	char *next = flags[calls++ % 2];

	snprintf(next, sizeof(flags[0]), "-F %s", rig_file("weft.conf", text));
	return next;
}

uint64_t routes_fingerprint(const struct rig *rig)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	uint64_t hash = 0;

	for_each_node(node, fabric) {
		unsigned lid = node->ports[!node_is_switch(node)].info.lid;

		hash = mix64(hash + lid);
		for_each_node(other, fabric)
			if (node_is_switch(other))
				hash = mix64(hash + sim_lft(other, lid));
	}
	return hash;
}

uint64_t fabric_fingerprint(const struct rig *rig)
{
	uint64_t hash = routes_fingerprint(rig);

	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			if (port_is_isl(port))
				hash = mix64(hash + sim_link_downs(port));
	return hash;
}

void split_tree(struct rig *rig, bool split)
{
	struct port *cuts[] = { rig_port(rig, "leaf0", 6), rig_port(rig, "spine0", 2),
				rig_port(rig, "spine0", 3), rig_port(rig, "spine0", 4) };

	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		if (split)
			sim_pull(cuts[i]);
		else
			sim_mend(cuts[i]);
	}
}
