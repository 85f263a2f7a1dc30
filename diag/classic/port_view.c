/* Reads, writes and prints a port's PortInfo and Mellanox's addition to it. */
#include "diag/classic/port_view.h"

#include <infiniband/mad.h>

#include "diag/classic/describe.h"
#include "diag/classic/fields.h"
#include "fabric/link_rate.h"
#include "fabric/names.h"
#include "mad/mellanox.h"
#include "util/json.h"

static uint32_t modifier_of(const struct port_view *view)
{
	return view->num |
	       (port_has(view->at.arrival, CAP_EXTENDED_SPEEDS) ? PORT_INFO_EXTENDED_SPEEDS : 0);
}

int port_view_read(struct tool *tool, struct port_view *view)
{
	struct node *node = view->at.arrival->node;

	if (view->num > node->num_ports)
		return error_set(&tool->err, "%s has no port %u; its last is %u",
				 node_label(node).text, view->num, node->num_ports);
	view->port = view->num || node_is_switch(node) ? &node->ports[view->num] : view->at.arrival;
	if (tool_get(tool, &view->at.route, UMAD_SM_ATTR_PORT_INFO, modifier_of(view), view->info))
		return -1;
	port_info_decode(view->info, &view->port->info);
	view->has_vendor_info = mellanox_has_port_info(node) &&
				!tool_get(tool, &view->at.route, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO,
					  view->num, view->vendor_info);
	mellanox_take_port_info(view->port, view->has_vendor_info ? view->vendor_info : NULL);
	return 0;
}

int port_view_write(struct tool *tool, struct port_view *view)
{
	if (mad_session_set(tool->session, &view->at.route, UMAD_SM_ATTR_PORT_INFO,
			    modifier_of(view), view->info, &tool->err))
		return -1;
	port_info_decode(view->info, &view->port->info);
	return 0;
}

int port_view_write_vendor_info(struct tool *tool, struct port_view *view)
{
	return mad_session_set(tool->session, &view->at.route, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO,
			       view->num, view->vendor_info, &tool->err);
}

static void print_each(const uint8_t *data, const int *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fields_print(data, fields[i], fields[i] + 1);
}

void port_view_print(const struct port_view *view, bool show_keys)
{
	static const int always[] = {
		IB_PORT_STATE_F,
		IB_PORT_PHYS_STATE_F,
		IB_PORT_LID_F,
		IB_PORT_SMLID_F,
		IB_PORT_LMC_F,
		IB_PORT_LINK_WIDTH_SUPPORTED_F,
		IB_PORT_LINK_WIDTH_ENABLED_F,
		IB_PORT_LINK_WIDTH_ACTIVE_F,
		IB_PORT_LINK_SPEED_SUPPORTED_F,
		IB_PORT_LINK_SPEED_ENABLED_F,
		IB_PORT_LINK_SPEED_ACTIVE_F,
	};
	static const int extended[] = { IB_PORT_LINK_SPEED_EXT_SUPPORTED_F,
					IB_PORT_LINK_SPEED_EXT_ENABLED_F,
					IB_PORT_LINK_SPEED_EXT_ACTIVE_F };
	static const int keys[] = { IB_PORT_MKEY_F, IB_PORT_MKEY_LEASE_F,
				    IB_PORT_MKEY_PROT_BITS_F };

	printf("# Port info: %s port %u\n", view->address.text, view->num);
	print_each(view->info, always, ARRAY_SIZE(always));
	if (port_has(view->port, CAP_EXTENDED_SPEEDS))
		print_each(view->info, extended, ARRAY_SIZE(extended));
	if (!is_end_port(view->port))
		return;
	if (!show_keys)
		field_print("Mkey", KEY_WITHHELD);
	print_each(view->info, keys + !show_keys, ARRAY_SIZE(keys) - !show_keys);
}

void port_view_print_vendor_info(const struct port_view *view)
{
	if (!view->has_vendor_info)
		return;
	printf("# MLNX ext Port info: %s port %u\n", view->address.text, view->num);
	fields_print(view->vendor_info, IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F,
		     IB_MLNX_EXT_PORT_LAST_F);
}

static json_t *offer_json(const struct port_view *view, enum link_offer offer)
{
	struct link_rate best = link_rate_best(view->port, view->port, offer);

	return json_pack("{s:i, s:s}", "width", best.lanes, "speed", speed_name(best.speed));
}

json_t *port_view_json(const struct port_view *view, bool show_keys)
{
	const struct port_info *info = &view->port->info;
	json_t *object = port_json(view->port);

	json_object_set_new(object, "node", node_ref_json(view->port->node));
	json_set_count(object, "lid", end_port_of(view->port)->info.lid);
	json_set_count(object, "mtu", mtu_bytes(info->neighbor_mtu));
	json_set_count(object, "vls", vl_count(info->operational_vls));
	json_object_set_new(object, "supported", offer_json(view, LINK_SUPPORTED));
	json_object_set_new(object, "enabled", offer_json(view, LINK_ENABLED));
	if (!is_end_port(view->port))
		return object;
	json_set_count(object, "sm_lid", info->sm_lid);
	json_set_count(object, "m_key_lease", info->m_key_lease);
	json_set_count(object, "m_key_protection", info->m_key_protection);
	if (show_keys)
		json_object_set_new(object, "m_key", json_guid(info->m_key));
	return object;
}
