/* The metrics of the daemon itself. */
#include "sm/api/http/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "sm/perf/perf.h"
#include "sm/sa/sa.h"
#include "util/log_writer.h"

static void gauge(struct evbuffer *out, const char *name, double value, const char *help)
{
	metrics_write_heading(out, name, "gauge", help);
	evbuffer_add_printf(out, "%s %.15g\n", name, value);
}

static void counter(struct evbuffer *out, const char *name, uint64_t value, const char *help)
{
	metrics_write_heading(out, name, "counter", help);
	evbuffer_add_printf(out, "%s %" PRIu64 "\n", name, value);
}

static void labelled(struct evbuffer *out, const char *name, const char *label, const char *text,
		     uint64_t value)
{
	evbuffer_add_printf(out, "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

/* @counts has one more element than @bounds, and each counts its own bucket alone. */
static void histogram(struct evbuffer *out, const char *name, const char *help,
		      const double *bounds, const uint64_t *counts, size_t num_counts, double sum)
{
	uint64_t total = 0;

	metrics_write_heading(out, name, "histogram", help);
	for (size_t i = 0; i < num_counts; i++) {
		total += counts[i];
		if (i < num_counts - 1)
			evbuffer_add_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
					    bounds[i], total);
	}
	evbuffer_add_printf(
		out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum %.9g\n%s_count %" PRIu64 "\n",
		name, total, name, sum, name, total);
}

static void write_state(struct api *api, const struct manager_status *status, struct evbuffer *out)
{
	const struct fabric_census *census = &status->census;
	size_t problems;

	health_problems(api->health, &problems);
	metrics_write_heading(out, "weft_build_info", "gauge", "The version of weftd");
	labelled(out, "weft_build_info", "version", PACKAGE_VERSION, 1);
	metrics_write_heading(out, "weft_state", "gauge",
			      "1 for the state that this manager is in");
	for (unsigned state = SM_NOT_ACTIVE; state <= SM_MASTER; state++)
		labelled(out, "weft_state", "state", sm_state_name(state),
			 !strcmp(sm_state_name(state), status->state));
	labelled(out, "weft_state", "state", "observer", core_is_observer(api->core));
	gauge(out, "weft_converged", status->converged,
	      "1 if it is master and every cabled port is as intended");
	gauge(out, "weft_problems", (double)problems, "Problems that weft status lists");
	gauge(out, "weft_other_managers", (double)status->num_others,
	      "Other subnet managers in the subnet");
	gauge(out, "weft_switches", (double)census->switches, "Switches");
	gauge(out, "weft_host_ports", (double)census->hosts, "Adapter ports with a cable");
	gauge(out, "weft_links", (double)census->links, "Cables with link");
	gauge(out, "weft_active_links", (double)census->active_links,
	      "Cables that are Active at both ends");
	gauge(out, "weft_database_failing", store_trouble(api->core->store) != NULL,
	      "1 while the database cannot be written");
}

static void write_packets(const struct manager_status *status, struct evbuffer *out)
{
	metrics_write_heading(out, "weft_smps_total", "counter", "SMPs sent, retries included");
	labelled(out, "weft_smps_total", "method", "get", status->smps.gets);
	labelled(out, "weft_smps_total", "method", "set", status->smps.sets);
	counter(out, "weft_smp_retries_total", status->smps.retries, "SMPs sent again");
	counter(out, "weft_smp_timeouts_total", status->smps.timeouts, "SMPs given up");
	counter(out, "weft_log_lines_lost_total", log_writer_lost_lines(),
		"Log lines that could not be written");
	counter(out, "weft_traps_total", status->traps, "Traps received");
	counter(out, "weft_malformed_mads_total", status->mads.malformed,
		"MADs dropped as malformed");
}

static void write_sa(const struct api *api, struct evbuffer *out)
{
	static const double bounds[SA_LATENCY_BUCKETS - 1] = { 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1 };
	const struct sa_counters *sa = sa_counters(api->sa);

	counter(out, "weft_sa_requests_total", sa->requests, "Requests to the SA");
	metrics_write_heading(out, "weft_sa_replies_total", "counter", "Those answered, by record");
	for (size_t kind = 0; kind < SA_RECORD_KINDS; kind++)
		labelled(out, "weft_sa_replies_total", "record", sa_kind_name(kind),
			 sa->by_kind[kind]);
	counter(out, "weft_sa_refused_total", sa->refused,
		"Those answered with an error other than 'no records'");
	counter(out, "weft_sa_dropped_total", sa->dropped,
		"Those not answered: a full queue, a wrong key or an unknown requester");
	histogram(out, "weft_sa_latency_seconds", "From a request's arrival to its reply", bounds,
		  sa->latency, SA_LATENCY_BUCKETS, (double)sa->latency_sum_ns / NS_PER_SEC);
	gauge(out, "weft_sa_queued", (double)sa->queued, "Requests that are waiting");
	gauge(out, "weft_multicast_groups", (double)sa->groups, "Multicast groups");
	gauge(out, "weft_multicast_lids", (double)sa->mlids, "Multicast LIDs in use");
}

static void write_perfmgr(const struct api *api, struct evbuffer *out)
{
	const struct perf_stats *stats = perf_stats(api->perf);

	histogram(out, "weft_repair_seconds",
		  "From a change in the fabric until all work for it was done", repair_bounds,
		  stats->repairs, REPAIR_BUCKETS, stats->repair_seconds);
	gauge(out, "weft_perfmgr_enabled", api->core->config->perfmgr, "1 unless perfmgr is FALSE");
	counter(out, "weft_perfmgr_passes_total", stats->passes,
		"Whole passes over the port counters");
	gauge(out, "weft_perfmgr_pass_seconds", stats->pass_seconds, "How long the last pass took");
	gauge(out, "weft_perfmgr_last_pass_timestamp_seconds", (double)stats->pass_end_ms / 1000,
	      "When it ended");
	gauge(out, "weft_perfmgr_ports", (double)stats->ports, "Ports asked in it");
	gauge(out, "weft_perfmgr_failed_ports", (double)stats->failed_ports,
	      "Those that gave no counters");
	counter(out, "weft_perfmgr_clears_total", stats->clears,
		"Times that counters were cleared before they saturated");
	counter(out, "weft_perfmgr_saturated_total", stats->saturated,
		"Counters found saturated, so that their totals are too low");
	metrics_write_heading(out, "weft_fabric_counted_total", "counter",
			      "What all ports together have counted since weftd started");
	for (int i = 0; i < NUM_COUNTERS; i++)
		labelled(out, "weft_fabric_counted_total", "counter", counter_info[i].name,
			 counter_in_units(i, stats->rises[i]));
}

void metrics_write_daemon(struct api *api, struct evbuffer *out)
{
	struct manager_status status = api_status(api);

	write_state(api, &status, out);
	metrics_write_findings(api, out);
	write_packets(&status, out);
	write_sa(api, out);
	write_perfmgr(api, out);
}
