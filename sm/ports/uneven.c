/* Reports uneven links, and remembers whether our own writes may have made one. */
#include "sm/ports/uneven.h"

#include "fabric/rate.h"
#include "sm/ports/ports.h"
#include "util/alloc.h"

#define BLOB "stray writes"

struct uneven {
	struct core *core;
	struct subnet *subnet;
	bool had_uneven_link; /* before any stray write, so such a link is not its doing */
	bool suspects_own_writes;
	uint64_t changes;
};

static void set_suspicion(struct uneven *self, bool suspects)
{
	uint8_t stored = suspects;

	if (suspects == self->suspects_own_writes)
		return;
	self->suspects_own_writes = suspects;
	self->changes++;
	store_put_blob(self->core->store, BLOB, &stored, 1);
}

static bool is_uneven(const struct port *port)
{
	return port->info.neighbor_mtu != port->peer->info.neighbor_mtu ||
	       port->info.operational_vls != port->peer->info.operational_vls;
}

bool uneven_needs_reset(const struct uneven *self, const struct port *port)
{
	return is_uneven(port) && (port->info.state == PORT_ARMED ||
				   (self->suspects_own_writes && port_stands_for_cable(port)));
}

void uneven_begin_search(struct uneven *self)
{
	self->had_uneven_link &= subnet_has_stray_writes(self->subnet);
}

void uneven_check_link(struct uneven *self, struct problem_search *search, const struct port *port)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;

	if (port->node->guid > port->peer->node->guid || own->state != PORT_ACTIVE ||
	    far->state != PORT_ACTIVE || !is_uneven(port))
		return;
	self->had_uneven_link |= !subnet_has_stray_writes(self->subnet);
	problem_report(
		search, "link_mismatch", port,
		"%s runs with MTU %u and %u VLs, but %s with MTU %u and %u, so some packets are lost; reset the link with weft ibportstate",
		port_label(port).text, mtu_bytes(own->neighbor_mtu), vl_count(own->operational_vls),
		port_label(port->peer).text, mtu_bytes(far->neighbor_mtu),
		vl_count(far->operational_vls));
}

/* An Active port gets no step when its neighbour becomes ready, so the last chance is now. */
static void review_links(struct uneven *self)
{
	bool has_unread_link = false;

	for_each_node(node, subnet_fabric(self->subnet)) {
		for_each_external_port(port, node) {
			if (port->info.state != PORT_ACTIVE)
				continue;
			if (!port->peer || discovery_is_failing(port->peer->node))
				has_unread_link |= node_is_switch(node);
			else if (is_uneven(port))
				ports_step(port);
		}
	}
	set_suspicion(self, has_unread_link);
}

static void on_change(void *arg, const struct change *change)
{
	struct uneven *self = arg;

	if (change->kind == CHANGE_MODEL_DROPPED && subnet_has_stray_writes(self->subnet) &&
	    !self->had_uneven_link)
		set_suspicion(self, true);
	else if (change->kind == CHANGE_CHECKED && change->flag && self->suspects_own_writes &&
		 core_may_write(self->core))
		review_links(self);
}

static uint64_t count_changes(void *self)
{
	return ((const struct uneven *)self)->changes;
}

static void export(void *self, struct packer *out)
{
	pack_number(out, ((const struct uneven *)self)->suspects_own_writes, 1);
}

static int import(void *self, struct unpacker *in, struct error *err)
{
	set_suspicion(self, unpack_number(in, 1));
	return 0;
}

struct uneven *uneven_create(struct core *core, struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	static const struct replicated_section section = { .name = BLOB,
							   .changes = count_changes,
							   .export = export,
							   .import = import,
							   .is_optional = true };
	struct uneven *self = xmalloc(sizeof(*self));

	*self = (struct uneven){ .core = core, .subnet = subnet };
	core_register(core, &subsystem, self);
	core_restore_section(core, &section, self);
	return self;
}

void uneven_destroy(struct uneven *self)
{
	free(self);
}
