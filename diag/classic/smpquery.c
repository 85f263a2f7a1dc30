/* weft smpquery: one subnet management attribute of one node. */
#include "diag/classic/smpquery.h"

#include <infiniband/mad.h>
#include <string.h>

#include "diag/classic/fields.h"
#include "diag/classic/survey.h"
#include "fabric/topology_write.h"
#include "mad/fec.h"
#include "mad/field.h"
#include "util/json.h"

#define DESCRIPTION_COLUMNS 32

static void show(const struct smp_query *query, const uint8_t *data, int first, int end)
{
	if (query->object)
		json_object_update_new(query->object, fields_json(data, first, end));
	else
		fields_print(data, first, end);
}

static void print_heading(const struct smp_query *query, const char *title, bool with_port)
{
	if (query->object)
		return;
	printf("# %s: %s", title, query->address.text);
	if (with_port)
		printf(" port %u", query->port);
	putchar('\n');
}

static const char *query_node_info(struct smp_query *query)
{
	uint8_t data[SMP_DATA_SIZE];

	if (smp_query_get(query, UMAD_SM_ATTR_NODE_INFO, 0, data))
		return "node info query failed";
	print_heading(query, "Node info", false);
	show(query, data, IB_NODE_FIRST_F, IB_NODE_LAST_F);
	return NULL;
}

static const char *query_description(struct smp_query *query)
{
	struct sighting at = { .route = query->route };
	const char *name;

	if (survey(&query->tool, &at, 1))
		return "node info query failed";
	name = topology_name(at.arrival->node);
	if (query->object) {
		json_object_set_new(query->object, "NodeDescription", json_string(name));
		return NULL;
	}
	fputs("Node Description:.", stdout);
	for (size_t column = strlen(name) + 1; column < DESCRIPTION_COLUMNS; column++)
		putchar('.');
	puts(name);
	return NULL;
}

static const char *query_port_info(struct smp_query *query)
{
	uint8_t data[SMP_DATA_SIZE];

	if (smp_query_get(query, UMAD_SM_ATTR_PORT_INFO,
			  query->port | (query->extended_speeds ? PORT_INFO_EXTENDED_SPEEDS : 0),
			  data))
		return "port info query failed";
	print_heading(query, "Port info", true);
	if (query->object)
		json_object_update_new(query->object, port_info_json(data, query->show_keys));
	else
		port_info_print(data, "", query->show_keys);
	return NULL;
}

/* libibmad names these four fields, but looks for them in the wrong bytes. */
static void show_newer_fec_modes(const struct smp_query *query, const uint8_t *data)
{
	static const char *const names[] = { "HDRFECModeSupported", "HDRFECModeEnabled",
					     "NDRFECModeSupported", "NDRFECModeEnabled" };

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++) {
		unsigned modes = bits_get(data, FEC_AT_HDR_MODES * 8 + i * 16, 16);

		if (query->object)
			json_set_count(query->object, names[i], modes);
		else
			field_print(names[i], "0x%04x", modes);
	}
}

static const char *query_extended_info(struct smp_query *query)
{
	struct sighting at = { .route = query->route };
	uint8_t data[SMP_DATA_SIZE];

	if (survey(&query->tool, &at, 1))
		return "node info query failed";
	if (!port_has2(at.arrival, CAP2_PORT_INFO_EXTENDED)) {
		error_format(&query->tool.err, "that node does not offer PortInfoExtended");
		return "port info extended not supported";
	}
	if (smp_query_get(query, UMAD_SM_ATTR_PORT_INFO_EXT, query->port, data))
		return "port info extended query failed";
	print_heading(query, "Port info Extended", true);
	show(query, data, IB_PORT_EXT_FIRST_F, IB_PORT_EXT_LAST_F);
	show_newer_fec_modes(query, data);
	return NULL;
}

static const char *query_switch_info(struct smp_query *query)
{
	uint8_t data[SMP_DATA_SIZE];

	if (smp_query_get(query, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		return "switch info query failed";
	print_heading(query, "Switch info", false);
	show(query, data, IB_SW_FIRST_F, IB_SW_LAST_F);
	return NULL;
}

static const char *query_mellanox_info(struct smp_query *query)
{
	uint8_t data[SMP_DATA_SIZE];

	if (smp_query_get(query, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, query->port, data))
		return "Mellanox ext port info query failed";
	print_heading(query, "MLNX ext Port info", true);
	show(query, data, IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, IB_MLNX_EXT_PORT_LAST_F);
	return NULL;
}

static const struct operation {
	struct operation_name name;
	smp_operation *run;
} operations[] = {
	{ { "NodeInfo", "NI" }, query_node_info },
	{ { "NodeDesc", "ND" }, query_description },
	{ { "PortInfo", "PI" }, query_port_info },
	{ { "PortInfoExtended", "PIE" }, query_extended_info },
	{ { "SwitchInfo", "SI" }, query_switch_info },
	{ { "PKeyTable", "PKeys" }, query_pkeys },
	{ { "SL2VLTable", "SL2VL" }, query_sl_to_vl },
	{ { "VLArbitration", "VLArb" }, query_arbitration },
	{ { "GUIDInfo", "GI" }, query_guids },
	{ { "MlnxExtPortInfo", "MEPI" }, query_mellanox_info },
};

/* The tables give a directed route to @target, so the whole way is directed, and keys are known. */
static int go_on_from(struct smp_query *query, const struct target *target, const char *word)
{
	struct dr_path rest = target_parse_path(&query->tool, word), *path = &query->route.path;
	struct port_info local;
	struct sighting at;

	if (target_local(&query->tool, &local) || survey_target(&query->tool, target, &at))
		return -1;
	if (at.route.path.hops + rest.hops > DR_MAX_HOPS)
		return error_set(&query->tool.err, "that route has more than %d hops", DR_MAX_HOPS);
	query->route = (struct smp_route){ .path = at.route.path };
	memcpy(path->ports + path->hops + 1, rest.ports + 1, rest.hops);
	path->hops += rest.hops;
	text_format(query->address.text, sizeof(query->address.text),
		    "Lid %u DR path slid %u; dlid 65535; %s", target->lid, local.lid,
		    dr_path_text(&rest).text);
	return 0;
}

static int carry_out(struct smp_query *query, bool combined)
{
	struct tool *tool = &query->tool;
	const char *name = tool_need_argument(tool, "an operation, such as NodeInfo");
	const char *address = tool_need_argument(tool, "an address");
	const char *rest = combined ? tool_need_argument(tool, "a route from that LID") : NULL;
	const char *port = tool_next_argument(tool), *failure;
	const struct operation *operation = FIND_OPERATION(operations, name);
	struct target target;

	command_no_more_arguments(tool->call);
	if (port)
		query->port = command_number(tool->call, "the port", port, 0, UINT8_MAX);
	if (!operation)
		return tool_fail_unknown(tool, name);
	if (tool_open(tool))
		return tool_fail(tool, NULL);
	if (target_find(tool, address, port ? (int)query->port : NO_PORT, &target))
		return target_fail(tool, "destination port", address);
	if (!port && !rest && target.port != NO_PORT)
		query->port = target.port;
	query->route = target.route;
	query->address = target_text(&target);
	if (rest && go_on_from(query, &target, rest))
		return tool_fail(tool, NULL);
	failure = operation->run(query);
	if (failure)
		return tool_fail_operation(tool, name, failure);
	if (query->object)
		command_print_json(json_incref(query->object));
	return EXIT_SUCCESS;
}

static int run_smpquery(struct invocation *call)
{
	static const struct option flags[] = { { "combined", no_argument, NULL, 'c' },
					       { "extended", no_argument, NULL, 'x' },
					       { "show_keys", no_argument, NULL, 'K' },
					       DIRECT_FLAG,
					       ADDRESS_FLAGS,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct smp_query query = { .tool.call = call };
	bool combined = false;
	int status;

	for (int code; (code = tool_next_flag(&query.tool, "cxKDs:" ADDRESS_LETTERS TOOL_LETTERS,
					      flags)) != -1;) {
		if (code == 'c')
			combined = true;
		else if (code == 'x')
			query.extended_speeds = true;
		else if (code == 'K')
			query.show_keys = true;
		else
			tool_take_address_flag(&query.tool, code);
	}
	query.object = call->json ? json_object() : NULL;
	status = carry_out(&query, combined);
	json_decref(query.object);
	return tool_finish(&query.tool, status);
}

const struct command smpquery_command = {
	.name = "smpquery",
	.summary = "Read one subnet management attribute of a node",
	.help = "Usage: weft smpquery [FLAG...] [--json] OPERATION ADDRESS [PORT]\n"
		"Operations, in any case: NodeInfo (NI), NodeDesc (ND), PortInfo (PI),\n"
		"PortInfoExtended (PIE), SwitchInfo (SI), PKeyTable (PKeys), SL2VLTable (SL2VL),\n"
		"VLArbitration (VLArb), GUIDInfo (GI), MlnxExtPortInfo (MEPI).\n"
		"  -c, --combined          the address is a LID and then a directed route from there\n"
		"  -x, --extended          ask for PortInfo with extended speeds\n"
		"  -K, --show_keys         show the M_Key\n" ADDRESS_HELP DIRECT_HELP SM_PORT_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft smpquery portinfo leaf1:17\n",
	.run = run_smpquery,
};
