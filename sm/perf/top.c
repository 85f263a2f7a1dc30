/* Loads of links, and their ranking for weft top. */
#include "sm/perf/private.h"

#include <string.h>

#include "fabric/rate.h"
#include "util/alloc.h"
#include "util/json.h"

#define DEFAULT_COUNT 5
#define MOST_LINKS    1000

/* Gb/s on one lane, before and after its encoding. */
static const struct {
	double signal, data;
} lanes[] = {
	[SPEED_SDR] = { 2.5, 2 },	  [SPEED_DDR] = { 5, 4 },
	[SPEED_QDR] = { 10, 8 },	  [SPEED_FDR10] = { 10.3125, 10 },
	[SPEED_FDR] = { 14.0625, 13.64 }, [SPEED_EDR] = { 25.78125, 25 },
	[SPEED_HDR] = { 53.125, 50 },	  [SPEED_NDR] = { 106.25, 100 },
	[SPEED_XDR] = { 212.5, 200 },
};

struct ranking {
	size_t count, wanted;
	struct entry {
		const struct port *port;
		double score;
	} * entries;
};

double perf_data_gbps(const struct port *port)
{
	return port_lanes(port) * lanes[port_speed(port)].data;
}

double perf_signal_gbps(const struct port *port)
{
	return port_lanes(port) * lanes[port_speed(port)].signal;
}

double perf_load(const struct port *port, const struct perf_port *record)
{
	double capacity = perf_data_gbps(port);

	return capacity > 0 ? record->rates.xmit_gbps / capacity : 0;
}

static json_t *rate_json(const struct perf_port *record, double value)
{
	return record->rates.known ? json_real(value) : json_null();
}

json_t *perf_port_json(const struct manager *sm, const struct port *port)
{
	const struct perf_port *record = perf_port(sm, port);
	const struct port *peer = port->peer;
	json_t *object, *counts = json_object();
	struct hourly_errors errors;

	perf_hourly_errors(sm, record, &errors);
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (errors.count[i])
			json_set_count(counts, counter_info[i].name, errors.count[i]);
	object = json_pack("{s:s, s:o, s:i, s:s?, s:o?, s:o?, s:s, s:s}", "node", port->node->name,
			   "node_guid", json_guid(port->node->guid), "port", port->num, "peer",
			   peer ? peer->node->name : NULL, "peer_guid",
			   peer ? json_guid(peer->node->guid) : NULL, "peer_port",
			   peer ? json_integer(peer->num) : NULL, "state",
			   port_state_name(port->info.state), "reading",
			   reading_name(perf_reading(sm, port)));
	json_object_set_new(object, "load", rate_json(record, perf_load(port, record)));
	json_object_set_new(object, "xmit_gbps", rate_json(record, record->rates.xmit_gbps));
	json_object_set_new(object, "rcv_gbps", rate_json(record, record->rates.rcv_gbps));
	json_object_set_new(object, "wait_per_second",
			    rate_json(record, record->rates.wait_per_second));
	json_set_count(object, "link_errors", errors.link_errors);
	json_set_count(object, "drops", errors.drops);
	json_object_set_new(object, "errors", counts);
	json_object_set_new(object, "over_threshold", json_boolean(errors.alarming));
	return object;
}

static double busyness(const struct manager *sm, const struct port *port)
{
	return port->peer ? perf_load(port, perf_port(sm, port)) : 0;
}

static double congestion(const struct manager *sm, const struct port *port)
{
	return port->peer ? perf_port(sm, port)->rates.wait_per_second : 0;
}

/* Drops, whose cause is elsewhere, rank below a single error of the link itself. */
static double faultiness(const struct manager *sm, const struct port *port)
{
	struct hourly_errors errors;

	perf_hourly_errors(sm, perf_port(sm, port), &errors);
	return (double)errors.link_errors + (double)errors.drops / ((double)errors.drops + 1);
}

static void rank(struct ranking *ranking, const struct port *port, double score)
{
	size_t at = ranking->count;

	while (at && ranking->entries[at - 1].score < score)
		at--;
	memmove(&ranking->entries[at + 1], &ranking->entries[at],
		(ranking->count - at) * sizeof(*ranking->entries));
	ranking->entries[at] = (struct entry){ port, score };
	ranking->count = MIN(ranking->count + 1, ranking->wanted);
}

/* A cable is listed once, by the end that scores more. */
static json_t *ranking_json(const struct manager *sm, size_t wanted,
			    double (*score_of)(const struct manager *sm, const struct port *port))
{
	struct ranking ranking = { 0, wanted, xcalloc(wanted + 1, sizeof(struct entry)) };
	json_t *list = json_array();

	for_each_node(node, sm->fabric) {
		for_each_external_port(port, node) {
			const struct port *peer = port->peer;
			double score = score_of(sm, port), other;

			/* The last entry is 0 until the list is full. Few ports get past it. */
			if (score <= ranking.entries[wanted - 1].score)
				continue;
			other = peer ? score_of(sm, peer) : 0;
			if (score > other || (score == other && (uintptr_t)port <= (uintptr_t)peer))
				rank(&ranking, port, score);
		}
	}
	for (size_t i = 0; i < ranking.count; i++)
		json_array_append_new(list, perf_port_json(sm, ranking.entries[i].port));
	free(ranking.entries);
	return list;
}

json_t *top_run(struct manager *sm, const json_t *request, struct error *err)
{
	long long asked = json_number_of(request, "count");
	size_t count = asked > 0 ? MIN(asked, MOST_LINKS) : DEFAULT_COUNT;

	if (!sm->config->perfmgr)
		error_format(
			err,
			"the performance manager is off; set perfmgr TRUE in weftd's configuration");
	else if (!perf_is_running(sm))
		error_format(err, "this weftd is %s, and only the one master reads counters",
			     sm->contested ? "one of two masters" : sm_state_name(sm->self.state));
	if (!perf_is_running(sm))
		return NULL;
	return json_pack("{s:o, s:o, s:o, s:o}", "perfmgr", perf_summary_json(sm), "busiest",
			 ranking_json(sm, count, busyness), "congested",
			 ranking_json(sm, count, congestion), "faulty",
			 ranking_json(sm, count, faultiness));
}
