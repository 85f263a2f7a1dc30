/* The records that describe the SA itself, nodes, ports, switches, cables and managers. */
#include <endian.h>
#include <string.h>

#include "sm/sa/query.h"

/* These records begin with a LID and two more bytes. */
#define RID_SIZE 4

#define NODE_INFO_SIZE 40

/* 4.096 us * 2^18 is about a second. */
#define RESPONSE_TIME 18

/* CapabilityMask2 bits that libibumad has no name for. */
#define SA_CAP2_SEND_ONLY_FULL (1U << 12)
#define SA_CAP2_WIDTH_2X       (1U << 13)
#define SA_CAP2_SPEED_HDR      (1U << 15)
#define SA_CAP2_SPEED_NDR      (1U << 17)

static bool scan_class(struct query *query)
{
	const struct sm_config *config = query->sa->core->config;
	uint16_t capabilities =
		UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP | UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP;
	uint32_t capabilities2 =
		UMAD_SA_CAP_MASK2_IS_ADDITIONAL_GUID_SUP |
		UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP | UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
		UMAD_SA_CAP_MASK2_IS_PORT_INFO_CAPMASK2_MATCH_SUP | SA_CAP2_SEND_ONLY_FULL |
		SA_CAP2_WIDTH_2X | SA_CAP2_SPEED_HDR | SA_CAP2_SPEED_NDR;

	if (!config->disable_multicast)
		capabilities |= UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP;
	if (query->sa->core->policy->qos)
		capabilities2 |= UMAD_SA_CAP_MASK2_IS_QOS_SUP;
	if (config->use_mfttop)
		capabilities2 |= UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP;
	query_add(query, &(struct umad_class_port_info){
				 .base_ver = UMAD_BASE_VERSION,
				 .class_ver = UMAD_SA_CLASS_VERSION,
				 .cap_mask = htobe16(capabilities),
				 .cap_mask2_resp_time = htobe32(capabilities2 << 5 | RESPONSE_TIME),
				 .redir_qp = htobe32(GMP_QP),
				 .redir_qkey = htobe32(UMAD_QKEY),
				 .trap_qkey = htobe32(UMAD_QKEY),
			 });
	return true;
}

const struct record_kind class_kind = {
	.name = "ClassPortInfo",
	.attribute = UMAD_ATTR_CLASS_PORT_INFO,
	.size = sizeof(struct umad_class_port_info),
	.get_only = true,
	.hosts_need_it = true,
	.may_be_provisional = true,
	.scan = scan_class,
};

/* clang-format off */
static const uint16_t node_components[] = {
	16, 16 | MATCH_ANY,			/* LID */
	8, 8, 8, 8,				/* two versions, NodeType, NumPorts */
	64, 64, 64,				/* the GUIDs of the system, the node and the port */
	16, 16, 32,				/* PartitionCap, DeviceID, Revision */
	8, 24,					/* LocalPortNum, VendorID */
	512 | MATCH_TEXT,			/* NodeDescription */
};

static const uint16_t port_components[] = {
	16, 8, 8 | MATCH_ANY,			/* EndportLID, PortNum, Options */
	64, 64, 16, 16,				/* M_Key, GIDPrefix, LID, MasterSMLID */
	32 | MATCH_CAPABILITIES,
	16, 16, 8,				/* DiagCode, M_KeyLeasePeriod, LocalPortNum */
	8, 8, 8, 4,				/* three widths, LinkSpeedSupported */
	4, 4, 4,				/* PortState, physical state, its default */
	2, 3 | MATCH_ANY, 3,			/* M_KeyProtectBits, LMC */
	4, 4, 4, 4,				/* two speeds, NeighborMTU, MasterSMSL */
	4, 4, 8, 8, 8,				/* VLCap, InitType, VLHighLimit, two capacities */
	4, 4, 3, 5, 4,				/* InitTypeReply, MTUCap, stalls, HOQLife, VLs */
	1, 1, 1, 1,				/* enforcement and raw filters */
	16, 16, 16, 8,				/* three violation counters, GUIDCap */
	1, 2, 5,				/* ClientReregister, suppression, SubnetTimeOut */
	3 | MATCH_ANY, 5, 4, 4,			/* RespTimeValue, two error thresholds */
	16, 8 | MATCH_ANY, 24,			/* MaxCreditHint, LinkRoundTripLatency */
	16 | MATCH_CAPABILITIES2,
	4, 4, 3 | MATCH_ANY, 5,			/* three extended speeds */
};

static const uint16_t switch_components[] = {
	16, 16 | MATCH_ANY,			/* LID */
	16, 16, 16, 16,				/* three capacities, LinearFDBTop */
	8, 8, 8,				/* default ports */
	5, 1, 2,				/* LifeTimeValue, PortStateChange, SL2VL */
	16, 16,					/* LIDsPerPort, PartitionEnforcementCap */
	1, 1, 1, 1, 1,				/* four capabilities, EnhancedPort0 */
	11 | MATCH_ANY, 16,			/* MulticastFDBTop */
};

static const uint16_t link_components[] = {
	16, 8, 8, 16,				/* FromLID, FromPort, ToPort, ToLID */
};

static const uint16_t sm_components[] = {
	16, 16 | MATCH_ANY,			/* LID */
	64, 64, 32, 4, 4,			/* GUID, SM_Key, ActCount, Priority, SMState */
};
/* clang-format on */

static void visit_node(struct query *query, const struct sa_port *end)
{
	uint8_t record[RID_SIZE + NODE_INFO_SIZE + NODE_DESCRIPTION_MAX] = { 0 };
	const struct node *node = end->port->node;
	const struct node_info info = node_info_of(end->port);

	put_be16(record, end->lid);
	node_info_encode(&info, record + RID_SIZE);
	memcpy(record + RID_SIZE + NODE_INFO_SIZE, node->description,
	       strnlen(node->description, NODE_DESCRIPTION_MAX));
	query_offer(query, record);
}

const struct record_kind node_kind = {
	.name = "NodeRecord",
	.attribute = UMAD_SA_ATTR_NODE_REC,
	.size = NODE_RECORD_SIZE,
	.layout = LAYOUT(node_components),
	.scan = query_scan_ports,
	.visit = visit_node,
};

/* The Options component, by which a requester says that it knows extended speeds. */
#define PORT_OPTIONS	      2
#define PORT_OPTIONS_AT	      3
#define KNOWS_EXTENDED_SPEEDS 0x80
#define LINK_SPEED_QDR	      4

static void offer_port(struct query *query, const struct port *port, unsigned lid)
{
	uint8_t record[RID_SIZE + SMP_DATA_SIZE] = { [2] = port->num };
	struct port_info info = port->info;

	if (!query->privileged)
		info.m_key = 0;
	info.client_reregister = 0;
	if (info.ext_speed_active && port_has(port, CAP_EXTENDED_SPEEDS) &&
	    !(query_has(query, PORT_OPTIONS) &&
	      query->asked[PORT_OPTIONS_AT] & KNOWS_EXTENDED_SPEEDS)) {
		info.speed_active = LINK_SPEED_QDR;
		info.speed_enabled |= LINK_SPEED_QDR;
		info.speed_supported |= LINK_SPEED_QDR;
	}
	put_be16(record, lid);
	port_info_encode(&info, record + RID_SIZE);
	query_offer(query, record);
}

static void visit_port(struct query *query, const struct sa_port *end)
{
	for_each_port(port, end->port->node)
		if (end_port_of(port) == end->port)
			offer_port(query, port, end->lid);
}

const struct record_kind port_kind = {
	.name = "PortInfoRecord",
	.attribute = UMAD_SA_ATTR_PORT_INFO_REC,
	.size = PORT_RECORD_SIZE,
	.layout = LAYOUT(port_components),
	.scan = query_scan_ports,
	.visit = visit_port,
};

static void visit_switch(struct query *query, const struct sa_port *end)
{
	uint8_t record[RID_SIZE + SMP_DATA_SIZE] = { 0 };

	if (!node_is_switch(end->port->node))
		return;
	put_be16(record, end->lid);
	switch_info_encode(&end->port->node->switch_info, record + RID_SIZE);
	query_offer(query, record);
}

const struct record_kind switch_kind = {
	.name = "SwitchInfoRecord",
	.attribute = UMAD_SA_ATTR_SWITCH_INFO_REC,
	.size = SWITCH_RECORD_SIZE,
	.layout = LAYOUT(switch_components),
	.scan = query_scan_ports,
	.visit = visit_switch,
};

#define LINK_TO_LID_AT 4

static void visit_links(struct query *query, const struct sa_port *end)
{
	query_rebase_lid(query, LINK_TO_LID_AT);
	for_each_external_port(port, end->port->node) {
		uint8_t record[LINK_RECORD_SIZE] = { [2] = port->num };
		struct sa_port *far;

		if (end_port_of(port) != end->port || !port->peer)
			continue;
		far = sa_find_guid(query->sa, end_port_of(port->peer)->guid);
		if (!far || !query_sees(query, far))
			continue;
		put_be16(record, end->lid);
		record[3] = port->peer->num;
		put_be16(record + LINK_TO_LID_AT, far->lid);
		query_offer(query, record);
	}
}

const struct record_kind link_kind = {
	.name = "LinkRecord",
	.attribute = UMAD_SA_ATTR_LINK_REC,
	.size = LINK_RECORD_SIZE,
	.layout = LAYOUT(link_components),
	.scan = query_scan_ports,
	.visit = visit_links,
};

static void offer_manager(struct query *query, struct sm_info info)
{
	struct sa_port *port = sa_find_guid(query->sa, info.guid);
	uint8_t record[RID_SIZE + SMP_DATA_SIZE] = { 0 };

	if (!port || !query_sees(query, port))
		return;
	info.sm_key = 0;
	put_be16(record, port->lid);
	sm_info_encode(&info, record + RID_SIZE);
	query_offer(query, record);
}

static bool scan_managers(struct query *query)
{
	const struct sm_info *others;
	size_t count = query->sa->list_managers(query->sa->managers_arg, &others);

	query_rebase_lid(query, 0);
	offer_manager(query, *core_self(query->sa->core));
	for (size_t i = 0; i < count; i++)
		offer_manager(query, others[i]);
	return true;
}

const struct record_kind sm_kind = {
	.name = "SMInfoRecord",
	.attribute = UMAD_SA_ATTR_SM_INFO_REC,
	.size = SM_RECORD_SIZE,
	.layout = LAYOUT(sm_components),
	.scan = scan_managers,
};
