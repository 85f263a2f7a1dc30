/* weft ibccquery: the congestion control settings and the log of one node. */
#include <infiniband/mad.h>
#include <string.h>

#include "diag/classic/fields.h"
#include "diag/classic/survey.h"
#include "util/json.h"

/* libibmad's fields of an attribute or of one of its entries. */
#define FIELDS(name) IB_CC_##name##_FIRST_F, IB_CC_##name##_LAST_F

/* In bytes. */
#define ENTRIES_AT	 4
#define CA_ENTRY_SIZE	 8
#define TABLE_ENTRY_SIZE 2

struct cc_query {
	struct tool tool;
	struct target target;
	uint64_t key;
	unsigned port; /* 0 for all */
	struct cc_body body;
	json_t *object; /* NULL to print text */
};

/* An operation shows query->body, which holds its first block. */
struct operation {
	struct operation_name name;
	uint16_t attribute;
	const char *words; /* for it, in the stock tool's failures */
	int first, end;
	const char *(*show_entries)(struct cc_query *query);
};

static int get(struct cc_query *query, uint16_t attribute, uint32_t block)
{
	query->body = (struct cc_body){ .key = htobe64(query->key) };
	return mad_session_get_congestion(query->tool.session, query->target.lid, query->target.sl,
					  attribute, block, &query->body, &query->tool.err);
}

static void show(const struct cc_query *query, const uint8_t *data, int first, int end)
{
	if (query->object)
		json_object_update_new(query->object, fields_json(data, first, end));
	else
		fields_print(data, first, end);
}

static void begin_entries(const struct cc_query *query)
{
	if (query->object)
		json_object_set_new(query->object, "entries", json_array());
	else
		putchar('\n');
}

/* @label, unless NULL, names the entry's @index. */
static void show_entry(const struct cc_query *query, const char *label, unsigned index,
		       const uint8_t *at, size_t size, int first, int end)
{
	uint8_t data[SMP_DATA_SIZE] = { 0 };
	json_t *entry;

	memcpy(data, at, size);
	if (!query->object) {
		if (label)
			field_print(label, "%u", index);
		fields_print(data, first, end);
		putchar('\n');
		return;
	}
	entry = fields_json(data, first, end);
	if (label)
		json_set_count(entry, label, index);
	json_array_append_new(json_object_get(query->object, "entries"), entry);
}

static const char *show_log(struct cc_query *query)
{
	static const struct log_form {
		int first, end, entry_first, entry_end;
		size_t entries_at, entry_size, count;
	} forms[] = {
		[CC_LOG_OF_SWITCH] = { FIELDS(CONGESTION_LOG_SWITCH),
				       FIELDS(CONGESTION_LOG_ENTRY_SWITCH), 40, 12, 15 },
		[CC_LOG_OF_CA] = { FIELDS(CONGESTION_LOG_CA), FIELDS(CONGESTION_LOG_ENTRY_CA), 12,
				   16, 13 },
	};
	static const uint8_t unused[SMP_DATA_SIZE];
	const uint8_t *log = (const uint8_t *)&query->body + offsetof(struct cc_body, log_data);
	const struct log_form *form;

	if (log[0] != CC_LOG_OF_SWITCH && log[0] != CC_LOG_OF_CA) {
		error_format(&query->tool.err, "the log is of the unknown type %u", log[0]);
		return "unrecognized log type";
	}
	form = &forms[log[0]];
	show(query, log, FIELDS(CONGESTION_LOG));
	show(query, log, form->first, form->end);
	begin_entries(query);
	for (size_t i = 0; i < form->count; i++) {
		const uint8_t *entry = log + form->entries_at + i * form->entry_size;

		if (memcmp(entry, unused, form->entry_size) != 0)
			show_entry(query, NULL, 0, entry, form->entry_size, form->entry_first,
				   form->entry_end);
	}
	return NULL;
}

static const char *show_ports(struct cc_query *query)
{
	const struct node *node = query->tool.seen->nodes[0];

	if (query->port > node->num_ports) {
		error_format(&query->tool.err, "that switch has no port %u", query->port);
		return "invalid port number specified";
	}
	if (query->object)
		begin_entries(query);
	for (size_t port = query->port; port <= (query->port ? query->port : node->num_ports);
	     port++) {
		const uint8_t *entry =
			query->body.data + port % CC_PORT_BLOCK_SIZE * CC_PORT_ELEMENT_SIZE;

		if (port >= CC_PORT_BLOCK_SIZE && (query->port || !(port % CC_PORT_BLOCK_SIZE)) &&
		    get(query, CC_ATTR_SWITCH_PORT_SETTING, port / CC_PORT_BLOCK_SIZE))
			return "switch port congestion setting query failed";
		if (query->port && !query->object)
			fields_print(entry, FIELDS(SWITCH_PORT_CONGESTION_SETTING_ELEMENT));
		else
			show_entry(query, "Port", port, entry, CC_PORT_ELEMENT_SIZE,
				   FIELDS(SWITCH_PORT_CONGESTION_SETTING_ELEMENT));
	}
	return NULL;
}

static const char *show_sls(struct cc_query *query)
{
	begin_entries(query);
	for (size_t sl = 0; sl < CC_NUM_SLS; sl++)
		show_entry(query, "SL", sl, query->body.data + ENTRIES_AT + sl * CA_ENTRY_SIZE,
			   CA_ENTRY_SIZE, FIELDS(CA_CONGESTION_ENTRY));
	return NULL;
}

static const char *show_table(struct cc_query *query)
{
	struct cc_table_block first;

	cc_table_block_decode(query->body.data, &first);
	begin_entries(query);
	for (size_t i = 0; first.limit && i <= first.limit; i++) {
		size_t place = i % CC_TABLE_BLOCK_SIZE;

		if (i && !place && get(query, CC_ATTR_TABLE, i / CC_TABLE_BLOCK_SIZE))
			return "congestion control table query failed";
		show_entry(query, "Entry", i,
			   query->body.data + ENTRIES_AT + place * TABLE_ENTRY_SIZE,
			   TABLE_ENTRY_SIZE, FIELDS(CONGESTION_CONTROL_TABLE_ENTRY));
	}
	return NULL;
}

/* clang-format off */
static const struct operation operations[] = {
	{ { "ClassPortInfo", "CP" }, UMAD_ATTR_CLASS_PORT_INFO, "class port info",
	  IB_CPI_BASEVER_F, IB_CPI_TRAP_QKEY_F + 1, NULL },
	{ { "CongestionInfo", "CI" }, CC_ATTR_INFO, "congestion info",
	  FIELDS(CONGESTION_INFO), NULL },
	{ { "CongestionKeyInfo", "CK" }, CC_ATTR_KEY_INFO, "congestion key info",
	  FIELDS(CONGESTION_KEY_INFO), NULL },
	{ { "CongestionLog", "CL" }, CC_ATTR_LOG, "congestion log", 0, 0, show_log },
	{ { "SwitchCongestionSetting", "SS" }, CC_ATTR_SWITCH_SETTING, "switch congestion setting",
	  FIELDS(SWITCH_CONGESTION_SETTING), NULL },
	{ { "SwitchPortCongestionSetting", "SP" }, CC_ATTR_SWITCH_PORT_SETTING,
	  "switch port congestion setting", 0, 0, show_ports },
	{ { "CACongestionSetting", "CS" }, CC_ATTR_CA_SETTING, "ca congestion setting",
	  FIELDS(CA_CONGESTION_SETTING), show_sls },
	{ { "CongestionControlTable", "CT" }, CC_ATTR_TABLE, "congestion control table",
	  FIELDS(CONGESTION_CONTROL_TABLE), show_table },
	{ { "Timestamp", "TI" }, CC_ATTR_TIME_STAMP, "timestamp", FIELDS(TIMESTAMP), NULL },
};
/* clang-format on */

/* Leaves it as the only node of tool.seen. */
static const char *read_switch(struct cc_query *query)
{
	struct sighting at = { .route = query->target.route };

	if (survey(&query->tool, &at, 1))
		return "node info query failed";
	if (node_is_switch(at.arrival->node))
		return NULL;
	error_format(&query->tool.err, "LID %u is not a switch", query->target.lid);
	return "destination not a switch";
}

static int carry_out(struct cc_query *query, const char *name, const char *address)
{
	const struct operation *operation = FIND_OPERATION(operations, name);
	struct tool *tool = &query->tool;
	const char *failure = NULL;
	struct line words;

	if (!operation)
		return tool_fail_unknown(tool, name);
	if (tool_open(tool))
		return tool_fail(tool, NULL);
	if (target_find_service(tool, address, NO_PORT, &query->target))
		return target_fail(tool, "destination", address);
	if (!query->port && query->target.port != NO_PORT)
		query->port = query->target.port;
	if (operation->show_entries == show_ports && (failure = read_switch(query)))
		return tool_fail_operation(tool, name, failure);
	line_format(&words, "%s query failed", operation->words);
	if (get(query, operation->attribute, 0))
		return tool_fail_operation(tool, name, words.text);
	if (!query->object)
		printf("# %s: Lid %u\n", operation->name.whole, query->target.lid);
	show(query, query->body.data, operation->first, operation->end);
	if (operation->show_entries && (failure = operation->show_entries(query)))
		return tool_fail_operation(tool, name, failure);
	if (query->object)
		command_print_json(json_incref(query->object));
	return EXIT_SUCCESS;
}

static int run_ibccquery(struct invocation *call)
{
	static const struct option flags[] = {
		{ "cckey", required_argument, NULL, 'c' }, ADDRESS_FLAGS, NAME_MAP_FLAG, TOOL_FLAGS
	};
	struct cc_query query = { .tool.call = call };
	struct tool *tool = &query.tool;
	const char *name, *address, *port;
	int status;

	for (int code;
	     (code = tool_next_flag(tool, "c:s:" ADDRESS_LETTERS TOOL_LETTERS, flags)) != -1;) {
		if (code != 'c')
			tool_take_address_flag(tool, code);
		else if (!text_to_number(optarg, UINT64_MAX, &query.key))
			command_usage_error(call, "-c takes a number of up to 64 bits");
	}
	name = tool_need_argument(tool, "an operation, such as CongestionInfo");
	address = tool_need_argument(tool, "an address");
	port = tool_next_argument(tool);
	command_no_more_arguments(call);
	query.port = port ? command_number(call, "the port", port, 0, UINT8_MAX) : 0;
	query.object = call->json ? json_object() : NULL;
	status = carry_out(&query, name, address);
	json_decref(query.object);
	return tool_finish(tool, status);
}

const struct command ibccquery_command = {
	.name = "ibccquery",
	.summary = "Read a node's congestion control settings",
	.help = "Usage: weft ibccquery [FLAG...] [--json] OPERATION ADDRESS [PORT]\n"
		"Operations, in any case: ClassPortInfo (CP), CongestionInfo (CI),\n"
		"CongestionKeyInfo (CK), CongestionLog (CL), SwitchCongestionSetting (SS),\n"
		"SwitchPortCongestionSetting (SP), CACongestionSetting (CS),\n"
		"CongestionControlTable (CT), Timestamp (TI).\n"
		"  -c, --cckey KEY         the CC_Key to send\n" ADDRESS_HELP SM_PORT_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft ibccquery SS leaf1\n",
	.run = run_ibccquery,
};
