/* Puts jobs into JSON. */
#include "routing/report/jobs.h"

#include <math.h>

#include "util/json.h"

json_t *job_to_json(const struct route_job *job)
{
	static const char *const patterns[] = { "ring", "flows", "all-to-all" };
	uint64_t pairs = (uint64_t)job->num_ports * (job->num_ports - 1);

	return json_pack(
		"{s:s, s:o, s:I, s:I, s:s, s:o, s:I, s:b, s:n, s:n}", "id", job->id, "hosts",
		json_line(job->hosts), "num_hosts", (json_int_t)job->num_hosts, "num_ports",
		(json_int_t)job->num_ports, "traffic", patterns[job->pattern], "ring_stride",
		job->pattern == JOB_RING ? json_integer(job->stride) : json_null(), "flows",
		(json_int_t)(job->pattern == JOB_ALL_TO_ALL ? pairs : job->num_flows), "no_disturb",
		job->no_disturb, "pace", "worst_link");
}

static json_t *rounded(double value)
{
	return json_real(round(value * 1000) / 1000);
}

static json_t *link_to_json(const struct route_graph *graph, const struct job_pace *pace)
{
	const struct route_switch *at = &graph->switches[pace->sw];
	const struct route_port *cable = &graph->ports[at->first_port + pace->port];
	const char *peer = cable->peer == ROUTE_NONE ? NULL : graph->switches[cable->peer].name;

	for (uint32_t i = 0; !peer && i < graph->num_end_ports; i++)
		if (graph->end_ports[i].sw == (uint32_t)pace->sw &&
		    graph->end_ports[i].port == pace->port)
			peer = graph->end_ports[i].name;
	return json_pack("{s:o, s:o, s:i, s:o, s:o, s:o}", "guid", json_guid(at->guid), "name",
			 json_line(at->name), "port", pace->port, "peer_name", json_line(peer),
			 "peer_port",
			 cable->peer == ROUTE_NONE ? json_null() : json_integer(cable->peer_port),
			 "flows", rounded(pace->flows));
}

json_t *job_pace_to_json(const struct route_graph *graph, const struct job_pace *pace)
{
	return json_pack("{s:o, s:o}", "pace", rounded(pace->pace), "worst_link",
			 pace->sw == ROUTE_NONE ? json_null() : link_to_json(graph, pace));
}
