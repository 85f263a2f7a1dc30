/* The operations of smpquery that read a port's tables. */
#include <inttypes.h>

#include "diag/classic/smpquery.h"
#include "mad/field.h"
#include "util/json.h"

#define NUM_SLS		    16
#define ARBITRATION_ENTRIES 32 /* in a block */
#define FIRST_LOW_BLOCK	    1
#define FIRST_HIGH_BLOCK    3

static const char *read_node(struct smp_query *query, struct node_info *node)
{
	uint8_t data[SMP_DATA_SIZE];

	if (smp_query_get(query, UMAD_SM_ATTR_NODE_INFO, 0, data))
		return "node info query failed";
	node_info_decode(data, node);
	if (query->port <= node->num_ports)
		return NULL;
	error_format(&query->tool.err, "that node has no port %u", query->port);
	return "invalid port number";
}

static int read_switch(struct smp_query *query, struct switch_info *info)
{
	uint8_t data[SMP_DATA_SIZE];

	if (smp_query_get(query, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		return -1;
	switch_info_decode(data, info);
	return 0;
}

/* A table of numbers that fill whole blocks. */
struct number_table {
	const char *name, *failure;
	uint16_t attribute;
	uint8_t bits, in_row;
};

static const char *show_numbers(struct smp_query *query, const struct number_table *table,
				uint32_t modifier, unsigned capacity)
{
	unsigned in_block = SMP_DATA_SIZE * 8 / table->bits;
	json_t *list = query->object ? json_array() : NULL;
	uint8_t data[SMP_DATA_SIZE];

	if (list)
		json_object_set_new(query->object, table->name, list);
	for (unsigned i = 0; i < (list ? capacity : roundup(capacity, table->in_row)); i++) {
		uint64_t number;

		if (!(i % in_block) &&
		    smp_query_get(query, table->attribute, modifier | i / in_block, data))
			return table->failure;
		number = bits_get(data, i % in_block * table->bits, table->bits);
		if (list) {
			json_array_append_new(
				list, json_sprintf("0x%0*" PRIx64, table->bits / 4, number));
			continue;
		}
		if (!(i % table->in_row))
			printf("%4u:", i);
		printf(" 0x%0*" PRIx64 "%s", table->bits / 4, number,
		       (i + 1) % table->in_row ? "" : "\n");
	}
	if (!list)
		printf("%u %s capacity for this port\n", capacity, table->name);
	return NULL;
}

const char *query_pkeys(struct smp_query *query)
{
	static const struct number_table pkeys = { "pkeys", "pkey table query failed",
						   UMAD_SM_ATTR_PKEY_TABLE, 16, 8 };
	struct switch_info info;
	struct node_info node;
	const char *failure = read_node(query, &node);

	if (failure)
		return failure;
	if (node.type != NODE_SWITCH || !query->port)
		return show_numbers(query, &pkeys, query->port << 16, node.partition_cap);
	if (read_switch(query, &info))
		return "switch info failed";
	return show_numbers(query, &pkeys, query->port << 16, info.enforcement_cap);
}

const char *query_guids(struct smp_query *query)
{
	static const struct number_table guids = { "guids", "guid info query failed",
						   UMAD_SM_ATTR_GUID_INFO, 64, 2 };
	uint8_t data[SMP_DATA_SIZE];
	struct port_info info;

	if (smp_query_get(query, UMAD_SM_ATTR_PORT_INFO, 0, data))
		return "port info failed";
	port_info_decode(data, &info);
	return show_numbers(query, &guids, 0, info.guid_cap);
}

static void show_vls(const uint8_t *data, unsigned in, unsigned out, json_t *list)
{
	json_t *vls;

	if (!list) {
		printf("ports: in %2u, out %2u: |", in, out);
		for (unsigned sl = 0; sl < NUM_SLS; sl++)
			printf("%2u|", (unsigned)bits_get(data, sl * 4, 4));
		putchar('\n');
		return;
	}
	vls = json_array();
	for (unsigned sl = 0; sl < NUM_SLS; sl++)
		json_array_append_new(vls, json_integer((int)bits_get(data, sl * 4, 4)));
	json_array_append_new(list, json_pack("{s:i, s:i, s:o}", "in", in, "out", out, "vls", vls));
}

const char *query_sl_to_vl(struct smp_query *query)
{
	struct node_info node;
	const char *failure = read_node(query, &node);
	json_t *list = NULL;
	bool is_switch;

	if (failure)
		return failure;
	is_switch = node.type == NODE_SWITCH;
	if (query->object) {
		json_object_set_new(query->object, "tables", list = json_array());
	} else {
		printf("# SL2VL table: %s\n#%20s |", query->address.text, "SL:");
		for (unsigned sl = 0; sl < NUM_SLS; sl++)
			printf("%2u|", sl);
		putchar('\n');
	}
	for (unsigned in = 0; in <= (is_switch ? node.num_ports : 0); in++) {
		unsigned out = is_switch ? query->port : 0;
		uint8_t data[SMP_DATA_SIZE];

		if (smp_query_get(query, UMAD_SM_ATTR_SLVL_TABLE, in << 8 | out, data))
			return "slvl query failed";
		show_vls(data, in, out, list);
	}
	return NULL;
}

static void show_weights(const uint8_t *data, size_t count, json_t *list)
{
	if (list) {
		for (size_t i = 0; i < count; i++)
			json_array_append_new(list, json_pack("{s:i, s:i}", "vl", data[2 * i] & 0xf,
							      "weight", data[2 * i + 1]));
		return;
	}
	fputs("\nVL    : |", stdout);
	for (size_t i = 0; i < count; i++)
		printf("0x%-2X|", data[2 * i] & 0xf);
	fputs("\nWEIGHT: |", stdout);
	for (size_t i = 0; i < count; i++)
		printf("0x%-2X|", data[2 * i + 1]);
	putchar('\n');
}

static int show_priority(struct smp_query *query, unsigned block, unsigned capacity)
{
	bool is_low = block == FIRST_LOW_BLOCK;
	json_t *list = query->object ? json_array() : NULL;

	if (list)
		json_object_set_new(query->object, is_low ? "low" : "high", list);
	else if (capacity)
		printf("# %s priority VL Arbitration Table:", is_low ? "Low" : "High");
	for (unsigned left = MIN(capacity, 2 * ARBITRATION_ENTRIES); left; block++) {
		unsigned count = MIN(left, ARBITRATION_ENTRIES);
		uint8_t data[SMP_DATA_SIZE];

		if (smp_query_get(query, UMAD_SM_ATTR_VL_ARB_TABLE, block << 16 | query->port,
				  data))
			return -1;
		show_weights(data, count, list);
		left -= count;
	}
	return 0;
}

const char *query_arbitration(struct smp_query *query)
{
	struct switch_info of_switch = { .enhanced_port0 = true };
	struct port_info info = { 0 };
	uint8_t data[SMP_DATA_SIZE];
	struct node_info node;

	if (!query->port && read_node(query, &node))
		return "node info query failed";
	if (!query->port && node.type == NODE_SWITCH && read_switch(query, &of_switch))
		return "switch info query failed";
	if (of_switch.enhanced_port0) {
		if (smp_query_get(query, UMAD_SM_ATTR_PORT_INFO, query->port, data))
			return "port info query failed";
		port_info_decode(data, &info);
	}
	if (!query->object && !of_switch.enhanced_port0)
		printf("# No VLArbitration tables (BSP0): %s port 0\n", query->address.text);
	else if (!query->object)
		printf("# VLArbitration tables: %s port %u LowCap %u HighCap %u\n",
		       query->address.text, query->port, info.vl_arb_low_cap, info.vl_arb_high_cap);
	if (show_priority(query, FIRST_LOW_BLOCK, info.vl_arb_low_cap) ||
	    show_priority(query, FIRST_HIGH_BLOCK, info.vl_arb_high_cap))
		return "vl arb query failed";
	return NULL;
}
