/*
 * In a fabric of rails, a leaf has the same adapter of each of its hosts, such as all mlx5_2. A
 * host that has another one there, and that one on a different leaf, has its cables crossed.
 */
#include "fabric/health/exam.h"

#include <string.h>

#include "fabric/health/hostlist.h"
#include "fabric/resolve.h"
#include "util/hash.h"

/* A leaf is a rail's if three quarters of its hosts agree, and they are at least so many. */
#define FEWEST_AGREEING 3

/* What follows the host in the name of the adapter at @port, such as "mlx5_2"; or NULL. */
static const char *adapter_at(const struct port *port)
{
	const char *rest;
	struct label host;
	size_t length;

	if (!port->peer || node_is_switch(port->peer->node) ||
	    !strchr(port->peer->node->name, ' ') || !host_name_of(port->peer->node, &host))
		return NULL;
	rest = name_host(port->peer->node->name, &length);
	rest += length + strspn(rest + length, " ");
	return *rest ? rest : NULL;
}

/* NULL if @leaf is no rail's. */
static const char *rail_of(const struct node *leaf)
{
	unsigned lead = 0, agreeing = 0, all = 0;
	const char *rail = NULL;

	for_each_external_port(port, leaf) {
		const char *adapter = adapter_at(port);

		if (!adapter)
			continue;
		rail = lead ? rail : adapter;
		lead = strcmp(rail, adapter) ? lead - 1 : lead + 1;
		all++;
	}
	for_each_external_port(port, leaf)
		agreeing += rail && adapter_at(port) && !strcmp(rail, adapter_at(port));
	return agreeing >= FEWEST_AGREEING && 4 * agreeing >= 3 * all ? rail : NULL;
}

static bool is_stray(const struct port *port, const char *rail)
{
	return rail && adapter_at(port) && strcmp(rail, adapter_at(port)) != 0;
}

void rails_find_strays(const struct node *leaf, struct node_set *strays)
{
	const char *rail = node_is_switch(leaf) ? rail_of(leaf) : NULL;

	for_each_external_port(port, leaf)
		if (is_stray(port, rail))
			node_set_add(strays, port->peer->node);
}

static uint64_t key_of(const struct node *node, const char *adapter)
{
	struct label host;

	host_name_of(node, &host);
	return hash_text(hash_text(0, host.text), adapter);
}

static void report_crossed(struct exam *exam, const struct port *port, const struct port *other,
			   const char *rail, struct guid_map *reported)
{
	uint64_t host = key_of(port->peer->node, "");
	struct finding *finding = guid_map_get(reported, host);

	if (finding) {
		finding_involve(finding, port);
		return;
	}
	finding = findings_add(&exam->report, SEVERITY_WARNING, "rail_crossed", port,
			       "%s is on %s, where other hosts have their %s; its own %s is on %s",
			       say_node(port->peer->node).text, say_port(port).text, rail, rail,
			       say_port(other).text);
	finding->subject = host;
	finding_advise(finding,
		       "Its traffic has to cross between rails; exchange the plugs at the host.");
	guid_map_put(reported, host, finding);
}

void check_rails(struct exam *exam)
{
	struct guid_map places = { 0 }, reported = { 0 };
	struct node_set scope = exam_scope(exam);

	for_each_node(node, &scope)
		for_each_external_port(port, node)
			if (node_is_switch(node) && adapter_at(port))
				guid_map_put(&places, key_of(port->peer->node, adapter_at(port)),
					     port);
	for_each_node(node, &scope) {
		const char *rail = node_is_switch(node) ? rail_of(node) : NULL;

		for_each_external_port(port, node) {
			const struct port *other;

			if (!is_stray(port, rail))
				continue;
			exam_suspect(exam, node);
			other = guid_map_get(&places, key_of(port->peer->node, rail));
			if (other && other->node != node)
				report_crossed(exam, port, other, rail, &reported);
		}
	}
	guid_map_clear(&places);
	guid_map_clear(&reported);
}
