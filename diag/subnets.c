/* weft subnets: the subnets that this host's ports are in, and a weftd for each. */
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "diag/source.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"

struct member {
	struct port_choice port;
	struct member *first; /* of the local ports in its subnet; NULL without link */
	/* Of a subnet's first port. */
	size_t nodes, managers;
	bool is_managed_here, is_started;
	struct error trouble;
};

struct survey {
	struct member *members;
	size_t count;
};

static const struct local_port *shown(const struct member *member)
{
	return &member->port.gsi;
}

/* One for each port that can send SMPs, though it may show as several. */
static int list_ports(struct survey *survey, struct error *err)
{
	struct local_port *ports;
	size_t count = local_ports_list(&ports);
	struct port_choice choice;
	struct error unused;

	survey->members = xcalloc(count, sizeof(*survey->members));
	for (const struct local_port *port = ports; port < ports + count; port++) {
		struct port_wish wish = { .guid = port->guid };

		if (!local_port_choose(ports, count, &wish, &choice, &unused) &&
		    choice.gsi.num == port->num && !strcmp(choice.gsi.device, port->device))
			survey->members[survey->count++].port = choice;
	}
	if (!survey->count)
		local_port_choose(ports, count, &(struct port_wish){ 0 }, &choice, err);
	free(ports);
	return survey->count ? 0 : -1;
}

static void explore(const struct invocation *call, struct survey *survey, struct member *first,
		    uint64_t m_key)
{
	struct source source = { .wish.guid = first->port.smi.guid, .m_key = m_key, .quiet = true };
	const struct fabric *fabric = source_fabric(call, &source, &first->trouble);

	first->first = first;
	if (fabric) {
		first->trouble.text[0] = '\0';
		first->nodes = fabric->num_nodes;
		for_each_node(node, fabric)
			for_each_port(port, node)
				first->managers += is_end_port(port) && port_has(port, CAP_IS_SM);
		local_port_check_manageable(&first->port, &first->trouble);
	}
	for (struct member *each = first; each < survey->members + survey->count; each++) {
		if (fabric && fabric_find_port(fabric, each->port.smi.guid))
			each->first = first;
		first->is_managed_here |=
			each->first == first && each->port.smi.capabilities & CAP_IS_SM;
	}
	source_close(&source);
}

struct unit {
	char name[32];
};

static struct unit unit_of(const struct member *member)
{
	struct unit unit;

	snprintf(unit.name, sizeof(unit.name), "weftd@0x%016" PRIx64, member->port.smi.guid);
	return unit;
}

static int enable_unit(const char *unit, struct error *err)
{
	const char *const words[] = { "systemctl", "--quiet", "enable", "--now", unit, NULL };
	int status, error;
	pid_t child;

	error = posix_spawnp(&child, words[0], NULL, NULL, (char *const *)words, environ);
	if (error)
		return error_set(
			err,
			"cannot run systemctl: %s; without systemd, start one weftd for each subnet with -g and --state-dir",
			strerror(error));
	if (waitpid(child, &status, 0) < 0 || status)
		return error_set(err, "systemctl could not start %s; see journalctl -u %s", unit,
				 unit);
	return 0;
}

static void print_member(const struct member *member)
{
	const struct local_port *port = shown(member);

	printf("%s port %d (0x%016" PRIx64 "): ", port->device, port->num, port->guid);
	if (!member->first) {
		puts("no link");
	} else if (member->first != member) {
		printf("in the same subnet as %s port %d\n", shown(member->first)->device,
		       shown(member->first)->num);
	} else if (!member->nodes) {
		puts("its subnet cannot be read");
	} else {
		printf("a subnet of %zu nodes with the prefix 0x%016" PRIx64 "; ", member->nodes,
		       port->gid_prefix);
		if (member->is_started)
			printf("started %s\n", unit_of(member).name);
		else
			puts(member->is_managed_here ? "a manager runs on this host" :
			     member->managers	     ? "a manager runs elsewhere" :
						       "it has no manager");
	}
}

static json_t *member_json(const struct member *member)
{
	const struct member *first = member->first;
	const struct local_port *port = shown(member);
	json_t *object =
		json_pack("{s:o, s:i, s:o, s:b}", "device", json_line(port->device), "port",
			  port->num, "guid", json_guid(port->guid), "link", !!first);

	if (first)
		json_object_update_new(
			object,
			json_pack("{s:o, s:o, s:I, s:I, s:b, s:o}", "subnet_of",
				  json_guid(shown(first)->guid), "subnet_prefix",
				  json_guid(port->gid_prefix), "nodes", (json_int_t)first->nodes,
				  "managers", (json_int_t)first->managers, "managed_here",
				  first->is_managed_here, "started",
				  json_line(member->is_started ? unit_of(member).name : NULL)));
	return object;
}

/* Returns whether the subnet has a manager now. */
static bool settle(struct member *first, bool manage)
{
	if (manage && !first->trouble.text[0] && !first->is_managed_here)
		first->is_started = !enable_unit(unit_of(first).name, &first->trouble);
	if (first->trouble.text[0] && (manage || !first->managers)) {
		log_error("%s", first->trouble.text);
		return false;
	}
	return first->managers || first->is_started;
}

static void report(const struct invocation *call, const struct survey *survey)
{
	json_t *list = call->json ? json_array() : NULL;

	for (size_t i = 0; i < survey->count; i++) {
		if (list)
			json_array_append_new(list, member_json(&survey->members[i]));
		else
			print_member(&survey->members[i]);
	}
	if (list)
		command_print_json(list);
}

static int run_subnets(struct invocation *call)
{
	static const struct option flags[] = { { "manage", no_argument, NULL, FLAG_AFTER_SOURCE },
					       { "m_key", required_argument, NULL, 'y' },
					       COMMON_FLAGS };
	struct source given = { 0 };
	struct survey survey = { 0 };
	bool manage = false, fine = true;
	struct error err;

	for (int code; (code = command_next_flag(call, "y:", flags)) != -1;)
		manage |= !source_take_flag(call, &given, code);
	command_no_more_arguments(call);
	if (list_ports(&survey, &err)) {
		free(survey.members);
		return command_fail(&err);
	}
	for (struct member *each = survey.members; each < survey.members + survey.count; each++) {
		if (each->first || !each->port.smi.has_link)
			continue;
		explore(call, &survey, each, given.m_key);
		fine &= settle(each, manage);
	}
	report(call, &survey);
	free(survey.members);
	return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command subnets_command = {
	.name = "subnets",
	.summary = "List the subnets of this host's ports, or start a weftd for each",
	.help = "Usage: weft subnets [--manage] [-y KEY] [--json]\n"
		"  --manage         enable and start weftd@GUID for each subnet that has no manager on this host\n"
		"  -y, --m_key KEY  the M_Key to send\n\n"
		"Two ports in one subnet get one weftd. Exits with 1 if a subnet is left without a manager.\n\n"
		"Example:\n  sudo weft subnets --manage\n",
	.run = run_subnets,
};
