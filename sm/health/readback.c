/* Surveys the fabric again and again, and sooner when cables or the master have changed. */
#include "sm/health/readback.h"

#include "fabric/health/between.h"
#include "fabric/health/wording.h"
#include "sm/ha/takeover/survey.h"
#include "util/alloc.h"

/* The master is given this long to route anew. */
#define QUIET_TIME (3 * NS_PER_SEC)
/* Between two readings: at least this, and this many times as long as the last one took. */
#define PAUSE	     (60 * NS_PER_SEC)
#define PAUSE_FACTOR 4

struct readback {
	struct ha *ha;
	struct core *core;
	struct subnet *subnet;
	struct timer due;
	struct surveyor *surveyor;
	struct survey *last;
	uint64_t began;
	int64_t began_ms, read_ms;
	bool is_disturbed; /* since the reading began */
	unsigned bad_readings;
	struct line losses;
	/* The job's. */
	struct job *job;
	struct survey *fresh;
	struct line fresh_losses;
};

static int survey_entry(const struct node *node, unsigned lid, void *arg)
{
	const struct survey *survey = arg;
	int sw = survey ? route_graph_find_switch(survey->graph, node->guid) : ROUTE_NONE;
	const struct node *copy =
		sw == ROUTE_NONE ? NULL : fabric_find_node(survey->fabric, node->guid);

	if (!copy || ((const struct surveyed_node *)copy->owner)->is_silent ||
	    lid > survey->graph->top_lid)
		return PATH_ENTRY_UNKNOWN;
	return route_lft(survey->lfts, sw)[lid];
}

int readback_route(const struct node *node, unsigned lid, void *readback)
{
	return survey_entry(node, lid, ((struct readback *)readback)->last);
}

const uint16_t *readback_keys(const struct readback *readback, const struct port *port,
			      size_t *count)
{
	static const uint16_t open[] = { PKEY_DEFAULT | PKEY_FULL_MEMBER };
	const struct port *copy =
		readback->last ? fabric_find_port(readback->last->fabric, port->guid) : NULL;

	*count = !copy ? 0 : port->node->partition_cap ? surveyed(copy)->num_pkeys : 1;
	return !copy ? NULL : port->node->partition_cap ? surveyed(copy)->pkeys : open;
}

int64_t readback_time_ms(const struct readback *readback)
{
	return readback->read_ms;
}

const char *readback_losses(const struct readback *readback)
{
	return readback->bad_readings > 1 ? readback->losses.text : NULL;
}

static void follow_routes(void *arg)
{
	struct readback *readback = arg;
	const struct fabric *fabric = readback->fresh->fabric;
	const struct port **hosts = NULL;
	size_t count = 0, capacity = 0;
	struct between between;

	for_each_node(node, fabric) {
		for_each_external_port(port, node) {
			if (!node_is_host(node) || !lid_is_unicast(port->info.lid))
				continue;
			hosts = xgrow(hosts, &capacity, count + 1, sizeof(*hosts));
			hosts[count++] = port;
		}
	}
	between_walk(&between, fabric, hosts, count, survey_entry, readback->fresh);
	readback->fresh_losses.text[0] = '\0';
	if (between.lost)
		readback->fresh_losses = between_explain(&between, survey_entry, readback->fresh);
	between_clear(&between);
	free(hosts);
}

static void on_followed(void *arg)
{
	struct readback *readback = arg;
	uint64_t took = loop_now(readback->core->loop) - readback->began;

	readback->job = NULL;
	survey_release(readback->last);
	readback->last = readback->fresh;
	readback->fresh = NULL;
	readback->read_ms = readback->began_ms;
	if (!readback->fresh_losses.text[0]) {
		readback->bad_readings = 0;
	} else if (!readback->is_disturbed) {
		readback->bad_readings++;
		readback->losses = readback->fresh_losses;
	}
	timer_start(&readback->due, readback->is_disturbed || readback->bad_readings == 1 ?
					    MAX(QUIET_TIME, took) :
					    MAX(PAUSE, PAUSE_FACTOR * took));
}

static void on_surveyed(struct survey *survey, void *arg)
{
	struct readback *readback = arg;

	readback->surveyor = NULL;
	readback->fresh = survey;
	readback->job = job_start(readback->core->loop, follow_routes, on_followed, readback);
}

static void begin(void *arg)
{
	struct readback *readback = arg;

	/* Routes may seem lost only because the model lags, so a sweep must come in between. */
	bool is_early =
		readback->bad_readings == 1 && loop_now(readback->core->loop) - readback->began <
						       subnet_model_age(readback->subnet);

	if (is_early || !subnet_is_whole(readback->subnet) || subnet_is_alone(readback->subnet)) {
		timer_start(&readback->due, NS_PER_SEC / 4);
		return;
	}
	readback->is_disturbed = false;
	readback->began = loop_now(readback->core->loop);
	readback->began_ms = loop_wall_ms(readback->core->loop);
	readback->surveyor =
		survey_start(readback->ha, SURVEY_ROUTES | SURVEY_PKEYS, on_surveyed, readback);
}

static void on_change(void *self, const struct change *change)
{
	struct readback *readback = self;

	if (change->kind != CHANGE_MODEL || !readback->began)
		return;
	readback->is_disturbed = true;
	if (readback->bad_readings == 1)
		readback->bad_readings = 0;
	if (timer_pending(&readback->due))
		timer_start_within(&readback->due, QUIET_TIME);
}

struct readback *readback_create(struct ha *ha, struct core *core, struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	struct readback *readback = xmalloc(sizeof(*readback));

	*readback = (struct readback){ .ha = ha, .core = core, .subnet = subnet };
	timer_init(&readback->due, core->loop, begin, readback);
	timer_start(&readback->due, 0);
	core_register(core, &subsystem, readback);
	return readback;
}

void readback_destroy(struct readback *readback)
{
	timer_stop(&readback->due);
	if (readback->surveyor)
		survey_cancel(readback->surveyor);
	if (readback->job)
		job_cancel(readback->job);
	survey_release(readback->fresh);
	survey_release(readback->last);
	free(readback);
}
