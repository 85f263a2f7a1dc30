/* The commands of ctl for virtual functions. */
#include <inttypes.h>
#include <string.h>

#include "fabric/names.h"
#include "sim/model/function.h"
#include "sim/server/conditions.h"
#include "sim/server/control_private.h"

static void print_function(FILE *out, const struct port *function)
{
	const struct port *port = sim_physical_port(function);

	fprintf(out, "0x%016" PRIx64 " \"%s\" at \"%s\":%u index %u: %s, LID %u, P_Keys",
		sim_guid(function, 0), function->node->name, port->node->name, port->num,
		function_of(function)->index, port_state_name(function->info.state),
		function->info.lid);
	for (unsigned i = 0; i < pkey_capacity(function); i++)
		if (sim_pkey(function, i) & PKEY_MEMBER_MASK)
			fprintf(out, " 0x%04x", sim_pkey(function, i));
	fputc('\n', out);
}

int report_functions(struct call *call)
{
	for_each_node(node, sim_fabric(call->sim))
		for_each_external_port(port, node)
			for_each_function(function, port)
				print_function(call->out, function);
	return 0;
}

static int need_adapter(struct call *call)
{
	if (call->nodes[0]->type == NODE_CA)
		return 0;
	return error_set(call->err, "%s is not an adapter", node_label(call->nodes[0]).text);
}

int run_virtualize(struct call *call)
{
	uint64_t number;

	if (need_adapter(call) ||
	    parse_number(call->words[0], SIM_READINGS - 1, &number, call->err))
		return -1;
	sim_virtualize(call->ports[0],
		       &(struct sim_virtualization){ .reading = sim_reading(number) });
	return 0;
}

int run_start_function(struct call *call)
{
	struct sim_function wanted = { .description = call->words[2] };
	struct port *function = sim_find_function(call->sim, call->words[1]);
	uint64_t index;

	if (need_adapter(call) || parse_number(call->words[0], UINT16_MAX, &index, call->err) ||
	    (!function && parse_number(call->words[1], UINT64_MAX, &wanted.guid, call->err)))
		return -1;
	if (!index)
		return error_set(call->err, "index 0 is the physical port");
	if (wanted.description && strlen(wanted.description) > NODE_DESCRIPTION_MAX)
		return error_set(call->err, "a description has at most %d bytes",
				 NODE_DESCRIPTION_MAX);
	if (!function)
		function = sim_add_function(call->sim, &wanted);
	else if (wanted.description)
		node_set_description(function->node, wanted.description);
	sim_start_function(function, call->ports[0], index);
	return 0;
}

int run_stop_function(struct call *call)
{
	struct port *function = sim_find_function(call->sim, call->words[0]);

	if (!function)
		return error_set(call->err, "no function has the description or GUID \"%s\"",
				 call->words[0]);
	sim_stop_function(function);
	return 0;
}
