/* The table of ctl's commands, and those that change the fabric. */
#include "sim/server/control.h"

#include <string.h>

#include "fabric/names.h"
#include "sim/model/replay.h"
#include "sim/server/conditions.h"
#include "sim/server/control_private.h"
#include "util/macros.h"
#include "util/text.h"

#define DEFAULT_REBOOT_NS NS_PER_SEC

static int run_set(struct call *call)
{
	int result =
		condition_set(sim_conditions(call->sim), call->words[0], call->words[1], call->err);

	return result > 0 ? error_set(call->err,
				      "no condition is called \"%s\"; see weft-sim ctl --help",
				      call->words[0]) :
			    result;
}

static int run_clear(struct call *call)
{
	sim_clear_findings(call->sim);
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

static int run_retrain(struct call *call)
{
	uint64_t ns;

	if (parse_time(call->words[0], &ns, call->err) || need_cable(call))
		return -1;
	sim_retrain(call->ports[0], ns);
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

static int run_adaptive(struct call *call)
{
	if (!node_is_switch(call->nodes[0]))
		return error_set(call->err, "%s is not a switch", node_label(call->nodes[0]).text);
	return switch_node(call, sim_set_adaptive_routing);
}

static int run_dismiss(struct call *call)
{
	if (sim_dismiss(call->nodes[0]))
		return 0;
	return error_set(call->err, "no captured manager runs on %s",
			 node_label(call->nodes[0]).text);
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
		      end_port_of(&call->nodes[1]->ports[1])->guid);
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
	"fec-corrected-blocks",
	"fec-uncorrectable-blocks",
	"local-physical-errors",
	"malformed-packets",
	"rcv-buffer-overruns",
	"dlid-mapping-errors",
	"vl-mapping-errors",
	"looping-errors",
	"inactive-discards",
	"mtu-discards",
	"lifetime-discards",
	"hoq-discards",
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
	bool has_json;
} commands[] = {
	{ "status", "", "counts of ports, packets and findings", report_status, true },
	{ "sent", "NODE", "counts of the Gets and Sets that NODE has sent", report_sent, true },
	{ "check", "[NODE]", "judge what is cabled to NODE; exit 1 on a fault", report_check,
	  true },
	{ "violations", "", "list them by rule; exit 1 if there are any", report_violations, true },
	{ "refusals", "", "list what was refused or dropped without blame", report_refusals, true },
	{ "route", "NODE NODE", "follow the tables; exit 1 if data would not arrive", report_route,
	  true },
	{ "topology", "", "print the cabling and LIDs as they are now", report_topology, false },
	{ "functions", "", "list the virtual functions that run", report_functions, false },
	{ "clear", "", "forget the violations and refusals", run_clear, false },
	{ "pull", "NODE PORT", "pull a cable", run_pull, false },
	{ "mend", "NODE PORT", "put it back", run_mend, false },
	{ "plug", "NODE PORT NODE PORT", "plug in a new cable, or move one", run_plug, false },
	{ "degrade", "NODE PORT RATE", "retrain at no more than RATE; 12xXDR undoes it",
	  run_degrade, false },
	{ "retrain", "NODE PORT TIME", "take a link down; it comes up after TIME", run_retrain,
	  false },
	{ "silence", "NODE on|off", "keep the links up but answer nothing", run_silence, false },
	{ "adaptive", "NODE on|off", "leave adaptive routing on, as NVIDIA's manager does",
	  run_adaptive, false },
	{ "power", "NODE on|off", "switch a node off, or on again", run_power, false },
	{ "reboot", "NODE [TIME]", "off for TIME, by default 1s", run_reboot, false },
	{ "dismiss", "NODE", "end the stand-in for a captured manager", run_dismiss, false },
	{ "clone", "NODE NODE", "reboot the first with the GUIDs of the second", run_clone, false },
	{ "describe", "NODE TEXT", "change the description, with trap 144", run_describe, false },
	{ "trap", "NODE PORT NUMBER", "raise a trap", run_trap, false },
	{ "count", "NODE PORT COUNTER N", "add N to a counter such as symbol-errors", run_count,
	  false },
	{ "grow", "NODE PORT COUNTER N", "add N every second", run_grow, false },
	{ "virtualize", "NODE PORT READING", "choose how a port answers for virtual ports",
	  run_virtualize, false },
	{ "start", "NODE PORT INDEX GUID [TEXT]", "start a virtual function, or move it here",
	  run_start_function, false },
	{ "stop", "FUNCTION", "stop a virtual function", run_stop_function, false },
	{ "set", "CONDITION VALUE", "change a condition", run_set, false },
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

static void refuse_command(const char *word, struct error *err)
{
	const char *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_is_nearer(word, commands[i].name, nearest))
			nearest = commands[i].name;
	if (nearest)
		error_format(err, "unknown command \"%s\"; did you mean \"%s\"?", word, nearest);
	else
		error_format(err, "unknown command \"%s\"; see weft-sim ctl --help", word);
}

int control_run(struct sim *sim, char **argv, bool json, FILE *out)
{
	const struct command *command = commands;
	struct error err;
	struct call call = { .sim = sim, .out = out, .json = json, .err = &err };
	int status = -1;

	while (command < commands + ARRAY_SIZE(commands) && strcmp(command->name, argv[0]) != 0)
		command++;
	if (command == commands + ARRAY_SIZE(commands))
		refuse_command(argv[0], &err);
	else if (json && !command->has_json)
		error_format(&err, "%s has no --json", command->name);
	else if (!bind_words(command, argv + 1, &call))
		status = command->run(&call);
	if (status >= 0)
		return status;
	fputs(err.text, out);
	return EXIT_USAGE;
}
