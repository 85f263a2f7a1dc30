/* PortInfo has no field mask, so the intent is what was read with our parameters laid over it. */
#include "sm/ports/intent.h"

#include "fabric/rate.h"
#include "util/rng.h"

#define EXT_SPEEDS_DISABLED 30

/* Until a link is armed nothing crosses it; after that, a new MTU or VL count would break it. */
static bool is_settled(const struct port *port)
{
	return port->info.state > PORT_INIT;
}

static unsigned link_mtu(const struct port *port)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;
	unsigned mtu = MIN(own->mtu_cap, far->mtu_cap);

	if (is_settled(port) && mtu_bytes(own->neighbor_mtu))
		return own->neighbor_mtu;
	if (is_settled(port->peer) && mtu_bytes(far->neighbor_mtu))
		mtu = MIN(mtu, far->neighbor_mtu);
	return mtu_bytes(mtu) ? mtu : 1;
}

unsigned intent_vls(const struct port *port, const struct sm_config *config)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;
	unsigned vls = MIN(own->vl_cap, far->vl_cap);

	if (is_settled(port) && vl_count(own->operational_vls))
		return own->operational_vls;
	if (is_settled(port->peer) && vl_count(far->operational_vls))
		vls = MIN(vls, far->operational_vls);
	else
		vls = MIN(vls, config->max_op_vls);
	return vl_count(vls) ? vls : 1;
}

static void intend_address(const struct port *port, const struct port_orders *orders,
			   const struct sm_config *config, struct port_info *intent)
{
	intent->lid = orders->lid;
	intent->sm_lid = orders->sm_lid;
	intent->sm_sl = orders->sm_sl;
	intent->gid_prefix = orders->gid_prefix;
	intent->subnet_timeout = config->subnet_timeout;
	intent->m_key = orders->m_key.key;
	intent->m_key_lease = orders->m_key.lease;
	intent->m_key_protection = orders->m_key.protection;
	/* Base port 0 has no LMC or MTU to set. */
	if (port->num || port->node->switch_info.enhanced_port0)
		intent->lmc = orders->lmc;
	if (!port->num && port->node->switch_info.enhanced_port0)
		intent->neighbor_mtu = port->info.mtu_cap;
}

static void intend_link(const struct port *port, const struct sm_config *config,
			struct port_info *intent)
{
	bool isl = port_is_isl(port);

	intent->neighbor_mtu = link_mtu(port);
	intent->operational_vls = intent_vls(port, config);
	intent->link_down_default = PHYS_POLLING;
	intent->phys_error_threshold = config->local_phy_errors_threshold;
	intent->overrun_threshold = config->overrun_errors_threshold;
	if (port->node->type != NODE_CA)
		intent->hoq_life =
			isl ? config->head_of_queue_lifetime : config->leaf_head_of_queue_lifetime;
	if (node_is_switch(port->node))
		intent->vl_stall_count = isl ? config->vl_stall_count : config->leaf_vl_stall_count;
}

/* 0, for no change, if the port has the setting already or supports no part of it. */
static unsigned enable(uint64_t setting, unsigned supported, unsigned enabled)
{
	return (setting & supported) == enabled ? 0 : setting & supported;
}

/* These take effect when the link next trains. */
static void intend_rate(const struct port *port, const struct sm_config *config,
			struct port_info *intent)
{
	const struct port_info *info = &port->info;

	intent->width_enabled =
		enable(config->force_link_width, info->width_supported, info->width_enabled);
	intent->speed_enabled =
		enable(config->force_link_speed, info->speed_supported, info->speed_enabled);
	if (!port_has(port, CAP_EXTENDED_SPEEDS))
		return;
	if (config->force_link_speed_ext != EXT_SPEEDS_DISABLED)
		intent->ext_speed_enabled =
			enable(config->force_link_speed_ext, info->ext_speed_supported,
			       info->ext_speed_enabled);
	else if (info->ext_speed_enabled)
		intent->ext_speed_enabled = EXT_SPEEDS_DISABLED;
	if (port_has2(port, CAP2_EXTENDED_SPEEDS2))
		intent->ext2_speed_enabled =
			enable(config->force_link_speed_ext2, info->ext2_speed_supported,
			       info->ext2_speed_enabled);
}

struct port_info intent_to_keep(const struct port_info *held)
{
	struct port_info intent = *held;

	/* Zero is "no change" in these, and what was read may not be writable. */
	intent.state = PORT_NO_CHANGE;
	intent.phys_state = PHYS_NO_CHANGE;
	intent.link_down_default = 0;
	intent.width_enabled = 0;
	intent.speed_enabled = 0;
	intent.ext_speed_enabled = 0;
	intent.ext2_speed_enabled = 0;
	return intent;
}

struct port_info intent_for_port(const struct port *port, const struct port_orders *orders,
				 const struct sm_config *config)
{
	struct port_info intent = intent_to_keep(&port->info);

	if (is_end_port(port))
		intend_address(port, orders, config, &intent);
	if (port->num) {
		intend_link(port, config, &intent);
		intend_rate(port, config, &intent);
	}
	intent.vl_high_limit = orders->vl_high_limit;
	intent.enforce_inbound = !!(orders->enforcement & ENFORCE_INBOUND);
	intent.enforce_outbound = !!(orders->enforcement & ENFORCE_OUTBOUND);
	return intent;
}

static uint64_t add_difference(uint64_t digest, unsigned field, uint64_t held, uint64_t intended)
{
	return held == intended ? digest : mix64(mix64(digest + field + held) + intended) | 1;
}

uint64_t intent_mismatch(const struct port *port, const struct port_info *intent)
{
	uint64_t digest = 0;

#define COMPARE(field) digest = add_difference(digest, __LINE__, port->info.field, intent->field)
#define COMPARE_IF_SET(field)                                                           \
	digest = add_difference(digest, __LINE__, intent->field ? port->info.field : 0, \
				intent->field)

	COMPARE(lid);
	COMPARE(lmc);
	COMPARE(sm_lid);
	COMPARE(sm_sl);
	COMPARE(gid_prefix);
	COMPARE(subnet_timeout);
	COMPARE(m_key);
	COMPARE(m_key_lease);
	COMPARE(m_key_protection);
	COMPARE(neighbor_mtu);
	COMPARE(operational_vls);
	COMPARE(vl_high_limit);
	COMPARE(phys_error_threshold);
	COMPARE(overrun_threshold);
	COMPARE(hoq_life);
	COMPARE(vl_stall_count);
	COMPARE(enforce_inbound);
	COMPARE(enforce_outbound);
	COMPARE_IF_SET(link_down_default);
	COMPARE_IF_SET(width_enabled);
	COMPARE_IF_SET(speed_enabled);
	COMPARE_IF_SET(ext_speed_enabled);
	COMPARE_IF_SET(ext2_speed_enabled);
#undef COMPARE
#undef COMPARE_IF_SET
	return digest;
}
