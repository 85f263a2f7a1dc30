/*
 * Lists the cables that only one side has, and explains as many as it can as two plugs swapped or
 * one moved. The rest are missing or extra.
 */
#include "diag/operator/compare/compare.h"

#include <ctype.h>
#include <string.h>

#include "diag/operator/compare/naming.h"
#include "fabric/link_rate.h"
#include "fabric/topology_read.h"
#include "util/text.h"

enum {
	BEFORE,
	AFTER
};

struct comparison {
	const struct version *versions[2];
	struct match match;
	struct naming naming;
	struct work_list *list;
	struct findings *report; /* the list's */
	struct port **cables[2];
	size_t num_cables[2];
	bool is_partial[2];	   /* the side is a listing of part of a fabric */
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

static void place(struct comparison *c, const struct finding *finding, const struct port *port)
{
	name_place(&c->naming, c->list, finding, port);
}

/* Of a cable that runs differently on the two sides, the one to send someone to is the plan's. */
static void place_either(struct comparison *c, const struct finding *finding,
			 const struct port *before, const struct port *after)
{
	place(c, finding, c->versions[AFTER]->plan && !c->versions[BEFORE]->plan ? after : before);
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
			       "%s leads to %s, and %s to %s", name_port(&c->naming, a).text,
			       name_port(&c->naming, a->peer).text, name_port(&c->naming, b).text,
			       name_port(&c->naming, b->peer).text);
	finding_advise(finding, "To match %s, swap the plugs in %s and %s.",
		       c->versions[BEFORE]->title, name_port(&c->naming, a).text,
		       name_port(&c->naming, b).text);
	explain(c, NULL, port);
	explain(c, NULL, taken);
	explain(c, finding, a);
	explain(c, finding, b);
	place_either(c, finding, port, a);
	place_either(c, finding, taken, b);
}

static void find_swap(struct comparison *c, const struct port *port)
{
	const struct port *taken = other_peer(c, BEFORE, port);
	const struct port *freed = other_peer(c, BEFORE, port->peer);

	if (freed && is_open(c, BEFORE, taken) && freed == taken->peer && taken != port &&
	    port->peer != port)
		report_swap(c, port, taken);
}

/* A listing may take a switch that it only mentions for an adapter. */
static bool is_switch(const struct comparison *c, int side, const struct node *node)
{
	const struct node *same = match_node(&c->match, side, node);

	return node_is_switch(node) || (same && node_is_switch(same) &&
					topology_only_mentions(c->versions[side]->fabric, node));
}

/* @stay has a cable on both sides, whose other end differs. */
static void find_move_from(struct comparison *c, const struct port *stay)
{
	const struct port *now = twin(c, BEFORE, stay);
	struct finding *finding;

	/* If the node at the new end is new, so is the cable, unless that node is a switch. */
	if (!is_open(c, AFTER, now) ||
	    is_switch(c, AFTER, now->peer->node) != is_switch(c, BEFORE, stay->peer->node) ||
	    (!is_switch(c, AFTER, now->peer->node) &&
	     now->peer->node != match_node(&c->match, BEFORE, stay->peer->node)))
		return;
	finding = findings_add(c->report, SEVERITY_WARNING, "moved", NULL,
			       "%s leads to %s instead of %s", name_port(&c->naming, now).text,
			       name_port(&c->naming, now->peer).text,
			       name_port(&c->naming, stay->peer).text);
	finding_advise(finding, "To match %s, move the plug from %s to %s.",
		       c->versions[BEFORE]->title, name_port(&c->naming, now->peer).text,
		       name_port(&c->naming, stay->peer).text);
	explain(c, finding, now);
	explain(c, NULL, stay);
	place_either(c, finding, stay, now);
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
		struct finding *finding;

		if (!is_open(c, AFTER, now) || now->peer->node != far)
			continue;
		finding = findings_add(c->report, SEVERITY_WARNING, "moved", NULL,
				       "%s, instead of %s", name_cable(&c->naming, now).text,
				       name_cable(&c->naming, port).text);
		explain(c, finding, now);
		explain(c, NULL, port);
		place_either(c, finding, port, now);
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
			       "the switch %s, with its %zu cable%s%s",
			       name_node(&c->naming, node).text, cables, plural(cables),
			       !hosts	  ? "" :
			       hosts == 1 ? " and the host " :
					    " and the hosts ");
	finding->weight = 2.0 + (double)hosts;
	for_each_external_port(port, node) {
		if (is_lone_host(c, side, port)) {
			finding_involve(finding, &port->peer->node->ports[0]);
			if (finding_list_next(finding, listed++, hosts))
				finding_append(finding, "%s",
					       name_node(&c->naming, port->peer->node).text);
		}
		if (!is_open(c, side, port))
			continue;
		explain(c, finding, port);
		place(c, finding, port);
	}
}

static bool has_silent_link(const struct port *port)
{
	return port && !port->peer && port->info.state > PORT_DOWN;
}

/* What the other side shows at one end of a cable that it lacks. */
static void describe_end(struct comparison *c, int side, const struct port *port,
			 struct finding *finding)
{
	const struct port *same = twin(c, side, port);

	if (!same && c->is_partial[!side])
		return;
	if (!match_node(&c->match, side, port->node)) {
		finding_append(finding, "; %s is not in %s", name_node(&c->naming, port->node).text,
			       c->versions[!side]->title);
		finding_involve(finding, &port->node->ports[0]);
	} else if (side == BEFORE && has_silent_link(same)) {
		finding_append(finding, "; %s has link, but nothing answers there",
			       name_port(&c->naming, same).text);
	} else if (side == BEFORE && same && same->info.phys_state == PHYS_DISABLED) {
		finding_append(finding, "; %s is disabled", name_port(&c->naming, same).text);
	}
}

/* The same for "GPU8" and "gpu8.lab"; "" for a node that is no adapter of a named host. */
static struct label machine_key(const struct comparison *c, const struct node *node)
{
	struct label key =
		node_is_host(node) ? name_machine(&c->naming, node) : (struct label){ "" };

	key.text[strcspn(key.text, ".")] = '\0';
	for (char *at = key.text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return key;
}

/* A new object. For each host that only @side has, it has the indexes of its adapters. */
static json_t *find_lone_machines(const struct comparison *c, int side)
{
	json_t *machines = json_object();

	for_each_node(node, c->versions[side]->fabric) {
		struct label key = machine_key(c, node);

		if (!*key.text || match_node(&c->match, side, node))
			continue;
		if (!json_object_get(machines, key.text))
			json_object_set_new(machines, key.text, json_array());
		json_array_append_new(json_object_get(machines, key.text),
				      json_integer((json_int_t)node->index));
	}
	for_each_node(node, c->versions[!side]->fabric) {
		const struct node *same = match_node(&c->match, !side, node);

		json_object_del(machines, machine_key(c, node).text);
		if (same)
			json_object_del(machines, machine_key(c, same).text);
	}
	return machines;
}

static const struct node *adapter_at(const struct comparison *c, int side, const json_t *indexes,
				     size_t i)
{
	return c->versions[side]->fabric->nodes[json_integer_value(json_array_get(indexes, i))];
}

/* A host is one finding too, unless the switches on all of its cables are, and will list it. */
static void report_lone_machine(struct comparison *c, int side, const json_t *indexes)
{
	size_t adapters = json_array_size(indexes), cables = 0, silent = 0;
	bool is_alone = false;
	struct finding *finding;

	for (size_t i = 0; i < adapters; i++) {
		for_each_external_port(port, adapter_at(c, side, indexes, i)) {
			if (!is_open(c, side, port))
				continue;
			cables++;
			silent += side == BEFORE && has_silent_link(twin(c, side, port->peer));
			is_alone |= match_node(&c->match, side, port->peer->node) != NULL;
		}
	}
	if (cables < 2 || !is_alone)
		return;
	finding = findings_add(c->report, SEVERITY_WARNING, lone_kind(side),
			       &adapter_at(c, side, indexes, 0)->ports[0],
			       "the host \"%s\", with its %zu adapter%s and %zu cables",
			       name_machine(&c->naming, adapter_at(c, side, indexes, 0)).text,
			       adapters, plural(adapters), cables);
	finding->weight = 1.5;
	if (silent)
		finding_append(finding, "; %zu of those %s link, but nothing answers there", silent,
			       silent == 1 ? "has" : "have");
	for (size_t i = 0; i < adapters; i++) {
		if (i)
			finding_involve(finding, &adapter_at(c, side, indexes, i)->ports[0]);
		for_each_external_port(port, adapter_at(c, side, indexes, i)) {
			if (!is_open(c, side, port))
				continue;
			explain(c, finding, port);
			place(c, finding, port);
		}
	}
}

static void report_lone_nodes(struct comparison *c, int side)
{
	json_t *machines = find_lone_machines(c, side), *indexes;
	const char *key;

	json_object_foreach(machines, key, indexes)
		report_lone_machine(c, side, indexes);
	json_decref(machines);
	for_each_node(node, c->versions[side]->fabric)
		if (node_is_switch(node) && !match_node(&c->match, side, node))
			report_lone_switch(c, side, node);
}

static void report_lone(struct comparison *c, int side)
{
	/* A node that a partial listing lacks may well be there. */
	if (!c->is_partial[!side])
		report_lone_nodes(c, side);
	for (size_t i = 0; i < c->num_cables[side]; i++) {
		const struct port *port = c->cables[side][i];
		struct finding *finding;

		if (!is_open(c, side, port))
			continue;
		finding = findings_add(c->report, SEVERITY_WARNING, lone_kind(side), port, "%s",
				       name_cable(&c->naming, port).text);
		finding->weight = port_is_isl(port);
		place(c, finding, port);
		describe_end(c, side, port, finding);
		describe_end(c, side, port->peer, finding);
	}
}

static bool is_slower(struct link_rate a, struct link_rate b)
{
	if (link_rate_mbps(a) && link_rate_mbps(b) && a.lanes != b.lanes)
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
			       name_cable(&c->naming, port).text, link_rate_label(now).text,
			       link_rate_label(then).text);
	finding->weight = (link_rate_mbps(then) + 1.0) / (link_rate_mbps(now) + 1.0);
	place_either(c, finding, old, port);
}

static bool same_name(const struct node *a, const struct node *b)
{
	return !strcmp(a->name, b->name) || !strcmp(a->description, b->description);
}

/* A database keeps only the map's name, and a stock tool's file only the description. */
static bool is_named_by_map(const struct version *version, const struct node *node)
{
	const char *name = name_map_get(version->names, node->guid);

	return name && !strcmp(name, node->name);
}

static const struct port *first_cable(const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer)
			return port;
	return NULL;
}

/* A plan's node that was found by its name has the real one's GUID, whatever the plan gives. */
static uint64_t other_planned_guid(const struct comparison *c, int side, const struct node *node,
				   const struct node *real)
{
	const struct planned_node *planned = plan_index_node(c->versions[side]->plan, node);

	if (!planned || !planned->guid || c->versions[!side]->plan || node->guid != real->guid)
		return 0;
	return node_guid_is_real(real) && !node_has_guid(real, planned->guid) ? planned->guid : 0;
}

/* Returns the finding, or NULL if they are the same. */
static struct finding *report_identity(struct comparison *c, const struct node *old,
				       const struct node *now)
{
	bool real = node_guid_is_real(old) && node_guid_is_real(now);
	bool same = real ? nodes_are_one_device(old, now) : old->guid == now->guid;
	uint64_t was = other_planned_guid(c, BEFORE, old, now);
	uint64_t will_be = other_planned_guid(c, AFTER, now, old);

	if (was || will_be)
		return findings_add(c->report, SEVERITY_WARNING, "replaced", &now->ports[0],
				    "\"%s\" (0x%016" PRIx64 ") has the place of 0x%016" PRIx64,
				    now->name, will_be ? will_be : now->guid,
				    was ? was : old->guid);
	if (same_name(old, now) && (!real || same))
		return NULL;
	if (same &&
	    (is_named_by_map(c->versions[BEFORE], old) || is_named_by_map(c->versions[AFTER], now)))
		return NULL;
	if (same && !node_is_only_planned(old))
		return findings_add(c->report, SEVERITY_WARNING, "renamed", &now->ports[0],
				    "\"%s\" is called %s", old->name, say_node(now).text);
	return findings_add(c->report, SEVERITY_WARNING, "replaced", &now->ports[0],
			    "%s has the place of %s", (real ? node_label(now) : say_node(now)).text,
			    (real ? node_label(old) : say_node(old)).text);
}

static void compare_identity(struct comparison *c, const struct node *old, const struct node *now)
{
	struct finding *finding = report_identity(c, old, now);
	const struct port *cable = first_cable(now);

	if (!finding)
		return;
	if (cable && !node_is_switch(now))
		finding_append(finding, ", at %s", name_port(&c->naming, cable->peer).text);
	if (node_is_only_planned(old) && node_is_unnamed(now))
		finding_advise(finding,
			       "To give such nodes the plan's names, see --print-name-map.");
	place_either(c, finding, &old->ports[0], &now->ports[0]);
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

static bool lists_only_part(const struct comparison *c, int side)
{
	const struct fabric *fabric = c->versions[side]->fabric;

	for_each_node(node, fabric)
		if (!node_is_switch(node) && is_switch(c, side, node))
			return true;
	return topology_is_partial(fabric);
}

static bool listing_speaks_of(const struct port *listed)
{
	return listed && (listed->peer || listed->is_listed);
}

static size_t skip_what_listing_omits(struct comparison *c, int side)
{
	size_t skipped = 0;

	for (size_t i = 0; c->is_partial[!side] && i < c->num_cables[side]; i++) {
		const struct port *port = c->cables[side][i];

		if (!is_open(c, side, port) || listing_speaks_of(twin(c, side, port)) ||
		    listing_speaks_of(twin(c, side, port->peer)))
			continue;
		skipped++;
		explain(c, NULL, port);
	}
	if (skipped)
		findings_add(c->report, SEVERITY_NOTE, "ignored", NULL,
			     "%zu cable%s in parts of the fabric that %s does not list", skipped,
			     plural(skipped), c->versions[!side]->title);
	return skipped;
}

static void report_doubts(struct comparison *c, const struct plan_index *plan)
{
	for (size_t i = 0; plan && i < plan->doubts.count; i++) {
		const struct finding *doubt = plan->doubts.items[i];

		finding_advise(findings_add(c->report, doubt->severity, doubt->kind, NULL, "%s",
					    doubt->message),
			       "%s", doubt->advice);
	}
}

size_t compare_fabrics(const struct version *before, const struct version *after,
		       struct work_list *list)
{
	struct comparison c = { .versions = { before, after },
				.naming = { &c.match, { before->plan, after->plan } },
				.list = list,
				.report = &list->findings };
	size_t skipped = 0, unlisted;

	match_fabrics(&c.match, before->fabric, after->fabric);
	for (int side = 0; side < 2; side++) {
		c.cables[side] = sorted_cables(c.versions[side]->fabric, &c.num_cables[side]);
		c.is_partial[side] = lists_only_part(&c, side);
	}
	unlisted = skip_what_listing_omits(&c, BEFORE);
	skip_what_listing_omits(&c, AFTER);
	if (!before->plan != !after->plan)
		skipped = skip_what_plan_omits(&c, before->plan ? AFTER : BEFORE);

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
	report_doubts(&c, before->plan);
	report_doubts(&c, after->plan);
	if (skipped)
		findings_add(c.report, SEVERITY_NOTE, "ignored", NULL,
			     "%zu cable%s in parts of the fabric that the plan does not cover",
			     skipped, plural(skipped));

	guid_map_clear(&c.explained);
	free(c.cables[BEFORE]);
	free(c.cables[AFTER]);
	match_clear(&c.match);
	return c.num_cables[BEFORE] - unlisted;
}
