/* Jobs that start and end among the faults. Their acts have a random stream of their own. */
#include "tests/scenario/campaign.h"

#include "tests/scenario/routing_jobs.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"

#define JOB_IDS 4

/* Nobody waits for the reply, so that the next fault may strike in the middle of the writes. */
static void tell_daemons(struct campaign *c, json_t *request)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		struct deferred_reply *later = NULL;

		if (c->rig->daemons[i].sm && !c->frozen[i])
			json_decref(api_execute(manager_api(c->rig->daemons[i].sm), request, true,
						&later));
	}
	json_decref(request);
}

static void start_job(struct campaign *c, struct ring *ring)
{
	unsigned *order = xcalloc(c->fabric->num_nodes, sizeof(*order));
	size_t wanted = 2 + rng_below(&c->job_rng, 7);
	json_t *request;

	ring->hosts = xcalloc(wanted, sizeof(*ring->hosts));
	rng_permutation(&c->job_rng, order, c->fabric->num_nodes);
	for (size_t i = 0; i < c->fabric->num_nodes && ring->count < wanted; i++)
		if (!node_is_switch(c->fabric->nodes[order[i]]))
			ring->hosts[ring->count++] = c->fabric->nodes[order[i]];
	request = ring_request(ring);
	json_object_set_new(request, "no_disturb", json_boolean(!rng_below(&c->job_rng, 4)));
	log_info("* start job %s on %s", ring->id, json_text_of(request, "hosts"));
	tell_daemons(c, request);
	free(ring->hosts);
	free(order);
}

void change_jobs(struct campaign *c)
{
	unsigned act = rng_below(&c->job_rng, 4);
	struct ring ring = { 0 };

	snprintf(ring.id, sizeof(ring.id), "j%u", rng_below(&c->job_rng, JOB_IDS));
	if (act < 2) {
		start_job(c, &ring);
	} else if (act == 2) {
		log_info("* end job %s", ring.id);
		tell_daemons(c, json_pack("{s:s, s:s}", "command", "job_end", "id", ring.id));
	}
	rig_run(c->rig, (4 * NS_PER_US) << rng_below(&c->job_rng, 12));
}

void end_all_jobs(struct daemon *managing)
{
	json_t *jobs = list_jobs(managing), *job;
	size_t i;

	json_array_foreach(jobs, i, job)
		end_job(managing, json_text_of(job, "id"));
	json_decref(jobs);
}
