/* Follows the flows of rings through the simulated switches, with no help from routing. */
#include "tests/scenario/routing_jobs.h"

#include <math.h>

#include "fabric/health/hostlist.h"
#include "fabric/rate.h"
#include "sm/unicast/jobs.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/json.h"

json_t *ring_request(const struct ring *ring)
{
	const char **names = xcalloc(ring->count, sizeof(*names));
	json_t *request;
	char *hosts;

	for (size_t i = 0; i < ring->count; i++)
		names[i] = ring->hosts[i]->name;
	hosts = hostlist_in_order(names, ring->count);
	request = json_pack("{s:s, s:s, s:s}", "command", "job_start", "id", ring->id, "hosts",
			    hosts);
	free(hosts);
	free(names);
	return request;
}

/* Adds @more to the load of each port that the flow leaves a switch by. Returns its share. */
static double follow(const struct ring *ring, size_t rank, unsigned (*load)[NODE_MAX_PORTS + 1],
		     unsigned more)
{
	const struct port *from = &ring->hosts[rank]->ports[1], *out = from,
			  *to = &ring->hosts[(rank + 1) % ring->count]->ports[1];
	double share = 1, own = MIN(port_rate_mbps(from), port_rate_mbps(to));

	for (unsigned hops = 0; hops < 64 && out->peer && node_is_switch(out->peer->node); hops++) {
		const struct node *at = out->peer->node;
		unsigned port = sim_lft(at, to->info.lid);

		if (!port || port > at->num_ports)
			return 0;
		out = &at->ports[port];
		load[at->index][port] += more;
		share = MIN(share, port_rate_mbps(out) / own / load[at->index][port]);
	}
	return out->peer == to ? share : 0;
}

double ring_pace(const struct rig *rig, const struct ring *rings, size_t count, size_t index)
{
	unsigned(*load)[NODE_MAX_PORTS + 1] =
		xcalloc(sim_fabric(rig->sim)->num_nodes, sizeof(*load));
	double pace = 1;

	for (size_t i = 0; i < count; i++)
		for (size_t rank = 0; rank < rings[i].count; rank++)
			follow(&rings[i], rank, load, 1);
	for (size_t rank = 0; rank < rings[index].count; rank++)
		pace = MIN(pace, follow(&rings[index], rank, load, 0));
	free(load);
	return pace;
}

json_t *list_jobs(struct daemon *daemon)
{
	json_t *reply = daemon_ask(daemon, "{\"command\":\"job_list\"}");
	json_t *jobs = json_incref(json_object_get(reply, "jobs"));

	ck_assert(json_is_array(jobs));
	json_decref(reply);
	return jobs;
}

static struct ring ring_of_names(const struct rig *rig, const struct route_job *job)
{
	struct error err;
	json_t *names = hostlist_read(job->hosts, &err), *rank;
	struct ring ring = { .hosts = xcalloc(json_object_size(names), sizeof(*ring.hosts)) };
	const char *name;

	json_object_foreach(names, name, rank)
		ring.hosts[ring.count++] = rig_node(rig, name);
	json_decref(names);
	return ring;
}

static struct ring ring_of_guids(const struct rig *rig, const struct route_job *job)
{
	struct ring ring = { .hosts = xcalloc(job->num_flows, sizeof(*ring.hosts)),
			     .count = job->num_flows };

	for (size_t i = 0; i < ring.count; i++) {
		uint64_t guid = job->ports[job->flows[i].from];

		ck_assert_uint_eq(job->flows[i].to, job->flows[(i + 1) % ring.count].from);
		ring.hosts[i] = fabric_find_port(sim_fabric(rig->sim), guid)->node;
	}
	return ring;
}

static void check_rings(struct daemon *master,
			struct ring (*ring_of)(const struct rig *rig, const struct route_job *job))
{
	const struct route_jobs *declared = jobs_declared(master->sm->routes->jobs);
	json_t *jobs = list_jobs(master), *job;
	size_t count = json_array_size(jobs), i;
	struct ring *rings = xcalloc(count, sizeof(*rings));

	ck_assert_uint_eq(count, declared->count);
	json_array_foreach(jobs, i, job) {
		ck_assert_str_eq(json_text_of(job, "id"), declared->list[i]->id);
		rings[i] = ring_of(master->rig, declared->list[i]);
	}
	json_array_foreach(jobs, i, job) {
		double listed = json_number_value(json_object_get(job, "pace"));
		double real = ring_pace(master->rig, rings, count, i);

		if (strcmp(json_text_of(job, "state"), "placed") != 0 ||
		    fabs(listed - real) > 0.001)
			rig_fail(master->rig, "job %s is %s with a pace of %.3f, but has %.3f",
				 json_text_of(job, "id"), json_text_of(job, "state"), listed, real);
	}
	for (i = 0; i < count; i++)
		free(rings[i].hosts);
	free(rings);
	json_decref(jobs);
}

void check_paces(struct daemon *master)
{
	check_rings(master, ring_of_names);
}

void check_paces_by_guid(struct daemon *master)
{
	check_rings(master, ring_of_guids);
}

void end_job(struct daemon *master, const char *id)
{
	json_t *request = json_pack("{s:s, s:s}", "command", "job_end", "id", id);
	json_t *reply = daemon_execute(master, request, true);

	ck_assert_str_eq(json_text_of(reply, "error"), "");
	json_decref(reply);
	json_decref(request);
}
