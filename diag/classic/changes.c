/* Pairs nodes by GUID and ports by number, and has those printed that differ. */
#include "diag/classic/changes.h"

#include <string.h>

#include "diag/classic/describe.h"
#include "util/alloc.h"

static unsigned find_check(const struct tool *tool, const char *word, unsigned allowed)
{
	static const struct {
		const char *name;
		unsigned check;
	} keys[] = {
		{ "sw", TYPE_BIT(NODE_SWITCH) },
		{ "ca", TYPE_BIT(NODE_CA) },
		{ "router", TYPE_BIT(NODE_ROUTER) },
		{ "port", CHECK_PORT },
		{ "state", CHECK_STATE },
		{ "lid", CHECK_LID },
		{ "nodedesc", CHECK_DESCRIPTION },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].check & allowed && !strcasecmp(word, keys[i].name))
			return keys[i].check;
	command_usage_error(tool->call, "--diffcheck has no key \"%.40s\"", word);
}

void comparison_take_flag(const struct tool *tool, struct comparison *comparison, int code,
			  unsigned allowed)
{
	char *copy, *rest;

	if (code == FLAG_DIFF) {
		comparison->path = optarg;
		return;
	}
	comparison->checks &= ~allowed;
	copy = rest = xstrdup(optarg);
	for (const char *word; (word = strsep(&rest, ","));)
		if (*word)
			comparison->checks |= find_check(tool, word, allowed);
	free(copy);
}

static bool lids_differ(unsigned checks, const struct port *a, const struct port *b)
{
	return checks & CHECK_LID && end_port_of(a)->info.lid != end_port_of(b)->info.lid;
}

static bool descriptions_differ(unsigned checks, const struct node *a, const struct node *b)
{
	return checks & CHECK_DESCRIPTION && strcmp(a->description, b->description) != 0;
}

static bool peers_differ(unsigned checks, const struct port *a, const struct port *b)
{
	if (!a || !b)
		return a || b;
	return end_port_of(a)->guid != end_port_of(b)->guid || lids_differ(checks, a, b) ||
	       descriptions_differ(checks, a->node, b->node);
}

static bool is_known(const struct port *port)
{
	return scope_has_port(&(struct scope){ 0 }, port);
}

static bool ports_differ(const struct comparison *comparison, const struct port *a,
			 const struct port *b)
{
	unsigned checks = comparison->checks;

	if (checks & CHECK_PORT && (a->guid != b->guid || peers_differ(checks, a->peer, b->peer)))
		return true;
	if (!is_known(a) || !is_known(b))
		return false;
	return (checks & CHECK_STATE && link_state(a) != link_state(b)) ||
	       (comparison->printer->counts_own_lid && (a->peer || b->peer) &&
		lids_differ(checks, a, b));
}

static void compare_nodes(const struct comparison *comparison, const struct node *then,
			  const struct node *now)
{
	const struct change_printer *print = comparison->printer;
	bool headed = descriptions_differ(comparison->checks, then, now) ||
		      (node_is_switch(then) && node_is_switch(now) &&
		       lids_differ(comparison->checks, then->ports, now->ports));

	if (headed)
		print->heading(then, now, comparison->arg);
	if (then->num_ports != now->num_ports) {
		if (!headed)
			print->heading(then, NULL, comparison->arg);
		printf(MARK_OLD "numports = %u\n" MARK_NEW "numports = %u\n", then->num_ports,
		       now->num_ports);
		return;
	}
	for_each_external_port(port, then) {
		const struct port *same = &now->ports[port->num];

		if (!ports_differ(comparison, port, same))
			continue;
		if (!headed)
			print->heading(then, NULL, comparison->arg);
		headed = true;
		if (is_known(port))
			print->port(port, MARK_OLD, comparison->arg);
		if (is_known(same))
			print->port(same, MARK_NEW, comparison->arg);
	}
}

void comparison_print_node(const struct comparison *comparison, const struct node *then,
			   const struct node *now)
{
	if (then && now)
		compare_nodes(comparison, then, now);
	else
		comparison->printer->node(then ? then : now, then ? MARK_OLD : MARK_NEW,
					  comparison->arg);
}

void comparison_print(const struct comparison *comparison, const struct fabric *then,
		      const struct fabric *now)
{
	static const enum node_type types[] = { NODE_SWITCH, NODE_CA, NODE_ROUTER };
	struct node **before = fabric_sorted_nodes(then), **after = fabric_sorted_nodes(now);

	for (const enum node_type *type = types; type < types + ARRAY_SIZE(types); type++) {
		if (!(comparison->checks & TYPE_BIT(*type)))
			continue;
		for (size_t i = 0; i < then->num_nodes; i++)
			if (before[i]->type == *type)
				comparison_print_node(comparison, before[i],
						      fabric_find_node(now, before[i]->guid));
		for (size_t i = 0; i < now->num_nodes; i++)
			if (after[i]->type == *type && !fabric_find_node(then, after[i]->guid))
				comparison_print_node(comparison, NULL, after[i]);
	}
	free(before);
	free(after);
}
