/* weft saquery: from the command line to a question for the SA. */
#include "diag/classic/saquery.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

enum {
	FLAG_LID_PAIR = FLAG_TOOL,
	FLAG_GID_PAIR,
	FLAG_KEY,
	FLAG_FILTER
};

#define MOST_PATHS "127"
#define PARTS	   3

/* An argument such as LID/PORT/BLOCK has a component for each part. The first is a LID. */
/* clang-format off */
#define LID { 0, 16, 1 << 0 }
static const struct kind {
	struct operation_name name;
	char letter; /* of the flag that asks for it too */
	uint16_t attribute;
	const struct sa_form *form;
	struct component arguments[2][PARTS];
} kinds[] = {
	{ { "NodeRecord", "NR" }, 0, UMAD_SA_ATTR_NODE_REC, &node_form, { { LID } } },
	{ { "ClassPortInfo", "CPI" }, 'c', UMAD_ATTR_CLASS_PORT_INFO, &class_form, { { { 0 } } } },
	{ { "PortInfoRecord", "PIR" }, 0, UMAD_SA_ATTR_PORT_INFO_REC, &port_form,
	  { { LID, { 16, 8, 1 << 1 }, { 24, 8, 1 << 2 } } } },
	{ { "SL2VLTableRecord", "SL2VL" }, 0, UMAD_SA_ATTR_SLVL_REC, &sl_to_vl_form,
	  { { LID, { 16, 8, 1 << 1 }, { 24, 8, 1 << 2 } } } },
	{ { "PKeyTableRecord", "PKTR" }, 0, UMAD_SA_ATTR_PKEY_TABLE_REC, &pkey_form,
	  { { LID, { 32, 8, 1 << 2 }, { 16, 16, 1 << 1 } } } },
	{ { "VLArbitrationTableRecord", "VLAR" }, 0, UMAD_SA_ATTR_VL_ARB_REC, &arbitration_form,
	  { { LID, { 16, 8, 1 << 1 }, { 24, 8, 1 << 2 } } } },
	{ { "InformInfoRecord", "IIR" }, 'I', UMAD_SA_ATTR_INFORM_INFO_REC, &inform_form,
	  { { { 0, 128, 1 << 0 } } } },
	{ { "LinkRecord", "LR" }, 'x', UMAD_SA_ATTR_LINK_REC, &link_form,
	  { { LID, { 16, 8, 1 << 1 } }, { { 32, 16, 1 << 3 }, { 24, 8, 1 << 2 } } } },
	{ { "ServiceRecord", "SR" }, 'S', UMAD_SA_ATTR_SERVICE_REC, &service_form, { { { 0 } } } },
	{ { "PathRecord", "PR" }, 'p', UMAD_SA_ATTR_PATH_REC, &path_form, { { { 0 } } } },
	{ { "MCMemberRecord", "MCMR" }, 0, UMAD_SA_ATTR_MCMEMBER_REC, &member_form, { { { 0 } } } },
	{ { "LFTRecord", "LFTR" }, 0, UMAD_SA_ATTR_LINEAR_FT_REC, &lft_form,
	  { { LID, { 16, 16, 1 << 1 } } } },
	{ { "MFTRecord", "MFTR" }, 0, UMAD_SA_ATTR_MCAST_FT_REC, &mft_form,
	  { { LID, { 16, 4, 1 << 1 }, { 23, 9, 1 << 3 } } } },
	{ { "GUIDInfoRecord", "GIR" }, 0, UMAD_SA_ATTR_GUID_INFO_REC, &guid_form,
	  { { LID, { 16, 8, 1 << 1 } } } },
	{ { "SwitchInfoRecord", "SWIR" }, 0, UMAD_SA_ATTR_SWITCH_INFO_REC, &switch_form, { { LID } } },
	{ { "SMInfoRecord", "SMIR" }, 0, UMAD_SA_ATTR_SM_INFO_REC, &sm_form, { { LID } } },
};
/* clang-format on */

struct request {
	struct sa_query query;
	const struct kind *kind; /* NULL unless a flag has chosen it */
	int report; /* the letter of a flag that asks for more than one kind's records */
	struct sa_filter filter;
	char *from, *to; /* of --src-to-dst; to points into from */
};

static int take_part(struct sa_query *query, const char *part, const struct component *component,
		     bool is_lid, struct sa_question *question)
{
	uint16_t lid;
	int status;

	if (!*part)
		return EXIT_SUCCESS;
	if (!component->bits)
		command_usage_error(query->tool.call, "unexpected \"%.40s\" for this record", part);
	if (!is_lid) {
		component_select(question, component,
				 command_number(query->tool.call, "a part after /", part, 0,
						(1U << component->bits) - 1));
		return EXIT_SUCCESS;
	}
	status = sa_find_lid(query, part, &lid);
	component_select(question, component, lid);
	return status;
}

static int take_argument(struct sa_query *query, const char *word,
			 const struct component parts[PARTS], struct sa_question *question)
{
	char *copy, *rest;
	int status = 0;

	if (parts[0].bits == GID_SIZE * 8) {
		gid_parse(&query->tool, word, question->asked);
		question->mask |= parts[0].mask;
		return EXIT_SUCCESS;
	}
	copy = rest = xstrdup(word);
	for (size_t i = 0; rest && !status; i++)
		status = take_part(query, i + 1 < PARTS ? strsep(&rest, "/") : strsep(&rest, ""),
				   &parts[i], !i, question);
	free(copy);
	return status;
}

static int take_end(struct request *request, const char *word, const char *flag)
{
	struct line number;
	uint16_t lid;
	int status;

	if (!word || !*word)
		return EXIT_SUCCESS;
	status = sa_find_lid(&request->query, word, &lid);
	line_format(&number, "%u", lid);
	sa_filter_set(&request->query.tool, &request->filter, flag, number.text);
	return status;
}

static int show_kind(struct request *request)
{
	struct sa_query *query = &request->query;
	const struct invocation *call = query->tool.call;
	const struct kind *kind = request->kind;
	struct sa_question question = { 0 };
	int status = take_end(request, request->from, "slid");

	if (!status)
		status = take_end(request, request->to, "dlid");
	if (!kind && optind < call->argc && (kind = FIND_OPERATION(kinds, call->argv[optind])))
		optind++;
	kind = kind ? kind : kinds;
	if (kind->form == &path_form || kind->form == &member_form)
		question = kind->form == &path_form ? request->filter.path : request->filter.member;
	question.attribute = kind->attribute;
	for (size_t i = 0; i < ARRAY_SIZE(kind->arguments) && kind->arguments[i][0].bits; i++) {
		const char *word = tool_next_argument(&query->tool);

		if (word && !status)
			status = take_argument(query, word, kind->arguments[i], &question);
	}
	command_no_more_arguments(call);
	return status ? status : sa_show_records(query, &question, kind->form);
}

static int show_report(struct sa_query *query, int letter)
{
	const char *word =
		strchr("LlGOU", letter) ?
			tool_need_argument(&query->tool, letter == 'O' ? "a LID" :
							 letter == 'U' ? "a port's GUID" :
									 "a node") :
			tool_next_argument(&query->tool);

	command_no_more_arguments(query->tool.call);
	if (letter == 's')
		return sa_show_managers(query);
	if (letter == 'm')
		return sa_show_members(query, word);
	if (letter == 'g')
		return sa_show_records(
			query, &(struct sa_question){ .attribute = UMAD_SA_ATTR_MCMEMBER_REC },
			&group_form);
	return sa_show_nodes(query, letter, word);
}

static void choose_kind(struct request *request, int letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].letter == letter)
			request->kind = &kinds[i];
}

static void take_pair(struct request *request, bool of_gids)
{
	const struct tool *tool = &request->query.tool;
	char *first = xstrdup(optarg), *second = strchr(first, of_gids ? '-' : ':');

	if (!second)
		command_usage_error(tool->call, of_gids ? "--sgid-to-dgid takes SGID-DGID" :
							  "--src-to-dst takes SOURCE:DESTINATION");
	*second++ = '\0';
	choose_kind(request, 'p');
	sa_filter_set(tool, &request->filter, "numb_path", MOST_PATHS);
	if (of_gids) {
		sa_filter_set(tool, &request->filter, "sgid", first);
		sa_filter_set(tool, &request->filter, "dgid", second);
		free(first);
	} else {
		free(request->from);
		request->from = first;
		request->to = second;
	}
}

/* @flags begins with those of the filter. */
static void take_flag(struct request *request, const struct option *flags, int code)
{
	struct sa_query *query = &request->query;

	for (size_t i = 0; i < NUM_FILTER_FLAGS; i++) {
		if (flags[i].val == code) {
			sa_filter_set(&query->tool, &request->filter, flags[i].name, optarg);
			return;
		}
	}
	if (code == FLAG_LID_PAIR || code == FLAG_GID_PAIR) {
		take_pair(request, code == FLAG_GID_PAIR);
	} else if (code == FLAG_KEY) {
		query->key = key_parse(&query->tool, "smkey", optarg, UINT64_MAX);
		query->has_key = true;
	} else if (code == 'K') {
		query->view.show_keys = true;
	} else if (strchr("cIxSp", code)) {
		choose_kind(request, code);
	} else if (code != 'N' || !request->report) {
		request->report = code;
	}
}

static int run_saquery(struct invocation *call)
{
/* The stock tool has each of these letters as a long flag too. */
#define LETTER(letter)                                                    \
	{                                                                 \
		(const char[]){ letter, '\0' }, no_argument, NULL, letter \
	}
	/* clang-format off */
	const struct option own[] = {
		LETTER('p'), LETTER('N'), LETTER('L'), LETTER('l'), LETTER('G'), LETTER('O'),
		LETTER('U'), LETTER('s'), LETTER('g'), LETTER('m'), LETTER('x'), LETTER('c'),
		LETTER('S'), LETTER('I'),
		{ "list", no_argument, NULL, 'D' },
		{ "src-to-dst", required_argument, NULL, FLAG_LID_PAIR },
		{ "sgid-to-dgid", required_argument, NULL, FLAG_GID_PAIR },
		{ "smkey", required_argument, NULL, FLAG_KEY },
		{ "show_keys", no_argument, NULL, 'K' },
		NAME_MAP_FLAG,
		TOOL_FLAGS
	};
	/* clang-format on */
	struct option flags[NUM_FILTER_FLAGS + ARRAY_SIZE(own)];
	struct request request = { .query.tool = { .call = call,
						   .source.wish.gsi_suffices = true } };
	struct sa_query *query = &request.query;
	int status;

	sa_filter_list_flags(flags, FLAG_FILTER);
	memcpy(flags + NUM_FILTER_FLAGS, own, sizeof(own));
	for (int code;
	     (code = tool_next_flag(&query->tool, "pNLlGOUsgmxcSIDK" FILTER_LETTERS TOOL_LETTERS,
				    flags)) != -1;)
		take_flag(&request, flags, code);
	query->list = call->json ? json_array() : NULL;
	status = request.report ? show_report(query, request.report) : show_kind(&request);
	if (query->list && !status)
		command_print_json(json_incref(query->list));
	json_decref(query->list);
	free(request.from);
	return tool_finish(&query->tool, status);
}

const struct command saquery_command = {
	.name = "saquery",
	.summary = "Ask the subnet administrator for its records",
	.help = "Usage: weft saquery [FLAG...] [--json] [RECORD] [ARGUMENT...]\n"
		"Records, in any case. A LID may be a name, and each part may be left out.\n"
		"  NodeRecord (NR) LID, the default      PortInfoRecord (PIR) LID/PORT/OPTIONS\n"
		"  SwitchInfoRecord (SWIR) LID           SL2VLTableRecord (SL2VL) LID/IN/OUT\n"
		"  SMInfoRecord (SMIR) LID               PKeyTableRecord (PKTR) LID/PORT/BLOCK\n"
		"  LFTRecord (LFTR) LID/BLOCK            VLArbitrationTableRecord (VLAR) LID/PORT/BLOCK\n"
		"  GUIDInfoRecord (GIR) LID/BLOCK        MFTRecord (MFTR) LID/POSITION/BLOCK\n"
		"  InformInfoRecord (IIR) GID            LinkRecord (LR) LID/PORT LID/PORT\n"
		"  ClassPortInfo (CPI), ServiceRecord (SR), PathRecord (PR), MCMemberRecord (MCMR)\n"
		"Instead of a record:\n"
		"  -c, -p, -x, -S, -I      the same as CPI, PR, LR, SR and IIR\n"
		"  -N [NAME]               the NodeRecords, or those of that name\n"
		"  -D, --list              the LID and name of each adapter\n"
		"  -L NAME, -l NAME        its LIDs; its first LID\n"
		"  -G NAME                 its ports' GUIDs\n"
		"  -O LID, -U GUID         its name\n"
		"  -s                      the ports of subnet managers\n"
		"  -g                      the multicast groups\n"
		"  -m [MLID]               the members of all groups, or of that one\n"
		"  --src-to-dst FROM:TO    the paths between two LIDs or names\n"
		"  --sgid-to-dgid GID-GID  the paths between two GIDs\n"
		"These take a value, and pick PathRecords:\n"
		"  --slid, --dlid, --sgid, --dgid, --service_id, -r, --reversible, -n, --numb_path,\n"
		"  -Q, --qos_class\n"
		"MCMemberRecords:\n"
		"  --mlid, --mgid, --gid, --scope, -q, --qkey, -J, --join_state, -X, --proxy_join\n"
		"or both:\n"
		"  --pkey, --sl, --pkt_lifetime, -M, --mtu, -R, --rate, -T, --tclass, -F, --flow_label,\n"
		"  -H, --hop_limit\n"
		"Other flags:\n"
		"  --smkey KEY             the SA key to send; x asks for it on the terminal\n"
		"  -K, --show_keys         show M_Keys and ServiceKeys\n" NAME_MAP_HELP TOOL_HELP
		"\nExample:\n  weft saquery --src-to-dst node7:storage2\n",
	.run = run_saquery,
};
