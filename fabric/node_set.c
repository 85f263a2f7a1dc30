/* Growing arrays of nodes, and of their GUIDs. */
#include "fabric/node_set.h"

#include "util/alloc.h"

struct node_set node_set_of_all(const struct fabric *fabric)
{
	return (struct node_set){
		.nodes = xmemdup(fabric->nodes, fabric->num_nodes * sizeof(*fabric->nodes)),
		.num_nodes = fabric->num_nodes,
		.capacity = fabric->num_nodes,
		.is_all = true,
	};
}

void node_set_clear(struct node_set *set)
{
	free(set->nodes);
	free(set->gone);
	*set = (struct node_set){ 0 };
}

void node_set_add(struct node_set *set, struct node *node)
{
	if (set->is_all)
		return;
	set->nodes = xgrow(set->nodes, &set->capacity, set->num_nodes + 1, sizeof(*set->nodes));
	set->nodes[set->num_nodes++] = node;
}

void node_set_recall(struct node_set *set, const struct fabric *fabric, struct node_guids *guids)
{
	while (guids->count) {
		struct node *node = fabric_find_node(fabric, guids->guids[--guids->count]);

		if (node)
			node_set_add(set, node);
	}
}

static int compare_indexes(const void *a, const void *b)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;

	return (x->index > y->index) - (x->index < y->index);
}

static int compare_guids(const void *a, const void *b)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;

	return (x->guid > y->guid) - (x->guid < y->guid);
}

static void sort(struct node_set *set, int (*compare)(const void *a, const void *b))
{
	size_t kept = 0;

	if (!set->num_nodes)
		return;
	qsort(set->nodes, set->num_nodes, sizeof(*set->nodes), compare);
	for (size_t i = 1; i < set->num_nodes; i++)
		if (set->nodes[i] != set->nodes[kept])
			set->nodes[++kept] = set->nodes[i];
	set->num_nodes = kept + 1;
}

void node_set_sort(struct node_set *set)
{
	if (!set->is_all)
		sort(set, compare_indexes);
}

void node_set_sort_by_guid(struct node_set *set)
{
	sort(set, compare_guids);
}

void node_guids_add(struct node_guids *guids, const struct node *node)
{
	if (guids->count && guids->guids[guids->count - 1] == node->guid)
		return;
	guids->guids =
		xgrow(guids->guids, &guids->capacity, guids->count + 1, sizeof(*guids->guids));
	guids->guids[guids->count++] = node->guid;
}
