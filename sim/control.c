/* Faults, conditions and reports, from words. */
#include "sim/control.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "fabric/topology_write.h"
#include "mad/wire.h"
#include "util/macros.h"
#include "util/text.h"

#define LONGEST_TIME_NS	  (3600 * NS_PER_SEC)
#define DEFAULT_REBOOT_NS NS_PER_SEC

/* A command with its leading nodes and ports looked up. Handlers return -1 for a bad word. */
struct call {
	struct sim *sim;
	struct node *nodes[2];
	struct port *ports[2];
	char **words; /* the rest */
	FILE *out;
	struct error *err;
};

static int parse_time(const char *text, uint64_t *ns, struct error *err)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units) && unit != text; i++) {
		if ((!strcmp(unit, units[i].name) || (!*unit && number == 0)) && number >= 0 &&
		    number * units[i].ns <= (double)LONGEST_TIME_NS) {
			*ns = (uint64_t)(number * units[i].ns);
			return 0;
		}
	}
	return error_set(err, "\"%s\" is not a time of up to an hour, such as 50us, 10ms or 2s",
			 text);
}

static int parse_number(const char *text, uint64_t max, uint64_t *value, struct error *err)
{
	if (text_to_number(text, max, value))
		return 0;
	return error_set(err, "\"%s\" is not a number from 0 to %" PRIu64, text, max);
}

static int parse_share(const char *text, double *share, struct error *err)
{
	char *end;
	double number = strtod(text, &end);
	bool percent = !strcmp(end, "%");

	if (end == text || (*end && !percent) || !(number >= 0 && number <= (percent ? 100 : 1)))
		return error_set(err, "\"%s\" is not a share such as 0.05 or 5%%", text);
	*share = percent ? number / 100 : number;
	return 0;
}

int condition_set(struct sim_conditions *conditions, const char *name, const char *value,
		  struct error *err)
{
	uint64_t depth;

	if (!strcmp(name, "latency"))
		return parse_time(value, &conditions->hop_ns, err);
	if (!strcmp(name, "service"))
		return parse_time(value, &conditions->service_ns, err);
	if (!strcmp(name, "jitter"))
		return parse_time(value, &conditions->jitter_ns, err);
	if (!strcmp(name, "training"))
		return parse_time(value, &conditions->training_ns, err);
	if (!strcmp(name, "loss"))
		return parse_share(value, &conditions->loss, err);
	if (strcmp(name, "vl15-queue") != 0)
		return 1;
	if (parse_number(value, UINT16_MAX, &depth, err))
		return -1;
	conditions->vl15_queue = depth;
	return 0;
}

void conditions_help(FILE *out, const char *prefix)
{
	static const char *const lines[] = {
		"latency TIME   for each cable crossed, such as 200ns",
		"service TIME   for each SMP that a device answers",
		"jitter TIME    a random extra on that",
		"training TIME  until a link comes up; 10ms at first",
		"vl15-queue N   SMPs that a device holds before it drops more",
		"loss SHARE     of packets lost, such as 5%",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		fprintf(out, "  %s%s\n", prefix, lines[i]);
}

static int run_set(struct call *call)
{
	int result =
		condition_set(sim_conditions(call->sim), call->words[0], call->words[1], call->err);

	return result > 0 ? error_set(call->err, "no condition is called \"%s\"", call->words[0]) :
			    result;
}

static int run_status(struct call *call)
{
	size_t switches = 0, cabled = 0, active = 0, hosts = 0, settled = 0;

	for_each_node(node, sim_fabric(call->sim)) {
		switches += node_is_switch(node);
		for_each_external_port(port, node) {
			const struct sim_host *host = port_is_end(port) ? sim_host(port) : NULL;

			cabled += port->peer != NULL;
			active += port->info.state == PORT_ACTIVE;
			hosts += host != NULL;
			settled += host && host->settled;
		}
	}
	fprintf(call->out, "nodes %zu\nswitches %zu\ncabled_ports %zu\nactive_ports %zu\n",
		sim_fabric(call->sim)->num_nodes, switches, cabled, active);
	fprintf(call->out, "linux_hosts %zu\nsettled_hosts %zu\n", hosts, settled);
	fprintf(call->out, "smp_gets %" PRIu64 "\nsmp_sets %" PRIu64 "\npackets %" PRIu64 "\n",
		sim_smps(call->sim, NULL, UMAD_METHOD_GET, 0),
		sim_smps(call->sim, NULL, UMAD_METHOD_SET, 0), sim_packets(call->sim));
	fprintf(call->out, "violations %" PRIu64 "\nrefusals %" PRIu64 "\n",
		sim_violations(call->sim, NULL), sim_refusals(call->sim, NULL));
	return 0;
}

static void list_findings(struct call *call, bool violations)
{
	size_t count;
	const struct sim_finding *findings = sim_findings(call->sim, &count);

	for (const struct sim_finding *f = findings; f < findings + count; f++)
		if (f->is_violation == violations)
			fprintf(call->out, "%s (%" PRIu64 "): %s\n", f->rule, f->count,
				f->first.text);
}

static int run_violations(struct call *call)
{
	list_findings(call, true);
	return sim_violations(call->sim, NULL) ? EXIT_FAILURE : 0;
}

static int run_refusals(struct call *call)
{
	list_findings(call, false);
	return 0;
}

static int run_clear(struct call *call)
{
	sim_clear_findings(call->sim);
	return 0;
}

static int run_check(struct call *call)
{
	const struct port *from = sim_fabric(call->sim)->origin;

	if (call->nodes[0])
		for_each_external_port(port, call->nodes[0])
			if (from->node != port->node || (from->num && !from->peer))
				from = port_end(port);
	if (sim_check(from, call->err)) {
		fprintf(call->out, "%s\n", call->err->text);
		return EXIT_FAILURE;
	}
	fputs("All cabled ports are Active, every LID reaches every LID, and there is no loop.\n",
	      call->out);
	return 0;
}

static int run_topology(struct call *call)
{
	topology_write(call->out, sim_fabric(call->sim));
	return 0;
}

static int need_cable(struct call *call)
{
	return call->ports[0]->peer ?
		       0 :
		       error_set(call->err, "%s has no cable", port_label(call->ports[0]).text);
}

static int run_pull(struct call *call)
{
	if (need_cable(call))
		return -1;
	sim_pull(call->ports[0]);
	return 0;
}

static int run_mend(struct call *call)
{
	if (sim_mend(call->ports[0]))
		return 0;
	return error_set(call->err, "no cable was pulled from %s", port_label(call->ports[0]).text);
}

static int run_plug(struct call *call)
{
	sim_plug(call->ports[0], call->ports[1]);
	return 0;
}

static int run_degrade(struct call *call)
{
	enum link_speed speed;
	unsigned lanes;

	if (!rate_from_name(call->words[0], &lanes, &speed))
		return error_set(call->err, "\"%s\" is not a rate such as 1xSDR", call->words[0]);
	if (need_cable(call))
		return -1;
	sim_degrade(call->ports[0], lanes, speed);
	return 0;
}

static int switch_node(struct call *call, void (*set)(struct node *node, bool on))
{
	bool on = !strcmp(call->words[0], "on");

	if (!on && strcmp(call->words[0], "off") != 0)
		return error_set(call->err, "expected on or off, not \"%s\"", call->words[0]);
	set(call->nodes[0], on);
	return 0;
}

static int run_silence(struct call *call)
{
	return switch_node(call, sim_silence);
}

static int run_power(struct call *call)
{
	return switch_node(call, sim_power);
}

static int run_reboot(struct call *call)
{
	uint64_t down_ns = DEFAULT_REBOOT_NS;

	if (call->words[0] && parse_time(call->words[0], &down_ns, call->err))
		return -1;
	sim_reboot(call->nodes[0], down_ns);
	return 0;
}

static int run_clone(struct call *call)
{
	sim_set_guids(call->nodes[0], call->nodes[1]->guid,
		      port_end(&call->nodes[1]->ports[1])->guid);
	return run_reboot(call);
}

static int run_describe(struct call *call)
{
	if (strlen(call->words[0]) > NODE_DESCRIPTION_MAX)
		return error_set(call->err, "a description has at most %d bytes",
				 NODE_DESCRIPTION_MAX);
	sim_describe(call->nodes[0], call->words[0]);
	return 0;
}

static int run_trap(struct call *call)
{
	uint64_t number;

	if (parse_number(call->words[0], UINT16_MAX, &number, call->err))
		return -1;
	sim_raise_trap(call->ports[0], number);
	return 0;
}

static const char *const counter_names[SIM_COUNTERS] = {
	"symbol-errors",
	"link-recoveries",
	"link-downed",
	"rcv-errors",
	"rcv-remote-errors",
	"rcv-relay-errors",
	"xmit-discards",
	"xmit-constraint-errors",
	"rcv-constraint-errors",
	"link-integrity-errors",
	"buffer-overruns",
	"vl15-dropped",
	"xmit-data",
	"rcv-data",
	"xmit-packets",
	"rcv-packets",
	"xmit-wait",
};

static int change_counter(struct call *call,
			  void (*change)(struct port *, enum sim_counter, uint64_t))
{
	uint64_t amount;

	if (parse_number(call->words[1], UINT64_MAX, &amount, call->err))
		return -1;
	error_format(call->err, "no counter is called \"%.64s\"; there are", call->words[0]);
	for (int i = 0; i < SIM_COUNTERS; i++) {
		if (!strcmp(call->words[0], counter_names[i])) {
			change(call->ports[0], i, amount);
			return 0;
		}
		error_format(call->err, "%s %s", call->err->text, counter_names[i]);
	}
	return -1;
}

static int run_count(struct call *call)
{
	return change_counter(call, sim_counter_add);
}

static int run_grow(struct call *call)
{
	return change_counter(call, sim_counter_grow);
}

/* The words of each usage are what the command takes: NODE and PORT are looked up for it. */
static const struct command {
	const char *name, *usage, *summary;
	int (*run)(struct call *call);
} commands[] = {
	{ "status", "", "counts of ports, packets and findings", run_status },
	{ "check", "[NODE]", "judge what is cabled to NODE; exit 1 on a fault", run_check },
	{ "violations", "", "list them by rule; exit 1 if there are any", run_violations },
	{ "refusals", "", "list what was refused or dropped without blame", run_refusals },
	{ "clear", "", "forget both", run_clear },
	{ "topology", "", "print the cabling and LIDs as they are now", run_topology },
	{ "pull", "NODE PORT", "pull a cable", run_pull },
	{ "mend", "NODE PORT", "put it back", run_mend },
	{ "plug", "NODE PORT NODE PORT", "plug in a new cable, or move one", run_plug },
	{ "degrade", "NODE PORT RATE", "retrain at no more than RATE; 12xXDR undoes it",
	  run_degrade },
	{ "silence", "NODE on|off", "keep the links up but answer nothing", run_silence },
	{ "power", "NODE on|off", "switch a node off, or on again", run_power },
	{ "reboot", "NODE [TIME]", "off for TIME, by default 1s", run_reboot },
	{ "clone", "NODE NODE", "reboot the first with the GUIDs of the second", run_clone },
	{ "describe", "NODE TEXT", "change the description, with trap 144", run_describe },
	{ "trap", "NODE PORT NUMBER", "raise a trap", run_trap },
	{ "count", "NODE PORT COUNTER N", "add N to a counter such as symbol-errors", run_count },
	{ "grow", "NODE PORT COUNTER N", "add N every second", run_grow },
	{ "set", "CONDITION VALUE", "change a condition", run_set },
};

void control_help(FILE *out)
{
	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++)
		fprintf(out, "  %s %-*s %s\n", c->name, 26 - (int)strlen(c->name), c->usage,
			c->summary);
	fputs("Conditions:\n", out);
	conditions_help(out, "");
}

static struct port *find_port(struct node *node, const char *text, struct error *err)
{
	uint64_t number;

	if (text_to_number(text, node->num_ports, &number) && number)
		return &node->ports[number];
	error_format(err, "%s has ports 1 to %u, not \"%s\"", node_label(node).text,
		     node->num_ports, text);
	return NULL;
}

static int bind_words(const struct command *command, char **words, struct call *call)
{
	const char *usage = command->usage;
	int nodes = 0;

	call->words = words;
	for (; *usage && *words; usage += strcspn(usage, " "), usage += *usage == ' ', words++) {
		if (!strncmp(usage + (*usage == '['), "NODE", 4)) {
			call->nodes[nodes] = sim_find(call->sim, *call->words++, call->err);
			if (!call->nodes[nodes++])
				return -1;
		} else if (nodes && !strncmp(usage, "PORT", 4)) {
			call->ports[nodes - 1] =
				find_port(call->nodes[nodes - 1], *call->words++, call->err);
			if (!call->ports[nodes - 1])
				return -1;
		}
	}
	if (*words || (*usage && *usage != '['))
		return error_set(call->err, "usage: %s %s", command->name, command->usage);
	return 0;
}

int control_run(struct sim *sim, char **argv, FILE *out)
{
	const struct command *command = commands;
	struct error err;
	struct call call = { .sim = sim, .out = out, .err = &err };
	int status = -1;

	while (command < commands + ARRAY_SIZE(commands) && strcmp(command->name, argv[0]) != 0)
		command++;
	if (command == commands + ARRAY_SIZE(commands))
		error_format(&err, "unknown command \"%s\"; see weft-sim ctl --help", argv[0]);
	else if (!bind_words(command, argv + 1, &call))
		status = command->run(&call);
	if (status >= 0)
		return status;
	fputs(err.text, out);
	return EXIT_USAGE;
}
