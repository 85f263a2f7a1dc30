/* weft sminfo: asks a subnet manager who it is, or tells it to change its state. */
#include "diag/classic/target.h"
#include "fabric/names.h"
#include "mad/keyring.h"
#include "util/json.h"

struct request {
	const char *address; /* NULL for the master */
	unsigned control;    /* an enum sm_control, or 0 only to ask */
	struct sm_info info; /* what a Set says of its sender */
};

static int find_master(struct tool *tool, struct target *target)
{
	struct port_info local;

	if (target_local(tool, &local))
		return -1;
	*target = (struct target){ .route.lid = local.sm_lid, .lid = local.sm_lid };
	if (lid_is_unicast(local.sm_lid))
		return 0;
	return error_set(&tool->err,
			 "no subnet manager has configured %s; start one, such as weftd",
			 mad_session_port_name(tool->session));
}

static void print_sm_info(const struct sm_info *info, unsigned lid, bool json)
{
	static const char *const state_words[] = { "SMINFO_NOTACT", "SMINFO_DISCOVER",
						   "SMINFO_STANDBY", "SMINFO_MASTER" };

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

static int ask(struct tool *tool, const struct request *request)
{
	struct smp_question question = { .attribute = UMAD_SM_ATTR_SM_INFO,
					 .modifier = request->control,
					 .set = request->control };
	const struct keyring *keyring;
	struct target target;
	struct sm_info info;

	if (request->address ? target_find(tool, request->address, NO_PORT, &target) :
			       find_master(tool, &target))
		return tool_fail(tool, request->address || !tool->session ? NULL : "query");
	question.route = target.route;
	info = request->info;
	keyring = mad_session_keyring(tool->session);
	if (request->control)
		info.sm_key = keyring ? keyring->set.sm_key : KEYRING_DEFAULT_KEY;
	sm_info_encode(&info, question.data);
	if (tool_ask(tool, &question, 1)) {
		error_format(&tool->err, "%s; is a subnet manager running there?", tool->err.text);
		return tool_fail(tool, "query");
	}
	sm_info_decode(question.data, &info);
	print_sm_info(&info, target.lid, tool->call->json);
	return EXIT_SUCCESS;
}

static int run_sminfo(struct invocation *call)
{
	static const struct option flags[] = { { "state", required_argument, NULL, 's' },
					       { "priority", required_argument, NULL, 'p' },
					       { "activity", required_argument, NULL, 'a' },
					       DIRECT_FLAG,
					       ADDRESS_FLAGS,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct request request = { .info.state = SM_STANDBY };
	struct tool tool = { .call = call };
	bool describes_sender = false;
	const char *control;

	for (int code;
	     (code = tool_next_flag(&tool, "s:p:a:D" ADDRESS_LETTERS TOOL_LETTERS, flags)) != -1;) {
		if (code == 's')
			request.info.state = command_number(call, "-s", optarg, 0, SM_MASTER);
		else if (code == 'p')
			request.info.priority =
				command_number(call, "-p", optarg, 0, SM_PRIORITY_MAX);
		else if (code == 'a')
			request.info.activity = command_number(call, "-a", optarg, 0, UINT32_MAX);
		else
			tool_take_address_flag(&tool, code);
		describes_sender |= code == 's' || code == 'p' || code == 'a';
	}
	request.address = tool.addressing == ADDRESS_ANY ? tool_next_argument(&tool) :
							   tool_need_argument(&tool, "an address");
	control = tool_next_argument(&tool);
	command_no_more_arguments(call);
	if (control)
		request.control =
			command_number(call, "the modifier", control, 0, SM_CONTROL_DISCOVER);
	if (describes_sender && !request.control)
		command_usage_error(call,
				    "-s, -p and -a need an address and a modifier from 1 to 5");
	return tool_finish(&tool, ask(&tool, &request));
}

const struct command sminfo_command = {
	.name = "sminfo",
	.summary = "Ask the master, or the subnet manager at an address, who it is",
	.help = "Usage: weft sminfo [FLAG...] [--json] [ADDRESS [MODIFIER]]\n"
		"A modifier sends an order: 1 hand over, 2 acknowledge, 3 disable, 4 stand by,\n"
		"5 discover.\n"
		"  -s, --state N           the sender's state in an order, 0 to 3\n"
		"  -p, --priority N        its priority\n"
		"  -a, --activity N        its activity count\n"
		"  --sm_port LID           ask this manager for GUIDs\n" ADDRESS_HELP DIRECT_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft sminfo -D 0,1,17\n",
	.run = run_sminfo,
};
