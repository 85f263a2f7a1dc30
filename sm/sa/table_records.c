/* The records that show a block of a device's table: P_Keys, VLs and forwarding. */
#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/ports/vls.h"
#include "sm/sa/query.h"

/* A LID, what else names the block, and padding. */
#define RID_SIZE    8
#define RECORD_SIZE (RID_SIZE + SMP_DATA_SIZE)

#define SL_TO_VL_SIZE	   (QOS_SLS / 2)
#define ARBITRATION_BLOCKS 4

/* clang-format off */
static const uint16_t pkey_components[] = {
	16, 16, 8, 24 | MATCH_ANY, 512,		/* LID, BlockNum, PortNum */
};

static const uint16_t sl_to_vl_components[] = {
	16, 8, 8, 32 | MATCH_ANY,		/* LID, InputPortNum, OutputPortNum */
	4, 4, 4, 4, 4, 4, 4, 4,
	4, 4, 4, 4, 4, 4, 4, 4,
};

static const uint16_t arbitration_components[] = {
	16, 8, 8, 32 | MATCH_ANY, 512,		/* LID, OutputPortNum, BlockNum */
};

static const uint16_t lft_components[] = {
	16, 16, 32 | MATCH_ANY, 512,		/* LID, BlockNum */
};

static const uint16_t mft_components[] = {
	16, 4, 3 | MATCH_ANY, 9,		/* LID, Position, BlockNum */
	32 | MATCH_ANY, 512,
};
/* clang-format on */

static void visit_pkeys(struct query *query, const struct sa_port *end)
{
	uint8_t record[RECORD_SIZE] = { 0 };

	put_be16(record, end->lid);
	for_each_port(port, end->port->node) {
		/* A switch port's table names the partitions of the host behind it. */
		struct sa_port *host =
			port->peer ? sa_find_guid(query->sa, port->peer->guid) : NULL;

		if (end_port_of(port) != end->port || (host && !query_sees(query, host)))
			continue;
		record[4] = port->num;
		for (unsigned first = 0; first < pkeys_capacity(port); first += PKEY_BLOCK_SIZE) {
			uint16_t any = 0;

			put_be16(record + 2, first / PKEY_BLOCK_SIZE);
			for (unsigned i = 0; i < PKEY_BLOCK_SIZE; i++) {
				uint16_t key = pkeys_entry(port, first + i);

				put_be16(record + RID_SIZE + 2 * i, key);
				any |= key;
			}
			if (any || port == end->port)
				query_offer(query, record);
		}
	}
}

const struct record_kind pkey_kind = {
	.name = "P_KeyTableRecord",
	.attribute = UMAD_SA_ATTR_PKEY_TABLE_REC,
	.size = RECORD_SIZE,
	.layout = LAYOUT(pkey_components),
	.needs_trust = true,
	.scan = query_scan_ports,
	.visit = visit_pkeys,
};

static void visit_sl_to_vl(struct query *query, const struct sa_port *end)
{
	const struct node *node = end->port->node;
	uint8_t record[RID_SIZE + SL_TO_VL_SIZE] = { 0 }, lanes[QOS_SLS];

	put_be16(record, end->lid);
	for_each_port(port, node) {
		if (end_port_of(port) != end->port || !vls_mapping(port, lanes))
			continue;
		for (unsigned i = 0; i < SL_TO_VL_SIZE; i++)
			record[RID_SIZE + i] = lanes[2 * i] << 4 | lanes[2 * i + 1];
		/* An adapter has one table, under the port numbers 0 and 0. */
		record[3] = node_is_switch(node) ? port->num : 0;
		for (unsigned in = 0; in <= (node_is_switch(node) ? node->num_ports : 0); in++) {
			record[2] = in;
			query_offer(query, record);
		}
	}
}

const struct record_kind sl_to_vl_kind = {
	.name = "SLtoVLMappingTableRecord",
	.attribute = UMAD_SA_ATTR_SLVL_REC,
	.size = RID_SIZE + SL_TO_VL_SIZE,
	.layout = LAYOUT(sl_to_vl_components),
	.scan = query_scan_ports,
	.visit = visit_sl_to_vl,
};

static void visit_arbitration(struct query *query, const struct sa_port *end)
{
	uint8_t record[RECORD_SIZE] = { 0 };

	put_be16(record, end->lid);
	for_each_port(port, end->port->node) {
		if (end_port_of(port) != end->port)
			continue;
		record[2] = port->num;
		for (record[3] = 1; record[3] <= ARBITRATION_BLOCKS; record[3]++)
			if (vls_arbitration(port, record[3], record + RID_SIZE))
				query_offer(query, record);
	}
}

const struct record_kind arbitration_kind = {
	.name = "VLArbitrationTableRecord",
	.attribute = UMAD_SA_ATTR_VL_ARB_REC,
	.size = RECORD_SIZE,
	.layout = LAYOUT(arbitration_components),
	.scan = query_scan_ports,
	.visit = visit_arbitration,
};

static void visit_lft(struct query *query, const struct sa_port *end)
{
	const struct routing *routing = routes_current(query->sa->routes);
	int sw = routing ? route_graph_find_switch(routing->graph, end->port->node->guid) :
			   ROUTE_NONE;
	uint8_t record[RECORD_SIZE] = { 0 };

	if (sw == ROUTE_NONE)
		return;
	put_be16(record, end->lid);
	for (unsigned first = 0; first <= routing->graph->top_lid; first += LFT_BLOCK_SIZE) {
		put_be16(record + 2, first / LFT_BLOCK_SIZE);
		memcpy(record + RID_SIZE, route_lft(routing->result->tables, sw) + first,
		       LFT_BLOCK_SIZE);
		query_offer(query, record);
	}
}

const struct record_kind lft_kind = {
	.name = "LinearForwardingTableRecord",
	.attribute = UMAD_SA_ATTR_LINEAR_FT_REC,
	.size = RECORD_SIZE,
	.layout = LAYOUT(lft_components),
	.scan = query_scan_ports,
	.visit = visit_lft,
};

static void visit_mft(struct query *query, const struct sa_port *end)
{
	const struct node *node = end->port->node;
	size_t entries = MIN(query->sa->num_mlids, node->switch_info.multicast_cap);
	uint8_t record[RECORD_SIZE] = { 0 };
	uint16_t masks[MFT_BLOCK_SIZE];

	put_be16(record, end->lid);
	for (unsigned block = 0; block < howmany(entries, MFT_BLOCK_SIZE); block++) {
		for (unsigned position = 0; position <= node->num_ports / MFT_MASK_BITS;
		     position++) {
			put_be16(record + 2, position << 12 | block);
			multicast_table_block(node, block, position, masks);
			for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
				put_be16(record + RID_SIZE + 2 * i, masks[i]);
			query_offer(query, record);
		}
	}
}

const struct record_kind mft_kind = {
	.name = "MulticastForwardingTableRecord",
	.attribute = UMAD_SA_ATTR_MCAST_FT_REC,
	.size = RECORD_SIZE,
	.layout = LAYOUT(mft_components),
	.scan = query_scan_ports,
	.visit = visit_mft,
};
