/* Gathers changes of members and cables, and has the tables follow in batches. */
#include "sm/multicast/multicast.h"

#include "sm/multicast/tree.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/hash.h"

#define BATCH_DELAY NS_PER_MS

/* Pruning visits every switch. After this many visits the loop gets a turn. */
#define VISITS_PER_TURN 200000

struct multicast {
	struct mft_context context;
	struct timer batch;
	struct tree tree;
	struct guid_map *leaves; /* by entry, of struct leaf */
	size_t num_entries, entries_capacity;
	uint8_t changed[howmany(MLID_COUNT, NBBY)];
	unsigned num_changed, next_entry;
	unsigned capacity;
	struct node_sum capacities; /* a digest of what the capacity comes from */
	uint64_t cursor;	    /* see subnet_touched() */
	bool laid_out, has_new_switch;
	bool is_doubted; /* the tree stands if it does at the touched switches */
};

static bool is_enabled(const struct multicast *multicast)
{
	return core_may_write(multicast->context.core) &&
	       !multicast->context.core->config->disable_multicast;
}

static struct multicast *multicast_of(const struct mft *mft)
{
	return container_of(mft_context_of(mft), struct multicast, context);
}

static void schedule(struct multicast *multicast)
{
	if (is_enabled(multicast))
		timer_start_within(&multicast->batch, BATCH_DELAY);
}

static void mark_entry(struct multicast *multicast, unsigned entry)
{
	multicast->num_changed += isclr(multicast->changed, entry);
	setbit(multicast->changed, entry);
}

static void mark_all(struct multicast *multicast)
{
	for (unsigned entry = 0; entry < multicast->num_entries; entry++)
		if (multicast->leaves[entry].count)
			mark_entry(multicast, entry);
}

struct attachment attachment_of(const struct port *end)
{
	const struct port *port = end->num ? end->peer : end;

	if (!port || !node_is_switch(port->node))
		return (struct attachment){ 0 };
	return (struct attachment){ port->node->guid, port->num };
}

static struct leaf *make_leaf(struct multicast *multicast, unsigned entry, struct attachment at)
{
	struct leaf *leaf;

	multicast->leaves = xgrow(multicast->leaves, &multicast->entries_capacity, entry + 1,
				  sizeof(*multicast->leaves));
	while (multicast->num_entries <= entry)
		multicast->leaves[multicast->num_entries++] = (struct guid_map){ 0 };
	leaf = guid_map_get(&multicast->leaves[entry], at.switch_guid);
	if (!leaf) {
		leaf = xcalloc(1, sizeof(*leaf));
		leaf->switch_guid = at.switch_guid;
		guid_map_put(&multicast->leaves[entry], at.switch_guid, leaf);
	}
	if (at.port >= leaf->num_ports)
		leaf->receivers =
			xreallocarray(leaf->receivers, at.port + 1, sizeof(*leaf->receivers));
	while (leaf->num_ports <= at.port)
		leaf->receivers[leaf->num_ports++] = 0;
	return leaf;
}

void multicast_add(struct multicast *multicast, unsigned mlid, struct attachment at, bool receives)
{
	unsigned entry = mlid - LID_MULTICAST_BASE;
	struct leaf *leaf;

	if (!at.switch_guid)
		return;
	leaf = make_leaf(multicast, entry, at);
	leaf->members++;
	leaf->receivers[at.port] += receives;
	mark_entry(multicast, entry);
	schedule(multicast);
}

void multicast_remove(struct multicast *multicast, unsigned mlid, struct attachment at,
		      bool receives)
{
	unsigned entry = mlid - LID_MULTICAST_BASE;
	struct guid_map *leaves;
	struct leaf *leaf;

	if (!at.switch_guid)
		return;
	leaves = &multicast->leaves[entry];
	leaf = guid_map_get(leaves, at.switch_guid);
	leaf->receivers[at.port] -= receives;
	if (!--leaf->members) {
		guid_map_remove(leaves, at.switch_guid);
		free(leaf->receivers);
		free(leaf);
	}
	if (!leaves->count)
		guid_map_clear(leaves);
	mark_entry(multicast, entry);
	schedule(multicast);
}

unsigned multicast_capacity(const struct multicast *multicast)
{
	return multicast->capacity;
}

/* Returns whether all that has changed is done. */
static bool prune_changed(struct multicast *multicast)
{
	struct mft_context *context = &multicast->context;

	for (size_t visits = 0; multicast->num_changed && visits < VISITS_PER_TURN;) {
		unsigned entry = multicast->next_entry++ % multicast->num_entries;

		if (isclr(multicast->changed, entry))
			continue;
		clrbit(multicast->changed, entry);
		multicast->num_changed--;
		context->horizon = MAX(context->horizon, entry / MFT_BLOCK_SIZE + 1);
		tree_prune_to(&multicast->tree, LID_MULTICAST_BASE + entry,
			      &multicast->leaves[entry]);
		visits += multicast->tree.count + 1;
	}
	return !multicast->num_changed;
}

/* Decides what the tables may do. Returns whether that has changed. */
static bool set_rules(struct multicast *multicast, bool may_write)
{
	struct mft_context *context = &multicast->context;
	bool clean = true, changed;

	context->assessment++;
	for (size_t i = 0; i < multicast->tree.count; i++)
		mft_assess(tree_table(&multicast->tree, i));
	for (size_t i = 0; i < multicast->tree.count; i++)
		clean &= mft_is_clean(tree_table(&multicast->tree, i));
	changed = may_write != context->may_write || clean != context->may_grow;
	context->may_write = may_write;
	context->may_grow = clean;
	return changed;
}

static void check_tree(struct multicast *multicast)
{
	struct node_set touched;

	if (multicast->laid_out && !multicast->is_doubted)
		return;
	multicast->is_doubted = false;
	touched = subnet_touched(multicast->context.subnet, &multicast->cursor);
	for_each_node(node, &touched) {
		if (!mft_of(node))
			continue;
		mft_find_edge(mft_of(node));
		multicast->laid_out =
			multicast->laid_out && tree_stands_at(&multicast->context, node);
	}
	node_set_clear(&touched);
}

static void run_batch(void *arg)
{
	struct multicast *multicast = arg;
	bool pruned, rules_changed;

	timer_stop(&multicast->batch);
	if (!is_enabled(multicast))
		return;
	check_tree(multicast);
	if (!multicast->laid_out &&
	    (tree_lay_out(&multicast->tree, &multicast->context) || multicast->has_new_switch))
		mark_all(multicast);
	multicast->has_new_switch = false;
	multicast->laid_out = true;
	pruned = prune_changed(multicast);
	if (!pruned)
		timer_start(&multicast->batch, 0);
	rules_changed = set_rules(multicast, pruned && routes_current(multicast->context.routes));
	for (size_t i = 0; i < multicast->tree.count; i++)
		mft_run(tree_table(&multicast->tree, i), rules_changed);
	if (multicast->context.may_grow)
		routes_hold(multicast->context.routes, false);
	core_post(multicast->context.core, CHANGE_WORK_ENDED);
}

static void on_progress(struct mft_context *context)
{
	schedule(container_of(context, struct multicast, context));
}

static void note_model_changed(struct multicast *multicast)
{
	multicast->laid_out = false;
	schedule(multicast);
}

static void doubt_tree(struct multicast *multicast)
{
	multicast->is_doubted = true;
	schedule(multicast);
}

static void follow_routing(struct multicast *multicast)
{
	multicast->laid_out = false;
	run_batch(multicast);
	routes_hold(multicast->context.routes,
		    is_enabled(multicast) && !multicast->context.may_grow);
}

static void start_on_node(struct multicast *multicast, struct node *node)
{
	if (!node_is_switch(node))
		return;
	managed(node)->mft = mft_create(&multicast->context, node);
	multicast->has_new_switch = true;
	note_model_changed(multicast);
}

static void node_leaves(struct multicast *multicast, struct node *node)
{
	if (!mft_of(node))
		return;
	note_model_changed(multicast);
	mft_destroy(managed(node)->mft);
	managed(node)->mft = NULL;
}

static void forget(struct multicast *multicast)
{
	for_each_node(node, subnet_fabric(multicast->context.subnet))
		node_leaves(multicast, node);
	tree_clear(&multicast->tree);
	multicast->laid_out = false;
	timer_stop(&multicast->batch);
	routes_hold(multicast->context.routes, false);
	multicast->context.may_write = multicast->context.may_grow = false;
}

static uintptr_t hash_capacity(const struct node *node)
{
	return mft_of(node) ? hash_number(0, node->switch_info.multicast_cap) : 0;
}

static void admitted(struct multicast *multicast)
{
	uintptr_t old = multicast->capacities.total;

	doubt_tree(multicast);
	if (node_sum_update(&multicast->capacities, multicast->context.subnet, hash_capacity) ==
	    old)
		return;
	/* A switch with no table at all is a problem of its own, and no limit for the rest. */
	multicast->capacity = MLID_COUNT;
	for_each_node(node, subnet_fabric(multicast->context.subnet))
		if (mft_of(node) && node->switch_info.multicast_cap)
			multicast->capacity =
				MIN(multicast->capacity, node->switch_info.multicast_cap);
}

void multicast_invalidate(struct node *node)
{
	if (!mft_of(node))
		return;
	mft_invalidate(mft_of(node));
	schedule(multicast_of(mft_of(node)));
}

static void link_down(struct multicast *multicast, struct port *port, struct port *peer)
{
	bool on_tree = false;

	if (mft_of(port->node))
		on_tree |= mft_lose_cable(mft_of(port->node), port->num);
	if (mft_of(peer->node))
		on_tree |= mft_lose_cable(mft_of(peer->node), peer->num);
	if (on_tree) {
		mark_all(multicast);
		note_model_changed(multicast);
	} else {
		doubt_tree(multicast);
	}
}

static void sweep(struct multicast *multicast)
{
	for_each_node(node, subnet_fabric(multicast->context.subnet))
		if (mft_of(node))
			mft_resume(mft_of(node), true);
}

static void reconfigured(struct multicast *multicast)
{
	if (!is_enabled(multicast)) {
		multicast->context.may_write = false;
		routes_hold(multicast->context.routes, false);
	}
	note_model_changed(multicast);
}

static void on_change(void *self, const struct change *change)
{
	struct multicast *multicast = self;

	switch (change->kind) {
	case CHANGE_MODEL_DROPPED:
		forget(multicast);
		break;
	case CHANGE_NODE_MANAGED:
		start_on_node(multicast, change->node);
		break;
	case CHANGE_NODE_READ:
		if (mft_of(change->node))
			mft_resume(mft_of(change->node), false);
		break;
	case CHANGE_NODE_RESET:
		multicast_invalidate(change->node);
		break;
	case CHANGE_NODE_LEFT:
		node_leaves(multicast, change->node);
		break;
	case CHANGE_LINK_DOWN:
		link_down(multicast, change->port, change->peer);
		break;
	case CHANGE_LIDS_ASSIGNED:
		admitted(multicast);
		break;
	case CHANGE_SWEEP:
		sweep(multicast);
		break;
	case CHANGE_ROUTES_COMPUTED:
		follow_routing(multicast);
		break;
	case CHANGE_ROUTES_WRITTEN:
		note_model_changed(multicast);
		break;
	case CHANGE_CONFIG:
		reconfigured(multicast);
		break;
	default:
		break;
	}
}

static bool holds_port(const struct port *port)
{
	const struct mft *mft = mft_of(port->node);

	return mft && is_enabled(multicast_of(mft)) && port_is_isl(port) &&
	       mft_holds_port(mft, port->num);
}

static bool is_busy(void *arg)
{
	const struct multicast *multicast = arg;

	return timer_pending(&multicast->batch) || multicast->context.outstanding;
}

static void find_problems(void *arg, struct problem_search *search)
{
	for_each_node(node, search->nodes)
		if (mft_of(node))
			mft_find_problems(mft_of(node), search);
}

struct multicast *multicast_create(struct core *core, struct subnet *subnet, struct routes *routes)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .find_problems = find_problems };
	struct multicast *multicast = xcalloc(1, sizeof(*multicast));

	multicast->context = (struct mft_context){ .core = core,
						   .subnet = subnet,
						   .routes = routes,
						   .horizon = 1,
						   .progressed = on_progress };
	multicast->capacity = MLID_COUNT;
	timer_init(&multicast->batch, core->loop, run_batch, multicast);
	routes_set_multicast(routes, &(struct multicast_view){ multicast_has_branch, holds_port });
	core_register(core, &subsystem, multicast);
	return multicast;
}

void multicast_destroy(struct multicast *multicast)
{
	timer_stop(&multicast->batch);
	node_sum_clear(&multicast->capacities);
	free(multicast->leaves);
	free(multicast);
}
