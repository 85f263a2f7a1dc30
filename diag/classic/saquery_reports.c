/* Asks the SA for saquery, and shows the records. The stock tool exits with errno values. */
#include <errno.h>
#include <string.h>

#include "diag/classic/saquery.h"
#include "diag/classic/target.h"
#include "fabric/name_map.h"
#include "mad/field.h"
#include "mad/keyring.h"
#include "util/alloc.h"
#include "util/json.h"

/* In bytes. */
#define NODE_INFO_AT   4
#define DESCRIPTION_AT 44
#define SM_KEY_AT      12

#define CAPABILITIES_MATCH_ANY 0x80000000 /* as PortInfoRecord's modifier */
#define SA_CAP2_MULTICAST_TOP  0x8

struct record {
	_Alignas(uint64_t) uint8_t bytes[MAD_SIZE];
};

struct table {
	struct record *records;
	size_t count;
};

/* What a NodeRecord says. */
struct sa_node {
	struct node_info info;
	uint16_t lid;
	char description[NODE_DESCRIPTION_MAX + 1]; /* as the node gave it */
	struct line name;
};

static int fail_with(struct sa_query *query, int status)
{
	tool_fail(&query->tool, NULL);
	return status;
}

static bool uses_stored_key(const struct sa_query *query)
{
	return !query->has_key && !query->tool.sa_key;
}

static uint64_t choose_key(const struct sa_query *query)
{
	if (uses_stored_key(query))
		return mad_session_sa_key(query->tool.session);
	return query->has_key ? query->key : query->tool.sa_key;
}

static const char *status_words(uint16_t status)
{
	switch (status) {
	case SA_STATUS(NO_RESOURCES):
		return "it lacks the resources";
	case SA_STATUS(REQ_INVALID):
		return "the request is invalid, or takes the SA key (--smkey)";
	case SA_STATUS(NO_RECORDS):
		return "it has no such record";
	case SA_STATUS(INVALID_GID):
		return "a GID is invalid";
	case SA_STATUS(INSUF_COMPS):
		return "the request names too few components";
	case SA_STATUS(REQ_DENIED):
		return "the request takes the SA key (--smkey)";
	default:
		return "it does not support the request";
	}
}

/* Leaves @table empty if it fails. */
static int fetch(struct sa_query *query, struct sa_question *question, struct table *table)
{
	struct tool *tool = &query->tool;
	struct port_info local;

	*table = (struct table){ 0 };
	if (tool_open(tool))
		return tool_fail(tool, NULL);
	mad_session_local_address(tool->session, &local);
	question->key = choose_key(query);
	question->wants_table = question->attribute != UMAD_ATTR_CLASS_PORT_INFO;
	question->is_hurried = tool->source.timeout_ms;
	if (mad_session_ask_sa(tool->session, &local, question, 1, &tool->err)) {
		if (local.sm_lid && question->key)
			error_format(&tool->err, "%s; is the SA key right?", tool->err.text);
		return fail_with(query, local.sm_lid ? ETIMEDOUT : EXIT_CLASSIC_FAILURE);
	}
	if (question->status) {
		error_format(&tool->err, "the SA refused with status 0x%04x: %s", question->status,
			     status_words(question->status));
		return fail_with(query, EIO);
	}
	if (!question->wants_table)
		question->stride = question->size;
	table->count = question->stride ? question->size / question->stride : 0;
	table->records = xcalloc(table->count, sizeof(*table->records));
	for (size_t i = 0; i < table->count; i++)
		memcpy(table->records[i].bytes, question->records + i * question->stride,
		       MIN(question->stride, MAD_SIZE));
	free(question->records);
	return EXIT_SUCCESS;
}

static int fetch_all(struct sa_query *query, uint16_t attribute, struct table *table)
{
	return fetch(query, &(struct sa_question){ .attribute = attribute }, table);
}

static struct sa_node node_of(const struct sa_query *query, const struct record *record)
{
	struct sa_node node = { .lid = bits_get(record->bytes, 0, 16) };
	const char *mapped;

	node_info_decode(record->bytes + NODE_INFO_AT, &node.info);
	memcpy(node.description, record->bytes + DESCRIPTION_AT, NODE_DESCRIPTION_MAX);
	mapped = name_map_get(query->tool.source.names, node.info.node_guid);
	line_format(&node.name, "%s", mapped ? mapped : node.description);
	text_make_printable(node.name.text);
	return node;
}

static bool is_called(const struct sa_node *node, const char *word)
{
	return !strcmp(word, node->description) || !strcmp(word, node->name.text);
}

static void show(struct sa_query *query, const struct sa_form *form, const struct record *record,
		 const char *name)
{
	struct sa_view view = query->view;

	view.name = name;
	if (query->list)
		json_array_append_new(query->list, sa_form_json(form, record->bytes, &view));
	else
		sa_form_print(form, record->bytes, &view);
}

static void show_table(struct sa_query *query, const struct sa_form *form, struct table *table)
{
	for (struct record *r = table->records; r < table->records + table->count; r++) {
		/* The stock tool sees this key only if its user has given one. */
		if (form == &sm_form && uses_stored_key(query) && !query->view.show_keys)
			memset(r->bytes + SM_KEY_AT, 0, sizeof(uint64_t));
		show(query, form, r, form == &node_form ? node_of(query, r).name.text : NULL);
	}
	free(table->records);
}

int sa_show_records(struct sa_query *query, struct sa_question *question,
		    const struct sa_form *form)
{
	struct table table = { 0 };
	int status = form == &switch_form ? fetch_all(query, UMAD_ATTR_CLASS_PORT_INFO, &table) : 0;

	if (table.count)
		query->view.has_multicast_top =
			umad_class_cap_mask2((void *)table.records) & SA_CAP2_MULTICAST_TOP;
	free(table.records);
	if (!status)
		status = fetch(query, question, &table);
	if (!status)
		show_table(query, form, &table);
	return status;
}

static bool is_wanted(const struct sa_node *node, int letter, const char *word, uint64_t number)
{
	if (letter == 'D')
		return node->info.type == NODE_CA;
	if (letter == 'O' || letter == 'U')
		return number == (letter == 'O' ? node->lid : node->info.port_guid);
	return !word || is_called(node, word);
}

static void print_briefly(const struct sa_node *node, int letter)
{
	if (letter == 'D')
		printf("%6u  \"%s\"\n", node->lid, node->name.text);
	else if (letter == 'L' || letter == 'l')
		printf("%u\n", node->lid);
	else if (letter == 'G')
		printf("0x%016" PRIx64 "\n", node->info.port_guid);
	else
		puts(node->name.text);
}

int sa_show_nodes(struct sa_query *query, int letter, const char *word)
{
	const struct invocation *call = query->tool.call;
	uint64_t number = letter == 'O' ? command_number(call, "-O", word, 1, UINT16_MAX) :
			  letter == 'U' ? command_number(call, "-U", word, 0, UINT64_MAX) :
					  0;
	struct table table;
	int status = fetch_all(query, UMAD_SA_ATTR_NODE_REC, &table);

	if (!status && letter == 'D' && !query->list)
		puts("   LID \"name\"\n================");
	for (size_t i = 0; i < table.count; i++) {
		struct sa_node node = node_of(query, &table.records[i]);

		if (!is_wanted(&node, letter, word, number))
			continue;
		if (query->list || letter == 'N')
			show(query, &node_form, &table.records[i], node.name.text);
		else
			print_briefly(&node, letter);
		if (letter == 'l')
			break;
	}
	free(table.records);
	return status;
}

static int show_ports_with(struct sa_query *query, uint32_t capability, const char *heading)
{
	static const struct component capabilities = { 192, 32, 1 << 7 };
	struct sa_question question = { .attribute = UMAD_SA_ATTR_PORT_INFO_REC,
					.modifier = CAPABILITIES_MATCH_ANY };
	struct table table;
	int status;

	component_select(&question, &capabilities, capability);
	status = fetch(query, &question, &table);
	if (status)
		return status;
	if (!query->list)
		puts(heading);
	show_table(query, &manager_port_form, &table);
	return EXIT_SUCCESS;
}

int sa_show_managers(struct sa_query *query)
{
	int status = show_ports_with(query, CAP_IS_SM, "IsSM ports");

	return status ? status : show_ports_with(query, CAP_SM_DISABLED, "\nIsSMdisabled ports");
}

static void show_member(struct sa_query *query, const struct record *record,
			const struct guid_map *nodes, unsigned mlid)
{
	const struct record *of_node;
	struct member_record member;
	struct line name = { "<unknown>" };

	member_record_decode(record->bytes, &member);
	of_node = member.port_gid.guid ? guid_map_get(nodes, member.port_gid.guid) : NULL;
	if (of_node)
		name = node_of(query, of_node).name;
	if (mlid && mlid != member.mlid)
		return;
	if (mlid && !query->list)
		printf("\t\tPortGid.................%s (%s)\n", gid_text(member.port_gid).text,
		       name.text);
	else
		show(query, &group_member_form, record, name.text);
}

int sa_show_members(struct sa_query *query, const char *mlid)
{
	unsigned only = mlid ? command_number(query->tool.call, "-m", mlid, 1, UINT16_MAX) : 0;
	struct table members, nodes = { 0 };
	struct guid_map by_port = { 0 };
	int status = fetch_all(query, UMAD_SA_ATTR_MCMEMBER_REC, &members);

	if (!status)
		status = fetch_all(query, UMAD_SA_ATTR_NODE_REC, &nodes);
	for (size_t i = 0; i < nodes.count; i++) {
		uint64_t guid = node_of(query, &nodes.records[i]).info.port_guid;

		if (guid)
			guid_map_put(&by_port, guid, &nodes.records[i]);
	}
	for (size_t i = 0; !status && i < members.count; i++)
		show_member(query, &members.records[i], &by_port, only);
	guid_map_clear(&by_port);
	free(members.records);
	free(nodes.records);
	return status;
}

int sa_find_lid(struct sa_query *query, const char *word, uint16_t *lid)
{
	struct target target;
	struct table table;
	uint64_t number;
	int status;

	*lid = 0;
	if (text_to_number(word, UINT64_MAX, &number)) {
		*lid = number;
		error_format(&query->tool.err, "%.40s is not a LID", word);
		return number && number <= UINT16_MAX ? EXIT_SUCCESS : fail_with(query, EINVAL);
	}
	status = fetch_all(query, UMAD_SA_ATTR_NODE_REC, &table);
	for (size_t i = 0; i < table.count && !*lid; i++) {
		struct sa_node node = node_of(query, &table.records[i]);

		*lid = is_called(&node, word) ? node.lid : 0;
	}
	free(table.records);
	if (status || *lid)
		return status;
	/* The shorter names that the other tools take cost a scan. */
	if (target_find_service(&query->tool, word, NO_PORT, &target))
		return fail_with(query, ENONET);
	*lid = target.lid;
	return EXIT_SUCCESS;
}
