/* Lists with both ends of a cable on each line: ibnetdiscover -p, and the .lst files. */
#include "fabric/topology_parser.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool take_listed_end(char **at, struct draft_end *end)
{
	return take_number(at, 10, LID_PERMISSIVE, &end->lid) &&
	       take_number(at, 10, NODE_MAX_PORTS, &end->port) && take(at, "0x") &&
	       take_guid(at, &end->guid) && end->guid;
}

/* Ports with one name are one adapter if their GUIDs are consecutive, or 8 apart as on Connect-IB.
 */
int add_listed_node(struct parser *p, enum node_type type, const char *description,
		    struct draft_end *end)
{
	uint64_t first_guid = type == NODE_SWITCH ? end->guid : end->guid - end->port + 1;
	char id[32 + NODE_DESCRIPTION_MAX];
	struct draft_node *node, fresh = {
		.id = id, .type = type, .description = description, .first_listed_port = end->port
	};

	snprintf(id, sizeof(id), "%016" PRIx64 " %s", first_guid + (end->port == 1 ? 7 : -7),
		 description);
	node = type == NODE_CA ? draft_find_node(&p->draft, id) : NULL;
	snprintf(id, sizeof(id), "%016" PRIx64 " %s", first_guid,
		 type == NODE_SWITCH ? "" : description);
	/* That one must have begun with the other port. */
	if (!node || node->first_listed_port == end->port)
		node = draft_find_node(&p->draft, id);
	if (!node && !(node = parser_add_node(p, &fresh)))
		return -1;
	node->guid = node->guid ? MIN(node->guid, end->guid) : end->guid;
	node->num_ports = MAX(node->num_ports, MAX(end->port, 1));
	if (type != NODE_SWITCH && !p->draft.sm_node && !p->draft.sm_port_num)
		p->draft.sm_port_num = end->guid;
	end->id = node->id;
	return 0;
}

/* SW 18 7 0x... 4x QDR - CA 182 1 0x... ( 'leaf' - 'host' ), or without a cable: ... 4x QDR 'leaf'
 */
int parse_listed_port(struct parser *p, enum node_type type)
{
	struct draft_cable cable = { .line = p->line };
	char *name = strchr(p->at, '\''), *end = strrchr(p->at, '\''), *middle = NULL;
	enum node_type far_type = 0;

	if (name == end || !take_listed_end(&p->at, &cable.ends[0]))
		goto malformed;
	*name++ = *end = '\0';
	take_rate(&p->at, &cable);
	p->at += strcspn(p->at, "-(");
	if (*p->at) {
		middle = strstr(name, "' - '");
		if (!middle || !take(&p->at, "-") || !(far_type = take_type(&p->at)) ||
		    !take_listed_end(&p->at, &cable.ends[1]))
			goto malformed;
		*middle = '\0';
	}
	if (add_listed_node(p, type, name, &cable.ends[0]) ||
	    (middle && add_listed_node(p, far_type, middle + strlen("' - '"), &cable.ends[1])))
		return -1;
	draft_add_cable(&p->draft, &cable);
	return 0;
malformed:
	return fail(p, "cannot read this line of ibnetdiscover -p");
}

static bool take_field(char **at, const char *name, uint64_t max, uint64_t *value)
{
	return take(at, name) && take(at, ":") && take_number(at, 16, max, value);
}

static enum node_type take_subnet_type(char **at)
{
	if (!take(at, "{"))
		return 0;
	return take(at, "SW") ? NODE_SWITCH :
	       take(at, "CA") ? NODE_CA :
	       take(at, "Rt") ? NODE_ROUTER :
				0;
}

/* { SW Ports:24 SystemGUID:... NodeGUID:... PortGUID:... VenID:... DevID:... Rev:... {name}
 * LID:0002 PN:14 } */
static bool take_subnet_end(struct parser *p, struct draft_node *node, struct draft_end *end)
{
	uint64_t ports, revision;
	char *lid;
	bool is_sm;

	node->type = take_subnet_type(&p->at);
	is_sm = take(&p->at, "-SM");
	if (!node->type || !take_field(&p->at, "Ports", NODE_MAX_PORTS, &ports) || !ports ||
	    !take_field(&p->at, "SystemGUID", UINT64_MAX, &node->system_guid) ||
	    !take_field(&p->at, "NodeGUID", UINT64_MAX, &node->guid) || !node->guid ||
	    !take_field(&p->at, "PortGUID", UINT64_MAX, &end->guid) ||
	    !take_field(&p->at, "VenID", 0xffffff, &node->vendor_id) ||
	    !take_field(&p->at, "DevID", UINT32_MAX, &node->device_id) ||
	    !take_field(&p->at, "Rev", UINT32_MAX, &revision))
		return false;
	node->num_ports = ports;
	node->description = "";
	/* OpenSM pads the far end's device ID with four zeros. */
	if (node->device_id > UINT16_MAX)
		node->device_id >>= 16;
	if (take(&p->at, "{")) {
		lid = strstr(p->at, "} LID:");
		if (!lid)
			return false;
		*lid = '\0';
		node->description = p->at;
		p->at = lid + 1;
	}
	if (node->type == NODE_SWITCH)
		node->port0_guid = end->guid;
	if (is_sm)
		p->draft.sm_port_num = end->guid;
	return take_field(&p->at, "LID", LID_PERMISSIVE, &end->lid) &&
	       take_field(&p->at, "PN", NODE_MAX_PORTS, &end->port) && take(&p->at, "}");
}

int parse_subnet_list_line(struct parser *p)
{
	struct draft_cable cable = { .line = p->line };
	char *probe = p->at;

	if (!take_subnet_type(&probe) || (!take(&probe, "-SM") && !take(&probe, "Ports")))
		return 1;
	for (int i = 0; i < 2; i++) {
		char id[sizeof("0x0123456789abcdef")];
		struct draft_node fresh = { .id = id };
		const struct draft_node *node;

		if (!take_subnet_end(p, &fresh, &cable.ends[i]))
			return fail(p, "cannot read this line of a subnet list");
		snprintf(id, sizeof(id), "0x%016" PRIx64, fresh.guid);
		node = draft_find_node(&p->draft, id);
		if (!node && !(node = parser_add_node(p, &fresh)))
			return -1;
		cable.ends[i].id = node->id;
	}
	if (strchr(p->at, '{'))
		return fail(p, "more than one cable on a line");
	if (take(&p->at, "PHY=") && take_width(&p->at, &cable) && (p->at = strstr(p->at, "SPD=")) &&
	    take(&p->at, "SPD="))
		take_lane_speed(&p->at, &cable);
	draft_add_cable(&p->draft, &cable);
	return 0;
}
