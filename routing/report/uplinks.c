/* Compares each leaf with the usual leaf of its size. */
#include "routing/report/uplinks.h"

#include "routing/report/tiers.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/work.h"

struct leaf {
	uint64_t guid;
	uint64_t cables; /* a digest of those to switches */
	unsigned num_ports, hosts, uplinks;
	unsigned sources; /* hosts and routers, by which the tiers are found */
	int tier;
	uint8_t is_uplink[howmany(NODE_MAX_PORTS + 1, NBBY)];
};

struct uplink_survey {
	struct leaf *switches; /* all, whether they are leaves or not */
	size_t count;
	struct guid_map by_guid;
	bool is_tree;
	bool is_even; /* all leaves of a size have the same number of uplinks */
	bool are_full_ones_leaves;
	unsigned fullest,
		num_fullest; /* the most sources that a switch has, and how many have them */
	size_t sources, sources_on_leaves;
};

static void count_cables(struct leaf *leaf, const struct node *node)
{
	leaf->hosts = leaf->sources = 0;
	leaf->cables = node->num_ports;
	for_each_external_port(port, node) {
		if (port_is_isl(port)) {
			leaf->cables = hash_number(
				hash_number(leaf->cables, port->peer->node->guid), port->num);
		} else if (port->peer) {
			leaf->hosts += node_is_host(port->peer->node);
			leaf->sources += !node_is_aggregation(port->peer->node);
		}
	}
}

static struct leaf measure(const struct tiers *tiers, const struct node *node)
{
	struct leaf leaf = { .guid = node->guid,
			     .num_ports = node->num_ports,
			     .tier = tier_of(tiers, node) };

	count_cables(&leaf, node);
	for_each_external_port(port, node) {
		if (!port_is_uplink(tiers, port))
			continue;
		setbit(leaf.is_uplink, port->num);
		leaf.uplinks++;
	}
	return leaf;
}

/* As find_leaves() in routing/topology/shape.c has it. */
static bool is_full(const struct uplink_survey *survey, unsigned sources)
{
	return 3 * sources > survey->fullest;
}

static void sum_up(struct uplink_survey *survey)
{
	const struct leaf *of_size[NODE_MAX_PORTS + 1] = { 0 };

	survey->is_even = survey->are_full_ones_leaves = true;
	for (const struct leaf *each = survey->switches; each < survey->switches + survey->count;
	     each++) {
		survey->num_fullest += each->sources == survey->fullest;
		survey->sources += each->sources;
		survey->are_full_ones_leaves &=
			each->tier != NO_TIER && (!each->tier || !is_full(survey, each->sources));
		if (each->tier)
			continue;
		survey->sources_on_leaves += each->sources;
		survey->is_even &= !of_size[each->num_ports] ||
				   of_size[each->num_ports]->uplinks == each->uplinks;
		of_size[each->num_ports] = each;
	}
}

static struct uplink_survey *take_survey(const struct fabric *fabric)
{
	struct uplink_survey *survey = xcalloc(1, sizeof(*survey));
	size_t switches = 0;
	struct tiers tiers;

	whole_passes++;
	tiers_find(&tiers, fabric);
	survey->is_tree = tiers.is_tree;
	for_each_node(node, fabric)
		switches += node_is_switch(node);
	survey->switches = xcalloc(switches, sizeof(*survey->switches));
	for_each_node(node, fabric) {
		struct leaf *leaf = &survey->switches[survey->count];

		if (!node_is_switch(node))
			continue;
		*leaf = measure(&tiers, node);
		survey->count++;
		survey->fullest = MAX(survey->fullest, leaf->sources);
		guid_map_put(&survey->by_guid, node->guid, leaf);
	}
	sum_up(survey);
	tiers_clear(&tiers);
	return survey;
}

void uplink_survey_free(struct uplink_survey *survey)
{
	if (!survey)
		return;
	guid_map_clear(&survey->by_guid);
	free(survey->switches);
	free(survey);
}

/*
 * Returns whether the tiers stand. They do while the same switches are full, and all of those are
 * leaves, since then their order does not matter; and while most hosts are on leaves.
 */
static bool measure_again(struct uplink_survey *survey, const struct node *node)
{
	struct leaf *leaf = guid_map_get(&survey->by_guid, node->guid), old;

	if (!leaf || !node_is_switch(node))
		return !leaf && !node_is_switch(node);
	old = *leaf;
	count_cables(leaf, node);
	if (leaf->cables != old.cables || leaf->sources == old.sources)
		return leaf->cables == old.cables;
	survey->num_fullest +=
		(leaf->sources == survey->fullest) - (old.sources == survey->fullest);
	survey->sources = survey->sources + leaf->sources - old.sources;
	survey->sources_on_leaves = survey->sources_on_leaves + leaf->sources - old.sources;
	return survey->is_tree && survey->are_full_ones_leaves && is_full(survey, old.sources) &&
	       is_full(survey, leaf->sources) && leaf->sources <= survey->fullest &&
	       survey->num_fullest && 4 * survey->sources_on_leaves >= 3 * survey->sources;
}

static bool update_survey(struct uplink_survey *survey, const struct node_set *touched)
{
	if (!survey || touched->is_all)
		return false;
	for (size_t i = 0; i < touched->num_gone; i++)
		if (guid_map_get(&survey->by_guid, touched->gone[i]))
			return false;
	for_each_node(node, touched)
		if (!measure_again(survey, node))
			return false;
	return true;
}

static int by_size_and_uplinks(const void *a, const void *b)
{
	const struct leaf *x = a, *y = b;

	if (x->num_ports != y->num_ports)
		return (int)x->num_ports - (int)y->num_ports;
	if (x->uplinks != y->uplinks)
		return (int)x->uplinks - (int)y->uplinks;
	return x->hosts != y->hosts ? (int)x->hosts - (int)y->hosts :
				      (x->guid > y->guid) - (x->guid < y->guid);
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

static void judge_leaf(struct exam *exam, const struct leaf *leaf, const struct leaf *usual)
{
	const struct node *node = fabric_find_node(exam->fabric, leaf->guid);
	size_t empty = 0, explained = 0, listed = 0;
	const struct port *suspects[NODE_MAX_PORTS];
	struct finding *finding;

	for_each_external_port(port, node) {
		if (port->peer || isclr(usual->is_uplink, port->num))
			continue;
		explained += exam_has_explained(exam, port);
		suspects[empty++] = port;
	}
	if (leaf->uplinks + explained >= usual->uplinks ||
	    leaf->hosts * usual->uplinks <= usual->hosts * leaf->uplinks)
		return;
	/* A leaf for a few management hosts is often given few uplinks on purpose. */
	finding = findings_add(
		&exam->report, 2 * leaf->hosts < usual->hosts ? SEVERITY_NOTE : SEVERITY_WARNING,
		"few_uplinks", node->ports,
		"%s has %u uplink%s for %u hosts, where other leaves have %u", say_node(node).text,
		leaf->uplinks, plural(leaf->uplinks), leaf->hosts, usual->uplinks);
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

static void judge_leaves(struct exam *exam, const struct uplink_survey *survey)
{
	struct leaf *leaves = xcalloc(survey->count, sizeof(*leaves));
	size_t count = 0;

	for (size_t i = 0; i < survey->count; i++)
		if (!survey->switches[i].tier && survey->switches[i].hosts)
			leaves[count++] = survey->switches[i];
	qsort(leaves, count, sizeof(*leaves), by_size_and_uplinks);
	for (size_t first = 0, run; first < count; first += run) {
		const struct leaf *usual;

		for (run = 1; first + run < count &&
			      leaves[first + run].num_ports == leaves[first].num_ports;)
			run++;
		usual = usual_leaf(leaves + first, run);
		for (size_t i = first; leaves[i].uplinks < usual->uplinks; i++)
			judge_leaf(exam, &leaves[i], usual);
	}
	free(leaves);
}

void check_uplinks_again(struct exam *exam, struct uplink_survey **survey,
			 const struct node_set *touched)
{
	if (!update_survey(*survey, touched)) {
		uplink_survey_free(*survey);
		*survey = take_survey(exam->fabric);
	}
	if ((*survey)->is_tree && !(*survey)->is_even)
		judge_leaves(exam, *survey);
}

void check_uplinks(struct exam *exam)
{
	struct uplink_survey *survey = NULL;

	check_uplinks_again(exam, &survey, NULL);
	uplink_survey_free(survey);
}
