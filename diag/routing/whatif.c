/* weft whatif: what the failure of a switch or a cable would do. */
#include "diag/routing/commands.h"

#include <stdlib.h>

#include "diag/daemon.h"
#include "diag/routing/shared.h"
#include "routing/report/forecast.h"
#include "util/json.h"
#include "util/loop.h"
#include "util/state_dir.h"
#include "util/text.h"

#define PATIENCE_SECONDS 120
#define HOSTS_LISTED	 40

enum {
	FLAG_FILE = FLAG_OWN
};

static json_t *ask_daemon(const struct invocation *call, const char *target, struct error *err)
{
	uint64_t deadline = monotonic_ns() + PATIENCE_SECONDS * NS_PER_SEC;

	while (monotonic_ns() < deadline) {
		json_t *reply = daemon_request(
			call, STATE_STATUS_SOCKET,
			json_pack("{s:s, s:o}", "command", "whatif", "target", json_line(target)),
			err);

		if (!reply || json_flag_of(reply, "ready")) {
			json_object_del(reply, "ready");
			return reply;
		}
		json_decref(reply);
		daemon_pause();
	}
	error_format(err, "routes have kept changing for %d s; see weft status", PATIENCE_SECONDS);
	return NULL;
}

static json_t *target_json(const struct port *port)
{
	json_t *out = json_pack("{s:o, s:o, s:n}", "name", json_line(port->node->name), "guid",
				json_guid(port->node->guid), "port");

	if (port->num)
		json_object_update_new(out,
				       json_pack("{s:i, s:o, s:o, s:i}", "port", port->num,
						 "peer_name", json_line(port->peer->node->name),
						 "peer_guid", json_guid(port->peer->node->guid),
						 "peer_port", port->peer->num));
	return out;
}

static json_t *forecast_from(const struct route_graph *before, const struct route_graph *after,
			     struct error *err)
{
	struct route_result *result =
		route_compute(&(struct route_request){ .graph = before }, err);
	struct route_forecast forecast = { .graph = before, .repair.graph = after };
	struct route_tables *installed;
	json_t *out;

	if (!result)
		return NULL;
	forecast.tables = result->tables;
	forecast.repair.installed = installed =
		route_tables_carry_over(before, result->tables, after);
	forecast.repair.history = result->history;
	out = route_forecast(&forecast, err);
	route_tables_free(installed);
	route_result_free(result);
	return out;
}

static json_t *forecast_for(const struct fabric *fabric, const struct port *target,
			    struct error *err)
{
	struct route_graph *before =
		route_graph_build(fabric, &(struct route_graph_hints){ .largest_part = true });
	struct route_graph *after = route_graph_build(
		fabric, &(struct route_graph_hints){ .largest_part = true, .without = target });
	json_t *out = forecast_from(before, after, err);

	if (out)
		json_object_set_new(out, "target", target_json(target));
	route_graph_free(before);
	route_graph_free(after);
	return out;
}

static json_t *work_out(const char *source, const char *word, struct error *err)
{
	struct fabric *fabric = routing_load_fabric(source, 0, err);
	const struct port *target = fabric ? route_find_target(fabric, word, err) : NULL;
	json_t *out = target ? forecast_for(fabric, target, err) : NULL;

	if (fabric)
		fabric_destroy(fabric);
	return out;
}

static void print_cut_off(const json_t *hosts)
{
	size_t count = json_array_size(hosts);

	if (count)
		printf("Cut off:    %zu host port%s\n", count, plural(count));
	else
		puts("Cut off:    no host");
	for (size_t i = 0; i < MIN(count, HOSTS_LISTED); i++)
		printf("              %s\n", json_text_of(json_array_get(hosts, i), "name"));
	if (count > HOSTS_LISTED)
		printf("              and %zu more, which --json lists\n", count - HOSTS_LISTED);
}

static void print_forecast(const json_t *forecast)
{
	double before = json_number_value(json_object_get(forecast, "bandwidth_before"));
	double after = json_number_value(json_object_get(forecast, "bandwidth_after"));
	long long pairs = json_number_of(forecast, "host_pairs_moved");
	long long blocks = json_number_of(forecast, "table_blocks");

	printf("If %s fails:\n", routing_say_target(json_object_get(forecast, "target")).text);
	print_cut_off(json_object_get(forecast, "cut_off"));
	if (json_flag_of(forecast, "manager_cut_off"))
		puts("Manager:    this weftd is cut off too, so the repair below takes a standby");
	if (*json_text_of(forecast, "warning"))
		printf("Warning:    %s\n", json_text_of(forecast, "warning"));
	printf("Routes:     %lld of %lld move, for %lld host pair%s, by %lld table write%s\n",
	       json_number_of(forecast, "routes_moved"), json_number_of(forecast, "routes"), pairs,
	       plural(pairs), blocks, plural(blocks));
	if (before > 0)
		printf("Bandwidth:  %.3f of a link before, %.3f after (%+.1f%%), among the hosts that remain\n",
		       before, after, 100 * (after / before - 1));
}

static int run_whatif(struct invocation *call)
{
	static const struct option flags[] = { { "from", required_argument, NULL, FLAG_FILE },
					       COMMON_FLAGS };
	const char *source = NULL, *target;
	struct error err;
	json_t *forecast;

	while (command_next_flag(call, "", flags) != -1)
		source = optarg;
	target = routing_take_target(call);
	if (!target)
		command_usage_error(call, "name a switch, or a cable as SWITCH:PORT");
	forecast = source ? work_out(source, target, &err) : ask_daemon(call, target, &err);
	if (!forecast)
		return command_fail(&err);
	if (call->json) {
		command_print_json(forecast);
	} else {
		print_forecast(forecast);
		json_decref(forecast);
	}
	return EXIT_SUCCESS;
}

const struct command whatif_command = {
	.name = "whatif",
	.summary = "Show what the failure of a switch or a cable would do",
	.help = "Usage: weft whatif [--from FILE] [--json] SWITCH[:PORT]\n"
		"SWITCH is a name, a LID or a GUID; with a port it means the cable there.\n"
		"  --from FILE  work on a topology file, as weft route does, without weftd\n\n"
		"weftd works out the repair that it would make, and changes nothing. A route\n"
		"leads from a switch with hosts to a host. Bandwidth is the mean share of a link\n"
		"that a flow gets when every host sends to another at random.\n\n"
		"Example:\n  weft whatif spine3\n  weft whatif leaf12:21\n",
	.run = run_whatif,
};
