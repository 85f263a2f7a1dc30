/* weft export, and its simpler formats. */
#include "diag/operator/export/export.h"

#include <string.h>

#include "diag/operator/common/commands.h"
#include "diag/operator/common/present.h"
#include "diag/operator/common/sheet.h"
#include "fabric/health/hostlist.h"
#include "fabric/health/wording.h"
#include "fabric/rate.h"
#include "routing/report/tiers.h"
#include "util/log.h"
#include "util/text.h"

/* A drawing of more hosts than this, one by one, is too wide to read. */
#define MOST_HOSTS_DRAWN 64

enum format {
	FORMAT_SLURM,
	FORMAT_SLURM_BLOCK,
	FORMAT_SLURM_YAML,
	FORMAT_KUEUE,
	FORMAT_VOLCANO,
	FORMAT_KUBERNETES,
	/* Those above are for schedulers. */
	FORMAT_DOT,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_HOSTS,
	NUM_FORMATS
};

#define FLAG_LABELS FLAG_AFTER_PRESENT

void export_csv(FILE *out, const struct fabric *fabric)
{
	size_t count;
	struct port **cables = sorted_cables(fabric, &count);

	fputs("node,port,peer,peer_port,width,speed,node_guid,peer_guid\n", out);
	for (size_t i = 0; i < count; i++) {
		const struct port *port = cables[i], *peer = port->peer;

		if (node_is_aggregation(peer->node))
			continue;
		sheet_write_text(out, port->node->name);
		fprintf(out, ",%u,", port->num);
		sheet_write_text(out, peer->node->name);
		fprintf(out, ",%u,", peer->num);
		if (port_lanes(port))
			fprintf(out, "%ux", port_lanes(port));
		fprintf(out, ",%s,0x%016" PRIx64 ",0x%016" PRIx64 "\n",
			port_speed(port) ? speed_name(port_speed(port)) : "", port->node->guid,
			peer->node->guid);
	}
	free(cables);
}

int export_hosts(FILE *out, const struct fabric *fabric, bool json, struct error *err)
{
	json_t *seen = json_object(), *list = json_array(), *item;
	struct tiers tiers;
	struct label name;
	size_t i, count;

	warn_of_unnamed_hosts(fabric);
	tiers_find(&tiers, fabric);
	/* After those in the order of routing come any that are on no switch. */
	for (i = 0; i < tiers.num_hosts + fabric->num_nodes; i++) {
		const struct node *node = i < tiers.num_hosts ? tiers.hosts[i]->node :
								fabric->nodes[i - tiers.num_hosts];

		if (!host_name_of(node, &name) || json_object_get(seen, name.text))
			continue;
		json_object_set_new(seen, name.text, json_true());
		json_array_append_new(list, json_string(name.text));
	}
	count = json_array_size(list);
	if (json && count)
		command_print_json(json_incref(list));
	else
		json_array_foreach(list, i, item)
			fprintf(out, "%s\n", json_string_value(item));
	json_decref(list);
	json_decref(seen);
	tiers_clear(&tiers);
	return count ? 0 : error_set(err, "no host has a name");
}

static json_t *count_or_null(long long count)
{
	return count > 0 ? json_integer(count) : json_null();
}

static json_t *describe_node(const struct node *node, const struct tiers *tiers)
{
	json_t *object = node_to_json(node), *ends = json_array();
	struct label host;

	for_each_port(port, node)
		if (is_end_port(port) && (port->peer || !port->num))
			json_array_append_new(ends,
					      json_pack("{s:i, s:o, s:o, s:i}", "port", port->num,
							"guid", json_guid(port->guid), "lid",
							count_or_null(port->info.lid), "lmc",
							port->info.lmc));
	json_object_update_new(
		object, json_pack("{s:s, s:s?, s:o, s:i, s:o}", "type", node_type_name(node->type),
				  "host", host_name_of(node, &host) ? host.text : NULL, "level",
				  tiers->is_tree && tier_of(tiers, node) != NO_TIER ?
					  json_integer(tier_of(tiers, node)) :
					  json_null(),
				  "num_ports", node->num_ports, "end_ports", ends));
	return object;
}

static json_t *describe_link(const struct port *port)
{
	json_t *object = cable_to_json(port);
	unsigned state = MIN(port->info.state, port->peer->info.state), mbps = port_rate_mbps(port);

	json_object_update_new(object,
			       json_pack("{s:s?, s:o, s:s?, s:o}", "state",
					 state ? port_state_name(state) : NULL, "width",
					 count_or_null(port_lanes(port)), "speed",
					 port_speed(port) ? speed_name(port_speed(port)) : NULL,
					 "gbps", mbps ? json_real(mbps / 1000.0) : json_null()));
	return object;
}

/* One item a line, so that a large fabric is never in memory as JSON, and diff(1) is of use. */
static void write_item(FILE *out, json_t *item, bool last)
{
	char *text = json_dumps(item, JSON_ENSURE_ASCII);

	fprintf(out, "    %s%s\n", text, last ? "" : ",");
	free(text);
	json_decref(item);
}

static void export_json(FILE *out, const struct fabric *fabric)
{
	struct node **nodes = sorted_nodes(fabric);
	size_t count;
	struct port **cables = sorted_cables(fabric, &count);
	struct tiers tiers;

	tiers_find(&tiers, fabric);
	fputs("{\n  \"nodes\": [\n", out);
	for (size_t i = 0; i < fabric->num_nodes; i++)
		write_item(out, describe_node(nodes[i], &tiers), i + 1 == fabric->num_nodes);
	fputs("  ],\n  \"links\": [\n", out);
	for (size_t i = 0; i < count; i++)
		write_item(out, describe_link(cables[i]), i + 1 == count);
	fputs("  ]\n}\n", out);
	tiers_clear(&tiers);
	free(cables);
	free(nodes);
}

static bool has_few_hosts(const struct fabric *fabric)
{
	size_t hosts = 0;

	for_each_node(node, fabric)
		hosts += node_is_host(node);
	return hosts <= MOST_HOSTS_DRAWN;
}

static int write_for_scheduler(enum format format, const struct fabric *fabric, bool json,
			       const json_t *keys, struct error *err)
{
	struct host_tree tree;

	if (host_tree_find(&tree, fabric, err))
		return -1;
	if (format == FORMAT_SLURM)
		export_slurm(stdout, &tree);
	else if (format == FORMAT_SLURM_BLOCK)
		export_slurm_block(stdout, &tree);
	else if (format == FORMAT_SLURM_YAML)
		export_slurm_yaml(stdout, &tree);
	else if (format == FORMAT_KUEUE)
		export_kueue(stdout, &tree, keys);
	else if (format == FORMAT_VOLCANO)
		export_volcano(stdout, &tree);
	else
		export_kubernetes(stdout, &tree, keys, json);
	host_tree_clear(&tree);
	return 0;
}

static int write_format(enum format format, const struct fabric *fabric, bool json, bool each_host,
			struct error *err)
{
	if (format == FORMAT_HOSTS)
		return export_hosts(stdout, fabric, json, err);
	if (format == FORMAT_DOT)
		export_dot(stdout, fabric, each_host || has_few_hosts(fabric));
	else if (format == FORMAT_CSV)
		export_csv(stdout, fabric);
	else
		export_json(stdout, fabric);
	return 0;
}

static enum format take_format(struct invocation *call)
{
	static const char *const names[] = { "slurm",	"slurm-block", "slurm-yaml", "kueue",
					     "volcano", "kubernetes",  "dot",	     "csv",
					     "json",	"hosts" };
	const char *word = optind < call->argc ? call->argv[optind++] : call->json ? "json" : "";

	for (enum format format = 0; format < NUM_FORMATS; format++) {
		if (strcasecmp(word, names[format]) != 0)
			continue;
		if (call->json && format < FORMAT_JSON && format != FORMAT_KUBERNETES)
			command_usage_error(
				call,
				"--json goes with the formats json, hosts and kubernetes only");
		return format;
	}
	command_usage_error(
		call,
		"name a format: slurm, slurm-block, slurm-yaml, kubernetes, kueue, volcano, dot, csv, json or hosts");
}

static int run_export(struct invocation *call)
{
	static const struct option flags[] = { { "all", no_argument, NULL, 'a' },
					       { "labels", required_argument, NULL, FLAG_LABELS },
					       FROM_FLAG,
					       PRESENT_FLAGS,
					       COMMON_FLAGS };
	struct present present = { 0 };
	bool each_host = false, is_of_file;
	const char *labels = NULL;
	json_t *keys = NULL;
	size_t absent = 0;
	enum format format;
	struct error err;
	int failed;

	for (int code; (code = command_next_flag(call, "a" PORT_LETTERS, flags)) != -1;)
		if (code == FLAG_LABELS)
			labels = optarg;
		else
			each_host |= !present_take_flag(call, &present, code);
	format = take_format(call);
	if (optind < call->argc && !present.source.from)
		present.source.from = call->argv[optind++];
	command_no_more_arguments(call);
	if (labels && format != FORMAT_KUBERNETES && format != FORMAT_KUEUE)
		command_usage_error(call,
				    "--labels goes with the formats kubernetes and kueue only");
	if (labels)
		keys = export_read_label_keys(labels, &err);
	if (labels && !keys)
		command_usage_error(call, "in --labels, %s", err.text);

	is_of_file = present.source.from;
	failed = present_load(call, &present, &err);
	if (!failed && present.provenance == FROM_SCAN)
		mad_session_warn_of_gaps(present.fabric);
	if (!failed && format < FORMAT_DOT && !is_of_file)
		absent = present_add_absent_hosts(call, &present);
	if (absent)
		log_warning(
			"listed %zu adapter%s that weftd knows, but that %s not in the subnet now",
			absent, plural(absent), absent == 1 ? "is" : "are");
	if (!failed && format < FORMAT_DOT)
		failed = write_for_scheduler(format, present.fabric, call->json, keys, &err);
	else if (!failed)
		failed = write_format(format, present.fabric, call->json, each_host, &err);
	json_decref(keys);
	present_close(&present);
	return failed ? command_fail(&err) : EXIT_SUCCESS;
}

const struct command export_command = {
	.name = "export",
	.summary = "Print the topology for a scheduler, Graphviz, a spreadsheet or MPI",
	.help = "Usage: weft export [FLAG...] FORMAT [TOPOLOGY-FILE]\n"
		"  -a, --all               dot: draw each host, even if there are more than 64\n"
		"  --labels KEY,...        kubernetes, kueue: the labels' keys, from the leaves up\n" FROM_HELP
			PRESENT_HELP "\nFormats:\n"
		"  slurm                   topology.conf, for the tree plugin\n"
		"  slurm-block             topology.conf, for the block plugin\n"
		"  slurm-yaml              topology.yaml, with both\n"
		"  kubernetes              commands that label the nodes\n"
		"  kueue                   a Topology over those labels\n"
		"  volcano                 HyperNodes\n"
		"  dot                     a drawing for Graphviz\n"
		"  csv                     a row for each cable; weft diff takes it as a plan\n"
		"  json                    nodes and links\n"
		"  hosts                   a host file, in the order in which to place ranks\n\n"
		"Examples:\n  weft export slurm > topology.conf\n  weft export dot | dot -Tsvg > fabric.svg\n",
	.run = run_export,
};
