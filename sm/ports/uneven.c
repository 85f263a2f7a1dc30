/* Reports uneven links, and remembers whether our own writes may have made one. */
#include "sm/ports/uneven.h"

#include "fabric/rate.h"
#include "sm/core/stored_flag.h"
#include "sm/ports/private.h"
#include "sm/subnet/resets.h"
#include "util/alloc.h"

/* Of one Active link. A program that keeps changing it would otherwise make it flap. */
#define MOST_RESETS 3
/* An Armed link carries nothing yet, but must come up in the end. */
#define MOST_ARMED_RESETS 10
/* All counts end this long after the first reset. */
#define RESETS_PERIOD (24 * 3600 * NS_PER_SEC)

struct uneven {
	struct core *core;
	struct subnet *subnet;
	bool has_stray_writes; /* since the subnet was last at rest */
	bool had_uneven_link;  /* before any stray write, so such a link is not its doing */
	bool was_sound;	       /* at rest under this master, so no uneven link is inherited */
	struct stored_flag *suspicion;
	struct guid_map resets; /* a count for each link, by link_key() */
	struct timer end_of_period;
};

static bool is_uneven(const struct port *port)
{
	return port->info.neighbor_mtu != port->peer->info.neighbor_mtu ||
	       port->info.operational_vls != port->peer->info.operational_vls;
}

/* As after a cable was moved between two Sets, and not by the choice of either device. */
static bool was_set_up_unevenly(const struct port *port)
{
	return port->num && is_uneven(port) && !managed_port(port)->keeps_mtu_or_vls &&
	       !managed_port(port->peer)->keeps_mtu_or_vls;
}

static uintptr_t count_resets(const struct uneven *self, const struct port *port)
{
	return (uintptr_t)guid_map_get(&self->resets, link_key(port, port->peer));
}

static void set_evenness(struct port *port, enum evenness evenness)
{
	managed_port(port)->evenness = managed_port(port->peer)->evenness = evenness;
}

static bool is_to_be_mended(const struct uneven *self, const struct port *port)
{
	enum evenness evenness = managed_port(port)->evenness;

	return was_set_up_unevenly(port) &&
	       (evenness == LINK_READ_AGAIN ||
		((evenness == LINK_WAS_EVEN || stored_flag_is_set(self->suspicion)) &&
		 count_resets(self, port) < MOST_RESETS));
}

bool uneven_step(struct uneven *self, struct port *port)
{
	if (!port->num || port->info.state <= PORT_INIT || port->peer->info.state <= PORT_INIT)
		return false;
	if (!is_uneven(port))
		set_evenness(port, LINK_WAS_EVEN);
	if (port->info.state != PORT_ACTIVE || managed_port(port)->evenness == LINK_READ_AGAIN ||
	    !is_to_be_mended(self, port))
		return false;
	/* Both ends may have been changed alike, and only one read since. */
	set_evenness(port, LINK_READ_AGAIN);
	discovery_poll(port->node, POLL_PORTS);
	discovery_poll(port->peer->node, POLL_PORTS);
	ports_step(port);
	ports_step(port->peer);
	return true;
}

bool uneven_needs_reset(const struct uneven *self, const struct port *port)
{
	return was_set_up_unevenly(port) &&
	       ((port->info.state == PORT_ARMED && count_resets(self, port) < MOST_ARMED_RESETS) ||
		(managed_port(port)->evenness == LINK_READ_AGAIN && port_stands_for_cable(port) &&
		 discovery_is_current(port->peer->node)));
}

void uneven_note_reset(struct uneven *self, const struct port *port)
{
	journal(self->core, LOG_WARNING, "link_reset", port, port->peer,
		"resetting the link of %s, because its two ends have different MTUs or VLs",
		port_label(port).text);
	resets_expect_down(subnet_resets(self->subnet), port);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	guid_map_put(&self->resets, link_key(port, port->peer),
		     (void *)(count_resets(self, port) + 1));
	timer_start_within(&self->end_of_period, RESETS_PERIOD);
}

static void forget_resets(void *arg)
{
	guid_map_clear(&((struct uneven *)arg)->resets);
}

void uneven_begin_search(struct uneven *self)
{
	self->had_uneven_link &= self->has_stray_writes;
}

void uneven_check_link(struct uneven *self, struct problem_search *search, const struct port *port)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;

	if (port->node->guid > port->peer->node->guid || own->state != PORT_ACTIVE ||
	    far->state != PORT_ACTIVE || !is_uneven(port))
		return;
	self->had_uneven_link |= !self->has_stray_writes;
	/* It was out of sight, perhaps under another master whose suspicion has ended with it. */
	if (self->was_sound && managed(port->node) && managed(port->peer->node) &&
	    was_set_up_unevenly(port) && count_resets(self, port) < MOST_RESETS)
		stored_flag_put(self->suspicion, true);
	problem_report(
		search, "link_mismatch", port,
		"%s runs with MTU %u and %u VLs, but %s with MTU %u and %u, so some packets are lost; if weftd does not reset the link, do so with weft ibportstate",
		port_label(port).text, mtu_bytes(own->neighbor_mtu), vl_count(own->operational_vls),
		port_label(port->peer).text, mtu_bytes(far->neighbor_mtu),
		vl_count(far->operational_vls));
}

/* An Active port gets no step when its neighbour becomes ready, so it gets one here. */
static void review_links(struct uneven *self)
{
	bool is_any_left = false;

	for_each_node(node, subnet_fabric(self->subnet)) {
		for_each_external_port(port, node) {
			if (port->info.state != PORT_ACTIVE || !managed(node))
				continue;
			if (!port->peer || !managed(port->peer->node) ||
			    discovery_is_failing(port->peer->node)) {
				is_any_left |= node_is_switch(node);
			} else if (is_to_be_mended(self, port)) {
				ports_step(port);
				is_any_left = true;
			}
		}
	}
	stored_flag_put(self->suspicion, is_any_left);
}

static void at_rest(struct uneven *self)
{
	if (core_may_monitor(self->core))
		self->has_stray_writes = false;
	self->was_sound |= core_may_write(self->core) && !subnet_is_alone(self->subnet) &&
			   !self->had_uneven_link;
	if (stored_flag_is_set(self->suspicion) && core_may_write(self->core))
		review_links(self);
}

static void on_change(void *arg, const struct change *change)
{
	struct uneven *self = arg;

	if (change->kind == CHANGE_STRAY_WRITES)
		self->has_stray_writes = true;
	else if (change->kind == CHANGE_MODEL_DROPPED && self->has_stray_writes &&
		 !self->had_uneven_link)
		stored_flag_put(self->suspicion, true);
	else if (change->kind == CHANGE_CHECKED && change->flag)
		at_rest(self);
}

struct uneven *uneven_create(struct core *core, struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	struct uneven *self = xmalloc(sizeof(*self));

	*self = (struct uneven){ .core = core, .subnet = subnet };
	core_register(core, &subsystem, self);
	timer_init(&self->end_of_period, core->loop, forget_resets, self);
	self->suspicion = stored_flag_create(core, "stray writes", NULL, NULL);
	return self;
}

void uneven_destroy(struct uneven *self)
{
	stored_flag_destroy(self->suspicion);
	timer_stop(&self->end_of_period);
	forget_resets(self);
	free(self);
}
