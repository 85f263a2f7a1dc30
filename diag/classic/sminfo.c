/* weft sminfo: asks a subnet manager who it is. */
#include <inttypes.h>

#include "diag/classic/classic.h"
#include "fabric/names.h"
#include "util/json.h"

/* As the stock tool spells them. */
static const char *const state_words[] = { "SMINFO_NOTACT", "SMINFO_DISCOVER", "SMINFO_STANDBY",
					   "SMINFO_MASTER" };

static int find_master(struct mad_session *session, struct smp_route *route, struct error *err)
{
	uint8_t data[SMP_DATA_SIZE];
	struct port_info local;

	if (mad_session_get(session, route, UMAD_SM_ATTR_PORT_INFO, 0, data, err))
		return -1;
	port_info_decode(data, &local);
	route->lid = local.sm_lid;
	if (!lid_is_unicast(route->lid))
		return error_set(err,
				 "no subnet manager has configured %s; start one, such as weftd",
				 mad_session_port_name(session));
	return 0;
}

static void print_sm_info(const struct sm_info *info, unsigned lid, bool json)
{
	if (json)
		command_print_json(json_pack("{s:i, s:o, s:I, s:i, s:s}", "lid", lid, "guid",
					     json_guid(info->guid), "activity",
					     (json_int_t)info->activity, "priority", info->priority,
					     "state", sm_state_name(info->state)));
	else
		printf("sminfo: sm lid %u sm guid 0x%" PRIx64 ", activity count %" PRIu32
		       " priority %u state %u %s\n",
		       lid, info->guid, info->activity, info->priority, info->state,
		       info->state < ARRAY_SIZE(state_words) ? state_words[info->state] : "???");
}

static int run_sminfo(struct invocation *call)
{
	static const struct option flags[] = { { "Direct", no_argument, NULL, 'D' },
					       { "Lid", no_argument, NULL, 'L' },
					       CLASSIC_FLAGS };
	struct smp_route route = { 0 };
	struct classic classic = { 0 };
	struct mad_session *session;
	uint8_t data[SMP_DATA_SIZE];
	const char *address = NULL;
	bool direct = false, failed;
	struct sm_info info;
	struct error err;

	for (int letter; (letter = command_next_flag(call, "DL" CLASSIC_LETTERS, flags)) != -1;)
		if (!classic_take_flag(call, &classic, letter))
			direct = letter == 'D';
	if (optind < call->argc)
		address = call->argv[optind++];
	command_no_more_arguments(call);
	if (direct && (!address || !dr_path_parse(address, &route.path)))
		command_usage_error(call, "-D takes a directed route, such as 0,1,17");
	if (!direct && address)
		route.lid = command_number(call, "the LID", address, 1, LID_UNICAST_MAX);
	route.m_key = classic.m_key;

	session = classic_open(&classic, &err);
	if (!session)
		return classic_fail(&err);
	failed = (!address && find_master(session, &route, &err)) ||
		 mad_session_get(session, &route, UMAD_SM_ATTR_SM_INFO, 0, data, &err);
	mad_session_close(session);
	if (failed)
		return classic_fail(&err);
	sm_info_decode(data, &info);
	print_sm_info(&info, route.lid, call->json);
	return EXIT_SUCCESS;
}

const struct command sminfo_command = {
	.name = "sminfo",
	.summary = "Ask the master, or the subnet manager at an address, who it is",
	.help = "Usage: weft sminfo [FLAG...] [--json] [LID | -D ROUTE]\n"
		"  -D, --Direct      the address is a directed route\n"
		"  -L, --Lid         the address is a LID (the default)\n" CLASSIC_HELP
		"\nExample:\n  weft sminfo -D 0,1,17\n",
	.run = run_sminfo,
};
