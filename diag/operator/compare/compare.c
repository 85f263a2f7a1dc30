/*
 * Lists the cables that only one side has, and explains as many as it can as two plugs swapped or
 * one moved. The rest are missing or extra.
 */
#include "diag/operator/compare/compare.h"

#include <string.h>

#include "diag/operator/compare/match.h"
#include "fabric/health/wording.h"
#include "fabric/link_rate.h"
#include "util/text.h"

enum {
	BEFORE,
	AFTER
};

struct comparison {
	const struct version *versions[2];
	struct match match;
	struct findings *report;
	struct port **cables[2];
	size_t num_cables[2];
	struct guid_map explained; /* by the address of each end */
};

static struct port *twin(const struct comparison *c, int side, const struct port *port)
{
	return match_port(&c->match, side, port);
}

/* Where the other side has the cable that is plugged into @port, as a port of this side. */
static struct port *other_peer(const struct comparison *c, int side, const struct port *port)
{
	const struct port *same = twin(c, side, port);

	return same ? twin(c, !side, same->peer) : NULL;
}

/* Whether @port has a cable that the other side lacks, and nothing has been said of it. */
static bool is_open(const struct comparison *c, int side, const struct port *port)
{
	return port && port->peer && other_peer(c, side, port) != port->peer &&
	       !guid_map_get(&c->explained, (uintptr_t)port);
}

static void explain(struct comparison *c, struct finding *finding, const struct port *port)
{
	guid_map_put(&c->explained, (uintptr_t)port, c);
	guid_map_put(&c->explained, (uintptr_t)port->peer, c);
	if (finding)
		finding_involve(finding, port);
}

/* Of the two ways to undo a swap, the one with less walking: on one node, or else at switches. */
static unsigned ease_of_swap(const struct port *a, const struct port *b)
{
	return 4 * (a->node == b->node) + node_is_switch(a->node) + node_is_switch(b->node);
}

/* @port now leads to @taken, and their former peers to each other. */
static void report_swap(struct comparison *c, const struct port *port, const struct port *taken)
{
	bool here = ease_of_swap(port, taken->peer) > ease_of_swap(port->peer, taken);
	const struct port *a = twin(c, BEFORE, here ? port : port->peer);
	const struct port *b = twin(c, BEFORE, here ? taken->peer : taken);
	struct finding *finding;

	finding = findings_add(c->report, SEVERITY_WARNING, "swapped", NULL,
			       "%s leads to %s, and %s to %s", say_port(a).text,
			       say_port(a->peer).text, say_port(b).text, say_port(b->peer).text);
	finding_advise(finding, "To match %s, swap the plugs in %s and %s.",
		       c->versions[BEFORE]->title, say_port(a).text, say_port(b).text);
	explain(c, NULL, port);
	explain(c, NULL, taken);
	explain(c, finding, a);
	explain(c, finding, b);
}

static void find_swap(struct comparison *c, const struct port *port)
{
	const struct port *taken = other_peer(c, BEFORE, port);
	const struct port *freed = other_peer(c, BEFORE, port->peer);

	if (freed && is_open(c, BEFORE, taken) && freed == taken->peer && taken != port &&
	    port->peer != port)
		report_swap(c, port, taken);
}

/* @stay has a cable on both sides, whose other end differs. */
static void find_move_from(struct comparison *c, const struct port *stay)
{
	const struct port *now = twin(c, BEFORE, stay);
	struct finding *finding;

	/* If the node at the new end is new, so is the cable, unless that node is a switch. */
	if (!is_open(c, AFTER, now) ||
	    node_is_switch(now->peer->node) != node_is_switch(stay->peer->node) ||
	    (!node_is_switch(now->peer->node) &&
	     now->peer->node != match_node(&c->match, BEFORE, stay->peer->node)))
		return;
	finding = findings_add(c->report, SEVERITY_WARNING, "moved", NULL,
			       "%s leads to %s instead of %s", say_port(now).text,
			       say_port(now->peer).text, say_port(stay->peer).text);
	finding_advise(finding, "To match %s, move the plug from %s to %s.",
		       c->versions[BEFORE]->title, say_port(now->peer).text,
		       say_port(stay->peer).text);
	explain(c, finding, now);
	explain(c, NULL, stay);
}

static void find_move(struct comparison *c, const struct port *port)
{
	find_move_from(c, port->peer);
	if (is_open(c, BEFORE, port))
		find_move_from(c, port);
}

/* The same two nodes, by other ports at both ends. */
static void find_double_move(struct comparison *c, const struct port *port)
{
	const struct node *near = match_node(&c->match, BEFORE, port->node);
	const struct node *far = match_node(&c->match, BEFORE, port->peer->node);

	if (!near)
		return;
	for_each_external_port(now, near) {
		if (!is_open(c, AFTER, now) || now->peer->node != far)
			continue;
		explain(c,
			findings_add(c->report, SEVERITY_WARNING, "moved", NULL,
				     "%s, instead of %s", say_cable(now).text,
				     say_cable(port).text),
			now);
		explain(c, NULL, port);
		return;
	}
}

static void for_open_cables(struct comparison *c,
			    void (*visit)(struct comparison *c, const struct port *port))
{
	for (size_t i = 0; i < c->num_cables[BEFORE]; i++)
		if (is_open(c, BEFORE, c->cables[BEFORE][i]))
			visit(c, c->cables[BEFORE][i]);
}

static const char *lone_kind(int side)
{
	return side == BEFORE ? "missing" : "extra";
}

static bool is_lone_host(const struct comparison *c, int side, const struct port *port)
{
	return is_open(c, side, port) && node_is_host(port->peer->node) &&
	       !match_node(&c->match, side, port->peer->node);
}

/* A switch that only one side has is one finding, not one for each cable. */
static void report_lone_switch(struct comparison *c, int side, const struct node *node)
{
	size_t cables = 0, open = 0, hosts = 0, listed = 0;
	struct finding *finding;

	for_each_external_port(port, node) {
		cables += port->peer && !node_is_aggregation(port->peer->node);
		open += is_open(c, side, port);
		hosts += is_lone_host(c, side, port);
	}
	/* Where a plan objects to only one of its cables, that cable is what to name. */
	if (!open || (open == 1 && cables > 1))
		return;
	finding = findings_add(c->report, SEVERITY_WARNING, lone_kind(side), &node->ports[0],
			       "the switch %s, with its %zu cable%s%s", say_node(node).text, cables,
			       plural(cables),
			       !hosts	  ? "" :
			       hosts == 1 ? " and the host " :
					    " and the hosts ");
	finding->weight = 2.0 + (double)hosts;
	for_each_external_port(port, node) {
		if (is_lone_host(c, side, port)) {
			finding_involve(finding, &port->peer->node->ports[0]);
			if (finding_list_next(finding, listed++, hosts))
				finding_append(finding, "%s", say_node(port->peer->node).text);
		}
		if (is_open(c, side, port))
			explain(c, finding, port);
	}
}

/* What the other side shows at one end of a cable that it lacks. */
static void describe_end(struct comparison *c, int side, const struct port *port,
			 struct finding *finding)
{
	const struct port *same = twin(c, side, port);

	if (!match_node(&c->match, side, port->node)) {
		finding_append(finding, "; %s is not in %s", say_node(port->node).text,
			       c->versions[!side]->title);
		finding_involve(finding, &port->node->ports[0]);
	} else if (side == BEFORE && same && !same->peer && same->info.state > PORT_DOWN) {
		finding_append(finding, "; %s has link, but nothing answers there",
			       say_port(same).text);
	} else if (side == BEFORE && same && same->info.phys_state == PHYS_DISABLED) {
		finding_append(finding, "; %s is disabled", say_port(same).text);
	}
}

static void report_lone(struct comparison *c, int side)
{
	for_each_node(node, c->versions[side]->fabric)
		if (node_is_switch(node) && !match_node(&c->match, side, node))
			report_lone_switch(c, side, node);
	for (size_t i = 0; i < c->num_cables[side]; i++) {
		const struct port *port = c->cables[side][i];
		struct finding *finding;

		if (!is_open(c, side, port))
			continue;
		finding = findings_add(c->report, SEVERITY_WARNING, lone_kind(side), port, "%s",
				       say_cable(port).text);
		finding->weight = port_is_isl(port);
		describe_end(c, side, port, finding);
		describe_end(c, side, port->peer, finding);
	}
}

static bool is_slower(struct link_rate a, struct link_rate b)
{
	if (link_rate_mbps(a) && link_rate_mbps(b))
		return link_rate_mbps(a) < link_rate_mbps(b);
	return link_rate_is_below(a, b);
}

static void compare_rate(struct comparison *c, const struct port *port)
{
	const struct port *near = twin(c, AFTER, port), *far = twin(c, AFTER, port->peer);
	const struct port *old = far && far->peer ? far : near;
	struct link_rate now = link_rate_active(port), then;
	struct finding *finding;
	bool slower;

	if (!old || !old->peer || (old == near && !far))
		return;
	then = link_rate_active(old);
	slower = is_slower(now, then);
	if (!slower && !is_slower(then, now))
		return;
	finding = findings_add(c->report, slower ? SEVERITY_WARNING : SEVERITY_NOTE,
			       slower ? "slower" : "faster", port, "%s runs at %s instead of %s",
			       say_cable(port).text, link_rate_label(now).text,
			       link_rate_label(then).text);
	finding->weight = (link_rate_mbps(then) + 1.0) / (link_rate_mbps(now) + 1.0);
}

static bool same_name(const struct node *a, const struct node *b)
{
	return !strcmp(a->name, b->name) || !strcmp(a->description, b->description);
}

static const struct port *first_cable(const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer)
			return port;
	return NULL;
}

static void compare_identity(struct comparison *c, const struct node *old, const struct node *now)
{
	bool real = node_guid_is_real(old) && node_guid_is_real(now);
	const struct port *cable = first_cable(now);
	struct finding *finding;

	if (same_name(old, now) && (!real || old->guid == now->guid))
		return;
	if (old->guid == now->guid && !node_is_only_planned(old))
		finding = findings_add(c->report, SEVERITY_WARNING, "renamed", &now->ports[0],
				       "\"%s\" is called %s", old->name, say_node(now).text);
	else
		finding = findings_add(c->report, SEVERITY_WARNING, "replaced", &now->ports[0],
				       "%s has the place of %s",
				       (real ? node_label(now) : say_node(now)).text,
				       (real ? node_label(old) : say_node(old)).text);
	if (cable && !node_is_switch(now))
		finding_append(finding, ", at %s", say_port(cable->peer).text);
}

static bool is_built_in(const struct port *port)
{
	const struct node *near = port->node, *far = port->peer->node;

	return node_is_aggregation(far) || (port_is_isl(port) && near != far && near->system_guid &&
					    near->system_guid == far->system_guid);
}

static bool plan_speaks_of(const struct port *planned)
{
	return planned && (planned->peer || planned->info.state == PORT_DOWN);
}

/* A plan of some leaves names their spines too, without meaning to list all that is on those. */
static bool is_on_border_of_plan(const struct comparison *c, int side, const struct node *node)
{
	size_t isls = 0, planned = 0;

	for_each_external_port(port, node) {
		if (!port_is_isl(port) || is_built_in(port))
			continue;
		isls++;
		planned += plan_speaks_of(twin(c, side, port));
	}
	return 2 * planned <= isls;
}

/* A plan may be of one row of racks, of the hosts alone or of the cables between switches alone. */
static size_t skip_what_plan_omits(struct comparison *c, int side)
{
	bool planned[2] = { false, false };
	size_t skipped = 0;

	for (size_t i = 0; i < c->num_cables[!side]; i++)
		planned[port_is_isl(c->cables[!side][i])] = true;
	for (size_t i = 0; i < c->num_cables[side]; i++) {
		const struct port *port = c->cables[side][i];
		const struct port *near = twin(c, side, port), *far = twin(c, side, port->peer);

		if (!is_open(c, side, port) || plan_speaks_of(near) || plan_speaks_of(far))
			continue;
		if (is_built_in(port) || !planned[port_is_isl(port)] || (!near && !far) ||
		    (port_is_isl(port) && !(near && far) &&
		     is_on_border_of_plan(c, side, near ? port->node : port->peer->node))) {
			skipped += !is_built_in(port);
			explain(c, NULL, port);
		}
	}
	return skipped;
}

void compare_fabrics(const struct version *before, const struct version *after,
		     struct findings *report)
{
	struct comparison c = { .versions = { before, after }, .report = report };
	size_t skipped = 0;

	match_fabrics(&c.match, before->fabric, after->fabric);
	for (int side = 0; side < 2; side++)
		c.cables[side] = sorted_cables(c.versions[side]->fabric, &c.num_cables[side]);
	if (before->is_plan != after->is_plan)
		skipped = skip_what_plan_omits(&c, before->is_plan ? AFTER : BEFORE);

	for_open_cables(&c, find_swap);
	for_open_cables(&c, find_move);
	for_open_cables(&c, find_double_move);
	report_lone(&c, BEFORE);
	for (size_t i = 0; i < c.num_cables[AFTER]; i++)
		compare_rate(&c, c.cables[AFTER][i]);
	report_lone(&c, AFTER);
	for_each_node(node, before->fabric)
		if (match_node(&c.match, BEFORE, node))
			compare_identity(&c, node, match_node(&c.match, BEFORE, node));
	if (skipped)
		findings_add(report, SEVERITY_NOTE, "ignored", NULL,
			     "%zu cable%s in parts of the fabric that the plan does not cover",
			     skipped, plural(skipped));

	guid_map_clear(&c.explained);
	free(c.cables[BEFORE]);
	free(c.cables[AFTER]);
	match_clear(&c.match);
}
