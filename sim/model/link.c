/* Cables, link training, and what a change of a port's state sets off. */
#include "sim/model/external.h"
#include "sim/model/function.h"

/* PortInfo's width bits, widest first. */
static const struct {
	uint8_t bit, lanes;
} widths[] = { { 8, 12 }, { 4, 8 }, { 2, 4 }, { 16, 2 }, { 1, 1 } };

void port_enter_state(struct port *port, enum port_state state)
{
	counters_settle(port);
	port->info.state = state;
	hardware(port)->epoch++;
	if (!is_end_port(port))
		return;
	host_notify(port, HOST_PORT_STATE);
	external_notify(port);
	functions_follow(port);
}

static void report_link_change(struct port *port)
{
	if (!node_is_switch(port->node))
		return;
	port->node->switch_info.port_state_change = 1;
	trap_raise(port, UMAD_SM_LINK_STATE_CHANGED_TRAP, NULL);
}

static bool can_train(const struct port *port)
{
	const struct port *peer = port->peer;

	return peer && !device_of(port->node)->off && !device_of(peer->node)->off &&
	       port->info.phys_state != PHYS_DISABLED && peer->info.phys_state != PHYS_DISABLED &&
	       (port->info.phys_state == PHYS_POLLING || peer->info.phys_state == PHYS_POLLING);
}

/* Returns whether the port was up. */
static bool take_down(struct port *port)
{
	struct device_port *hw = hardware(port);

	timer_stop(&hw->training);
	hw->awaits_reset = false;
	if (port->info.state == PORT_DOWN)
		return false;
	port_enter_state(port, PORT_DOWN);
	if (port->info.phys_state == PHYS_LINK_UP)
		port->info.phys_state = port->info.link_down_default;
	hw->link_downs++;
	hw->bounced_at = loop_now(sim_of(port)->loop);
	sim_counter_add(port, SIM_LINK_DOWNED, 1);
	return true;
}

void link_reset(struct port *port)
{
	struct port *peer = port->peer;
	bool fell = take_down(port), peer_fell = peer && take_down(peer);

	if (fell)
		report_link_change(port);
	if (peer_fell)
		report_link_change(peer);
	if (can_train(port))
		timer_start(&hardware(port)->training, sim_of(port)->conditions.training_ns);
}

static uint8_t highest_bit(unsigned mask)
{
	return mask ? 1U << (31 - __builtin_clz(mask)) : 0;
}

static unsigned ext_speeds_enabled(const struct port *port)
{
	return port->info.ext_speed_enabled == EXT_SPEEDS_OFF ? 0 : port->info.ext_speed_enabled;
}

/* The bits of the speeds from @first to @last, one each, that do not exceed @limit. */
static unsigned speeds_within(enum link_speed limit, enum link_speed first, enum link_speed last)
{
	return limit < first ? 0 : (2U << (MIN(limit, last) - first)) - 1;
}

/* A link that its file gives as 1x or 2x is no wider, though its ports support 4x. */
static unsigned lanes_wired(const struct device_port *hw)
{
	return MIN(hw->cable_lanes, hw->lanes);
}

/* Picks the best width and speed that both ends enable and the cable carries. */
static bool negotiate(struct port *port)
{
	const struct device_port *near = hardware(port), *far = hardware(port->peer);
	const struct port_info *peer = &port->peer->info;
	struct port_info *info = &port->info;
	enum link_speed limit = MIN(near->cable_speed, far->cable_speed);
	unsigned lanes = MIN(lanes_wired(near), lanes_wired(far)), width = 0;
	unsigned speeds = info->speed_enabled & peer->speed_enabled &
			  speeds_within(limit, SPEED_SDR, SPEED_QDR);

	for (size_t i = 0; i < ARRAY_SIZE(widths) && !width; i++)
		if (widths[i].lanes <= lanes)
			width = widths[i].bit & info->width_enabled & peer->width_enabled;
	if (!width || !speeds)
		return false;
	info->width_active = width;
	info->speed_active = highest_bit(speeds);
	info->ext_speed_active =
		highest_bit(ext_speeds_enabled(port) & ext_speeds_enabled(port->peer) &
			    speeds_within(limit, SPEED_FDR, SPEED_NDR));
	info->ext2_speed_active = limit == SPEED_XDR && info->ext_speed_active &&
				  info->ext2_speed_enabled & peer->ext2_speed_enabled;
	port->fdr10 = limit >= SPEED_FDR10 && near->fdr10_enabled && far->fdr10_enabled;
	return true;
}

void link_train(struct port *port)
{
	struct port *ends[] = { port, port->peer };

	if (!can_train(port) || !negotiate(port) || !negotiate(port->peer))
		return;
	for (int i = 0; i < 2; i++) {
		timer_stop(&hardware(ends[i])->training);
		ends[i]->info.phys_state = PHYS_LINK_UP;
		port_enter_state(ends[i], PORT_INIT);
	}
	for (int i = 0; i < 2; i++)
		report_link_change(ends[i]);
}

void sim_pull(struct port *port)
{
	struct port *peer = port->peer;

	if (!peer)
		return;
	link_reset(port);
	timer_stop(&hardware(port)->training);
	hardware(port)->last_peer = peer;
	hardware(peer)->last_peer = port;
	port_unlink(port);
}

void sim_plug(struct port *a, struct port *b)
{
	sim_pull(a);
	sim_pull(b);
	port_link(a, b);
	link_reset(a);
}

bool sim_mend(struct port *port)
{
	struct port *peer = hardware(port)->last_peer;

	if (peer && port->peer != peer)
		sim_plug(port, peer);
	return peer;
}

void sim_retrain(struct port *port, uint64_t ns)
{
	link_reset(port);
	timer_start(&hardware(port)->training, ns);
}

void sim_degrade(struct port *port, unsigned lanes, enum link_speed speed)
{
	struct port *ends[] = { port, port->peer };

	for (int i = 0; i < 2 && ends[i]; i++) {
		hardware(ends[i])->lanes = MAX(hardware(ends[i])->lanes, MIN(lanes, 4U));
		hardware(ends[i])->cable_lanes = lanes;
		hardware(ends[i])->cable_speed = speed;
	}
	link_reset(port);
}

unsigned sim_link_downs(const struct port *port)
{
	return hardware(port)->link_downs;
}
