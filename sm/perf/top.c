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

	/* A reply that was held up shortens the next interval, so a full link can seem overfull. */
	return capacity > 0 ? MIN(record->rates.xmit_gbps / capacity, 1) : 0;
}

static json_t *rate_json(const struct perf_port *record, double value)
{
	return record->rates.known ? json_real(value) : json_null();
}

json_t *perf_port_json(const struct perf *perf, const struct port *port)
{
	const struct perf_port *record = perf_port(perf, port);
	const struct port *peer = port->peer;
	json_t *object, *counts = json_object();
	struct hourly_errors errors;

	perf_hourly_errors(perf, record, &errors);
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (errors.count[i])
			json_set_count(counts, counter_info[i].name, errors.count[i]);
	object = json_pack("{s:s, s:o, s:i, s:s?, s:o?, s:o?, s:s, s:s}", "node", port->node->name,
			   "node_guid", json_guid(port->node->guid), "port", port->num, "peer",
			   peer ? peer->node->name : NULL, "peer_guid",
			   peer ? json_guid(peer->node->guid) : NULL, "peer_port",
			   peer ? json_integer(peer->num) : NULL, "state",
			   port_state_name(port->info.state), "reading",
			   reading_name(perf_reading(perf, port)));
	json_object_set_new(object, "load", rate_json(record, perf_load(port, record)));
	json_object_set_new(object, "xmit_gbps", rate_json(record, record->rates.xmit_gbps));
	json_object_set_new(object, "rcv_gbps", rate_json(record, record->rates.rcv_gbps));
	json_object_set_new(object, "wait_per_second",
			    rate_json(record, record->rates.wait_per_second));
	json_object_set_new(object, "fec", json_line(fec_mode_name(perf_fec_mode(perf, port))));
	json_set_count(object, "link_errors", errors.link_errors);
	json_set_count(object, "drops", errors.drops);
	json_object_set_new(object, "errors", counts);
	json_object_set_new(object, "over_threshold", json_boolean(errors.alarming));
	return object;
}

static double busyness(const struct perf *perf, const struct port *port)
{
	return port->peer ? perf_load(port, perf_port(perf, port)) : 0;
}

static double congestion(const struct perf *perf, const struct port *port)
{
	return port->peer ? perf_port(perf, port)->rates.wait_per_second : 0;
}

/* Drops, whose cause is elsewhere, rank below a single error of the link itself. */
static double faultiness(const struct perf *perf, const struct port *port)
{
	struct hourly_errors errors;

	perf_hourly_errors(perf, perf_port(perf, port), &errors);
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
static json_t *ranking_json(const struct perf *perf, size_t wanted,
			    double (*score_of)(const struct perf *perf, const struct port *port))
{
	struct ranking ranking = { 0, wanted, xcalloc(wanted + 1, sizeof(struct entry)) };
	json_t *list = json_array();

	for_each_node(node, subnet_fabric(perf->subnet)) {
		for_each_external_port(port, node) {
			const struct port *peer = port->peer;
			double score = score_of(perf, port), other;

			/* The last entry is 0 until the list is full. Few ports get past it. */
			if (score <= ranking.entries[wanted - 1].score)
				continue;
			other = peer ? score_of(perf, peer) : 0;
			if (score > other || (score == other && (uintptr_t)port <= (uintptr_t)peer))
				rank(&ranking, port, score);
		}
	}
	for (size_t i = 0; i < ranking.count; i++)
		json_array_append_new(list, perf_port_json(perf, ranking.entries[i].port));
	free(ranking.entries);
	return list;
}

json_t *top_run(void *arg, const json_t *request, struct error *err)
{
	struct perf *perf = arg;

	long long asked = json_number_of(request, "count");
	size_t count = asked > 0 ? MIN(asked, MOST_LINKS) : DEFAULT_COUNT;

	if (!perf->core->config->perfmgr)
		error_format(
			err,
			"the performance manager is off; set perfmgr TRUE in weftd's configuration");
	else if (perf_lacks_membership(perf))
		error_format(err, NO_MEMBERSHIP);
	else if (!perf_is_running(perf))
		error_format(err,
			     "this weftd is %s, and only the master or an observer reads counters",
			     core_role_name(perf->core));
	if (!perf_is_running(perf))
		return NULL;
	return json_pack("{s:o, s:o, s:o, s:o}", "perfmgr", perf_summary_json(perf), "busiest",
			 ranking_json(perf, count, busyness), "congested",
			 ranking_json(perf, count, congestion), "faulty",
			 ranking_json(perf, count, faultiness));
}
