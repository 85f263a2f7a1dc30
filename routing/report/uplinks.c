/* Compares each leaf with the usual leaf of its size. */
#include "routing/report/uplinks.h"

#include "routing/report/tiers.h"
#include "util/alloc.h"
#include "util/text.h"

struct leaf {
	const struct node *node;
	unsigned hosts, uplinks;
};

static struct leaf measure(const struct tiers *tiers, const struct node *node)
{
	struct leaf leaf = { .node = node };

	for_each_external_port(port, node) {
		leaf.hosts += port->peer && node_is_host(port->peer->node);
		leaf.uplinks += port_is_uplink(tiers, port);
	}
	return leaf;
}

static int by_size_and_uplinks(const void *a, const void *b)
{
	const struct leaf *x = a, *y = b;

	if (x->node->num_ports != y->node->num_ports)
		return (int)x->node->num_ports - (int)y->node->num_ports;
	return x->uplinks != y->uplinks ? (int)x->uplinks - (int)y->uplinks :
					  (int)x->hosts - (int)y->hosts;
}

/* Of sorted leaves, the middle one of those with the commonest number of uplinks. */
static const struct leaf *usual_leaf(const struct leaf *leaves, size_t count)
{
	const struct leaf *usual = leaves;

	for (size_t first = 0, run, longest = 0; first < count; first += run) {
		for (run = 1;
		     first + run < count && leaves[first + run].uplinks == leaves[first].uplinks;)
			run++;
		if (run >= longest) {
			longest = run;
			usual = &leaves[first + run / 2];
		}
	}
	return usual;
}

static void judge_leaf(struct exam *exam, const struct tiers *tiers, const struct leaf *leaf,
		       const struct leaf *usual)
{
	size_t empty = 0, explained = 0, listed = 0;
	const struct port *suspects[NODE_MAX_PORTS];
	struct finding *finding;

	for_each_external_port(port, leaf->node) {
		if (port->peer || !port_is_uplink(tiers, &usual->node->ports[port->num]))
			continue;
		explained += exam_has_explained(exam, port);
		suspects[empty++] = port;
	}
	if (leaf->uplinks + explained >= usual->uplinks ||
	    leaf->hosts * usual->uplinks <= usual->hosts * leaf->uplinks)
		return;
	/* A leaf for a few management hosts is often given few uplinks on purpose. */
	finding = findings_add(&exam->report,
			       2 * leaf->hosts < usual->hosts ? SEVERITY_NOTE : SEVERITY_WARNING,
			       "few_uplinks", leaf->node->ports,
			       "%s has %u uplink%s for %u hosts, where other leaves have %u",
			       say_node(leaf->node).text, leaf->uplinks, plural(leaf->uplinks),
			       leaf->hosts, usual->uplinks);
	finding->weight = leaf->hosts / (leaf->uplinks + 1.0);
	if (empty)
		finding_append(finding, "; there is no link on port%s ", plural(empty));
	for (; listed < empty; listed++) {
		finding_involve(finding, suspects[listed]);
		if (finding_list_next(finding, listed, empty))
			finding_append(finding, "%u", suspects[listed]->num);
	}
	finding_advise(finding, "Its hosts get less bandwidth; reseat or add the missing cables.");
}

void check_uplinks(struct exam *exam)
{
	struct leaf *leaves = xcalloc(exam->fabric->num_nodes, sizeof(*leaves));
	struct tiers tiers;
	size_t count = 0;

	tiers_find(&tiers, exam->fabric);
	for_each_node(node, exam->fabric)
		if (tiers.is_tree && !tier_of(&tiers, node) && measure(&tiers, node).hosts)
			leaves[count++] = measure(&tiers, node);
	qsort(leaves, count, sizeof(*leaves), by_size_and_uplinks);
	for (size_t first = 0, run; first < count; first += run) {
		const struct leaf *usual;

		for (run = 1; first + run < count &&
			      leaves[first + run].node->num_ports == leaves[first].node->num_ports;)
			run++;
		usual = usual_leaf(leaves + first, run);
		for (size_t i = first; i < first + run; i++)
			judge_leaf(exam, &tiers, &leaves[i], usual);
	}
	tiers_clear(&tiers);
	free(leaves);
}
