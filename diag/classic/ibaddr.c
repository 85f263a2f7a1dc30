/* weft ibaddr: the GID and the LIDs of a port. */
#include "diag/classic/target.h"
#include "util/json.h"

struct request {
	bool gid, lids, decimal;
	const char *address; /* NULL for the local port */
	unsigned port;
};

static void print_address(const struct request *request, struct gid gid,
			  const struct port_info *info, bool json)
{
	unsigned last = info->lid + (1U << info->lmc) - 1;

	if (json) {
		command_print_json(json_pack("{s:s, s:o, s:i, s:i}", "gid", gid_text(gid).text,
					     "guid", json_guid(gid.guid), "lid", info->lid,
					     "last_lid", last));
		return;
	}
	if (request->gid)
		printf("GID %s ", gid_text(gid).text);
	if (request->decimal)
		printf("LID start %u end %u", info->lid, last);
	else if (request->lids)
		printf("LID start 0x%x end 0x%x", info->lid, last);
	putchar('\n');
}

static int ask(struct tool *tool, const struct request *request)
{
	struct smp_question asked[] = { { .attribute = UMAD_SM_ATTR_NODE_INFO },
					{ .attribute = UMAD_SM_ATTR_PORT_INFO,
					  .modifier = request->port } };
	struct target target = { 0 };
	struct port_info port;
	struct node_info node;

	if (tool_open(tool))
		return tool_fail(tool, NULL);
	if (request->address && target_find(tool, request->address, NO_PORT, &target))
		return target_fail(tool, "destination port", request->address);
	asked[0].route = asked[1].route = target.route;
	if (tool_ask(tool, asked, ARRAY_SIZE(asked)))
		return tool_fail(tool, "can't resolve requested address");
	node_info_decode(asked[0].data, &node);
	port_info_decode(asked[1].data, &port);
	print_address(request, (struct gid){ port.gid_prefix, node.port_guid }, &port,
		      tool->call->json);
	return EXIT_SUCCESS;
}

static int run_ibaddr(struct invocation *call)
{
	static const struct option flags[] = { { "gid_show", no_argument, NULL, 'g' },
					       { "lid_show", no_argument, NULL, 'l' },
					       { "Lid_show", no_argument, NULL, 'L' },
					       { "Guid", no_argument, NULL, 'G' },
					       { "sm_port", required_argument, NULL, 's' },
					       DIRECT_FLAG,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct tool tool = { .call = call };
	struct request request = { 0 };
	const char *port;

	for (int code; (code = tool_next_flag(&tool, "glLGDs:" TOOL_LETTERS, flags)) != -1;) {
		if (code == 'g')
			request.gid = true;
		else if (code == 'l' || code == 'L')
			request.lids = true;
		else
			tool_take_address_flag(&tool, code);
		request.decimal |= code == 'L';
	}
	if (!request.gid && !request.lids)
		request.gid = request.lids = true;
	request.address = tool_next_argument(&tool);
	port = tool_next_argument(&tool);
	command_no_more_arguments(call);
	request.port = port ? command_number(call, "the port", port, 0, NODE_MAX_PORTS) : 0;
	return tool_finish(&tool, ask(&tool, &request));
}

const struct command ibaddr_command = {
	.name = "ibaddr",
	.summary = "Show the GID and the LIDs of a port",
	.help = "Usage: weft ibaddr [FLAG...] [--json] [ADDRESS]\n"
		"  -g, --gid_show          only the GID\n"
		"  -l, --lid_show          only the LIDs\n"
		"  -L, --Lid_show          only the LIDs, in decimal\n"
		"  -G, --Guid              a number is a GUID, however small\n" DIRECT_HELP
			SM_PORT_HELP NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft ibaddr -L node7\n",
	.run = run_ibaddr,
};
