/* A table of lines for each kind of record, and what follows them if the record holds a table. */
#include "diag/classic/sa_forms.h"

#include <string.h>

#include "diag/classic/fields.h"
#include "mad/field.h"
#include "mad/sa_records.h"
#include "util/json.h"
#include "util/text.h"

#define PORT_INFO_AT 4	/* in bytes */
#define TABLE_AT     64 /* in each record that holds a block of a table */
#define GENERIC_AT   (192 + 176)
#define MFT_MLIDS    32

enum style {
	HEADING,
	DECIMAL,
	PKEY_BLOCK,
	UPPER_HEX,
	LOWER_HEX,
	BYTES,
	GID,
	TEXT,
	NODE_NAME,
	NODE_TYPE,
};

/* When a line is shown. */
enum condition {
	ALWAYS,
	WITH_KEYS, /* otherwise its value is withheld */
	IF_GENERIC,
	IF_VENDOR,
	IF_MULTICAST_TOP,
};

struct column {
	const char *label; /* NULL ends a table */
	uint16_t at, bits;
	uint8_t style, digits, condition;
	/* A run of this many fields, whose labels end in numbers from first_number on. */
	uint8_t count, first_number;
};

struct sa_form {
	const char *title;
	unsigned width; /* of a label with its dots */
	const struct column *columns;
	/* Prints, or if @object is not NULL adds to that. */
	void (*show_rest)(const uint8_t *record, const struct sa_view *view, json_t *object);
};

static void show_port_info(const uint8_t *record, const struct sa_view *view, json_t *object)
{
	if (object) {
		json_object_set_new(object, "PortInfo",
				    port_info_json(record + PORT_INFO_AT, view->show_keys));
		return;
	}
	puts("\tPortInfo dump:");
	port_info_print(record + PORT_INFO_AT, "\t\t", view->show_keys);
}

static unsigned entry_of(const uint8_t *record, unsigned index, unsigned bits)
{
	return bits_get(record, TABLE_AT + index * bits, bits);
}

/* Every @step-th entry from @first on. */
static json_t *entries_json(const uint8_t *record, unsigned first, unsigned step, unsigned count,
			    unsigned bits)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < count; i++)
		json_array_append_new(list, json_integer(entry_of(record, first + i * step, bits)));
	return list;
}

static void print_row(const char *label, const uint8_t *record, unsigned first, unsigned step,
		      unsigned bits)
{
	printf("\t\t%s:", label);
	for (unsigned i = 0; i < 16; i++)
		printf("%2u|", entry_of(record, first + i * step, bits));
	putchar('\n');
}

static void show_vls(const uint8_t *record, const struct sa_view *view, json_t *object)
{
	if (object) {
		json_object_set_new(object, "VL", entries_json(record, 0, 1, 16, 4));
		return;
	}
	puts("\t\tSL: 0| 1| 2| 3| 4| 5| 6| 7| 8| 9|10|11|12|13|14|15|");
	print_row("VL", record, 0, 1, 4);
}

static void show_weights(const uint8_t *record, const struct sa_view *view, json_t *object)
{
	if (object) {
		json_object_set_new(object, "VL", entries_json(record, 0, 2, 32, 8));
		json_object_set_new(object, "Weight", entries_json(record, 1, 2, 32, 8));
	}
	for (unsigned first = 0; !object && first < SMP_DATA_SIZE; first += 32) {
		print_row("VL    ", record, first, 2, 8);
		print_row("Weight", record, first + 1, 2, 8);
	}
}

static void show_pkeys(const uint8_t *record, const struct sa_view *view, json_t *object)
{
	if (object) {
		json_object_set_new(object, "PKeys",
				    entries_json(record, 0, 1, PKEY_BLOCK_SIZE, 16));
		return;
	}
	fputs("\t\tPKey Table:", stdout);
	for (unsigned i = 0; i < PKEY_BLOCK_SIZE; i++)
		printf("%s0x%04x", i % 8 ? " " : "\n\t\t", entry_of(record, i, 16));
	puts("\n");
}

static void show_lft(const uint8_t *record, const struct sa_view *view, json_t *object)
{
	unsigned first = bits_get(record, 16, 16) * LFT_BLOCK_SIZE;

	if (object) {
		json_object_set_new(object, "LFT", entries_json(record, 0, 1, LFT_BLOCK_SIZE, 8));
		return;
	}
	puts("\t\tLFT:\n\t\tLID\tPort Number");
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
		printf("\t\t%u\t%u\n", first + i, entry_of(record, i, 8));
	putchar('\n');
}

static void show_mft(const uint8_t *record, const struct sa_view *view, json_t *object)
{
	unsigned first = LID_MULTICAST_BASE + bits_get(record, 23, 9) * MFT_MLIDS;

	if (object) {
		json_object_set_new(object, "MFT", entries_json(record, 0, 1, MFT_MLIDS, 16));
		return;
	}
	puts("\t\tMFT:\n\t\tMLID\tPort Mask");
	for (unsigned i = 0; i < MFT_MLIDS; i++)
		printf("\t\t0x%04x\t0x%04x\n", first + i, entry_of(record, i, 16));
	putchar('\n');
}

/* clang-format off */
#define LINE(name, place, width, ...) { .label = (name), .at = (place), .bits = (width), .style = __VA_ARGS__ }
#define DEC(name, place, width)	LINE(name, place, width, DECIMAL)
#define HEX(name, place, width)	LINE(name, place, width, UPPER_HEX)
#define LOW(name, place, width)	LINE(name, place, width, LOWER_HEX)
#define WIDE(name, place, width, count) LINE(name, place, width, UPPER_HEX, .digits = (count))
#define GUID(name, place)	LINE(name, place, 64, LOWER_HEX, .digits = 16)
#define GID(name, place)	LINE(name, place, 128, GID)
#define HEAD(text)		LINE(text, 0, 0, HEADING)
#define NAME			LINE("NodeDescription", 0, 0, NODE_NAME)
#define FORM(title, width, rest, ...) \
	{ title, width, (const struct column[]){ __VA_ARGS__, { 0 } }, rest }

const struct sa_form class_form = FORM("SA ClassPortInfo", 25, NULL,
	DEC("Base version", 0, 8), DEC("Class version", 8, 8),
	WIDE("Capability mask", 16, 16, 4), WIDE("Capability mask 2", 32, 27, 8),
	WIDE("Response time value", 59, 5, 2),
	GID("Redirect GID", 64), WIDE("Redirect TC/SL/FL", 192, 32, 8), DEC("Redirect LID", 224, 16),
	WIDE("Redirect PKey", 240, 16, 4), WIDE("Redirect QP", 256, 32, 8),
	WIDE("Redirect QKey", 288, 32, 8),
	GID("Trap GID", 320), WIDE("Trap TC/SL/FL", 448, 32, 8), DEC("Trap LID", 480, 16),
	WIDE("Trap PKey", 496, 16, 4), WIDE("Trap HL/QP", 512, 32, 8), WIDE("Trap QKey", 544, 32, 8));

const struct sa_form node_form = FORM("NodeRecord dump", 24, NULL,
	DEC("lid", 0, 16), HEX("reserved", 16, 16), HEX("base_version", 32, 8),
	HEX("class_version", 40, 8), LINE("node_type", 48, 8, NODE_TYPE), DEC("num_ports", 56, 8),
	GUID("sys_guid", 64), GUID("node_guid", 128), GUID("port_guid", 192),
	HEX("partition_cap", 256, 16), HEX("device_id", 272, 16), HEX("revision", 288, 32),
	DEC("port_num", 320, 8), HEX("vendor_id", 328, 24), NAME);

const struct sa_form port_form = FORM("PortInfoRecord dump", 24, show_port_info,
	HEAD("\tRID"), DEC("EndPortLid", 0, 16), DEC("PortNum", 16, 8), LOW("Options", 24, 8));

const struct sa_form manager_port_form = FORM("PortInfoRecord dump", 24, NULL,
	DEC("EndPortLid", 0, 16), DEC("PortNum", 16, 8), DEC("base_lid", 160, 16),
	DEC("master_sm_base_lid", 176, 16), HEX("capability_mask", 192, 32));

const struct sa_form sl_to_vl_form = FORM("SL2VLTableRecord dump", 27, show_vls,
	DEC("LID", 0, 16), DEC("InPort", 16, 8), DEC("OutPort", 24, 8));

const struct sa_form pkey_form = FORM("PKeyTableRecord dump", 27, show_pkeys,
	DEC("LID", 0, 16), DEC("Port", 32, 8), LINE("Block", 16, 16, PKEY_BLOCK));

const struct sa_form arbitration_form = FORM("VLArbTableRecord dump", 27, show_weights,
	DEC("LID", 0, 16), DEC("Port", 16, 8), DEC("Block", 24, 8));

const struct sa_form inform_form = FORM("InformInfoRecord dump", 24, NULL,
	HEAD("\t\tRID"), GID("SubscriberGID", 0), HEX("SubscriberEnum", 128, 16),
	HEAD("\t\tInformInfo dump:"), GID("gid", 192), DEC("lid_range_begin", 320, 16),
	DEC("lid_range_end", 336, 16), HEX("is_generic", GENERIC_AT, 8), HEX("subscribe", 376, 8),
	HEX("trap_type", 384, 16),
	LINE("trap_num", 400, 16, DECIMAL, .condition = IF_GENERIC),
	LINE("dev_id", 400, 16, UPPER_HEX, .condition = IF_VENDOR),
	LINE("qpn", 416, 24, UPPER_HEX, .digits = 6, .condition = WITH_KEYS),
	HEX("resp_time_val", 443, 5),
	LINE("node_type", 456, 24, UPPER_HEX, .digits = 6, .condition = IF_GENERIC),
	LINE("vendor_id", 456, 24, UPPER_HEX, .digits = 6, .condition = IF_VENDOR));

const struct sa_form link_form = FORM("LinkRecord dump", 27, NULL,
	DEC("FromLID", 0, 16), DEC("FromPort", 16, 8), DEC("ToPort", 24, 8), DEC("ToLID", 32, 16));

const struct sa_form service_form = FORM("ServiceRecord dump", 24, NULL,
	GUID("ServiceID", 0), GID("ServiceGID", 64), HEX("ServiceP_Key", 192, 16),
	HEX("ServiceLease", 224, 32), LINE("ServiceKey", 256, 128, BYTES, .condition = WITH_KEYS),
	LINE("ServiceName", 384, 512, TEXT),
	LINE("ServiceData8.", 896, 8, UPPER_HEX, .count = 16, .first_number = 1),
	LINE("ServiceData16.", 1024, 16, UPPER_HEX, .count = 8, .first_number = 1),
	LINE("ServiceData32.", 1152, 32, UPPER_HEX, .count = 4, .first_number = 1),
	LINE("ServiceData64.", 1280, 64, LOWER_HEX, .digits = 16, .count = 2, .first_number = 1));

const struct sa_form path_form = FORM("PathRecord dump", 24, NULL,
	GUID("service_id", 0), GID("dgid", 64), GID("sgid", 192), DEC("dlid", 320, 16),
	DEC("slid", 336, 16), HEX("hop_flow_raw", 352, 32), HEX("tclass", 384, 8),
	HEX("num_path_revers", 392, 8), HEX("pkey", 400, 16), HEX("qos_class", 416, 12),
	HEX("sl", 428, 4), HEX("mtu", 432, 8), HEX("rate", 440, 8), HEX("pkt_life", 448, 8),
	HEX("preference", 456, 8), WIDE("resv2", 464, 48, 12));

const struct sa_form member_form = FORM("MCMember Record dump", 24, NULL,
	GID("MGID", 0), GID("PortGid", 128), LOW("qkey", 256, 32), LOW("mlid", 288, 16),
	LOW("mtu", 304, 8), LOW("TClass", 312, 8), LOW("pkey", 320, 16), LOW("rate", 336, 8),
	LOW("pkt_life", 344, 8), LOW("SL", 352, 4), LOW("FlowLabel", 356, 20),
	LOW("HopLimit", 376, 8), LOW("Scope", 384, 4), LOW("JoinState", 388, 4),
	LOW("ProxyJoin", 392, 1));

const struct sa_form group_form = FORM("MCMemberRecord group dump", 24, NULL,
	GID("MGID", 0), HEX("Mlid", 288, 16), HEX("Mtu", 304, 8), HEX("pkey", 320, 16),
	HEX("Rate", 336, 8), HEX("SL", 352, 4));

const struct sa_form group_member_form = FORM("MCMemberRecord member dump", 24, NULL,
	GID("MGID", 0), HEX("Mlid", 288, 16), GID("PortGid", 128), HEX("ScopeState", 384, 8),
	HEX("ProxyJoin", 392, 1), NAME);

const struct sa_form lft_form = FORM("LFT Record dump", 27, show_lft,
	DEC("LID", 0, 16), DEC("Block", 16, 16));

const struct sa_form mft_form = FORM("MFT Record dump", 27, show_mft,
	DEC("LID", 0, 16), DEC("Position", 16, 4), DEC("Block", 23, 9));

const struct sa_form guid_form = FORM("GUIDInfo Record dump", 27, NULL,
	DEC("LID", 0, 16), DEC("Block", 16, 8),
	LINE("GUID ", TABLE_AT, 64, LOWER_HEX, .digits = 16, .count = GUID_BLOCK_SIZE));

const struct sa_form switch_form = FORM("SwitchInfoRecord dump", 40, NULL,
	HEAD("\t\tRID"), DEC("LID", 0, 16), HEAD("\t\tSwitchInfo dump:"),
	HEX("LinearFDBCap", 32, 16), HEX("RandomFDBCap", 48, 16), HEX("MulticastFDBCap", 64, 16),
	HEX("LinearFDBTop", 80, 16), DEC("DefaultPort", 96, 8),
	DEC("DefaultMulticastPrimaryPort", 104, 8), DEC("DefaultMulticastNotPrimaryPort", 112, 8),
	HEX("LifeTimeValue/PortStateChange/OpSL2VL", 120, 8), HEX("LIDsPerPort", 128, 16),
	HEX("PartitionEnforcementCap", 144, 16), HEX("flags", 160, 8),
	LINE("MulticastFDBTop", 176, 16, UPPER_HEX, .condition = IF_MULTICAST_TOP));

const struct sa_form sm_form = FORM("SMInfoRecord dump", 22, NULL,
	HEAD("\t\tRID"), DEC("LID", 0, 16), HEAD("\t\tSMInfo dump:"), GUID("GUID", 32),
	GUID("SM_Key", 96), DEC("ActCount", 160, 32), DEC("Priority", 192, 4),
	DEC("SMState", 196, 4));
/* clang-format on */

static bool applies(const struct column *column, const uint8_t *record, const struct sa_view *view)
{
	if (column->condition == IF_GENERIC || column->condition == IF_VENDOR)
		return (column->condition == IF_GENERIC) == !!bits_get(record, GENERIC_AT, 8);
	return column->condition != IF_MULTICAST_TOP || view->has_multicast_top;
}

static const char *node_type_words(uint64_t type)
{
	static const char *const words[] = { "UNKNOWN", "Channel Adapter", "Switch", "Router" };

	return words[type < ARRAY_SIZE(words) ? type : 0];
}

static uint64_t number_of(const struct column *column, const uint8_t *record)
{
	uint64_t number =
		column->bits && column->bits <= 64 ? bits_get(record, column->at, column->bits) : 0;

	/* OpenSM 3.3.23 sends this number little-endian. No device has 256 blocks. */
	return column->style == PKEY_BLOCK && !(number & 0xff) ? number >> 8 : number;
}

static struct line value_text(const struct column *column, const uint8_t *record,
			      const struct sa_view *view)
{
	uint64_t number = number_of(column, record);
	const uint8_t *bytes = record + column->at / 8;
	struct line out;

	if (column->condition == WITH_KEYS && !view->show_keys)
		line_format(&out, KEY_WITHHELD);
	else if (column->style == DECIMAL || column->style == PKEY_BLOCK)
		line_format(&out, "%" PRIu64, number);
	else if (column->style == UPPER_HEX)
		line_format(&out, "0x%0*" PRIX64, column->digits, number);
	else if (column->style == LOWER_HEX)
		line_format(&out, "0x%0*" PRIx64, column->digits, number);
	else if (column->style == BYTES)
		line_format(&out, "0x%016" PRIx64 "%016" PRIx64, bits_get(bytes, 0, 64),
			    bits_get(bytes, 64, 64));
	else if (column->style == GID)
		line_format(&out, "%s", gid_text(gid_decode(bytes)).text);
	else if (column->style == TEXT)
		line_format(&out, "%.*s", column->bits / 8, (const char *)bytes);
	else
		line_format(&out, "%s",
			    column->style == NODE_NAME ? view->name : node_type_words(number));
	text_make_printable(out.text);
	return out;
}

static void show_line(const struct sa_form *form, const struct column *column,
		      const uint8_t *record, const struct sa_view *view, json_t *object)
{
	bool is_number = column->style <= LOWER_HEX && column->bits <= 32;

	if (!object) {
		printf("\t\t%s", column->label);
		for (size_t at = strlen(column->label); at < form->width; at++)
			putchar('.');
		puts(value_text(column, record, view).text);
	} else if (column->condition != WITH_KEYS || view->show_keys) {
		json_object_set_new(object, column->label,
				    is_number ?
					    json_integer((json_int_t)number_of(column, record)) :
					    json_line(value_text(column, record, view).text));
	}
}

static void show_form(const struct sa_form *form, const uint8_t *record, const struct sa_view *view,
		      json_t *object)
{
	for (const struct column *column = form->columns; column->label; column++) {
		if (column->style == HEADING && !object)
			puts(column->label);
		else if (column->style != HEADING && !column->count &&
			 applies(column, record, view))
			show_line(form, column, record, view, object);
		for (unsigned i = 0; i < column->count; i++) {
			struct column one = *column;
			struct line label;

			line_format(&label, "%s%u", column->label, column->first_number + i);
			one.label = label.text;
			one.at += i * column->bits;
			show_line(form, &one, record, view, object);
		}
	}
	if (form->show_rest)
		form->show_rest(record, view, object);
}

void sa_form_print(const struct sa_form *form, const uint8_t *record, const struct sa_view *view)
{
	printf("%s:\n", form->title);
	show_form(form, record, view, NULL);
}

json_t *sa_form_json(const struct sa_form *form, const uint8_t *record, const struct sa_view *view)
{
	json_t *object = json_object();

	show_form(form, record, view, object);
	return object;
}
