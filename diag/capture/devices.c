/* Reads each attribute of the subnet management agents, as far as the device says that it goes. */
#include <errno.h>
#include <string.h>

#include "diag/capture/steps.h"
#include "diag/operator/common/readback.h"
#include "mad/mellanox.h"
#include "mad/virtualization.h"
#include "util/alloc.h"
#include "util/progress.h"

#define NODES_AT_ONCE 64

/* A node that answers none of so many Gets in a row is asked for no more of that attribute. */
#define TURNS_AT_ONCE 16

#define MFT_BLOCK_SIZE	  32
#define MFT_MASK_BITS	  16
#define VL_ARB_BLOCK_SIZE 32

struct get {
	const struct port *end; /* that it is about */
	size_t turn;		/* among those for its node */
	struct smp_question question;
};

/* The Gets of one attribute from some nodes. */
struct plan {
	const struct capturing *job;
	struct get *gets;
	size_t count, capacity;
	uint16_t attribute;
	const struct port *end;
	const struct port *via; /* the same, unless that is an adapter's port out of reach */
	size_t turn;
};

static void add(struct plan *plan, uint32_t modifier)
{
	plan->gets = xgrow(plan->gets, &plan->capacity, plan->count + 1, sizeof(*plan->gets));
	plan->gets[plan->count++] = (struct get){
		.end = plan->end,
		.turn = plan->turn++,
		.question = readback_question(plan->via, plan->attribute, modifier),
	};
}

static void add_blocks(struct plan *plan, uint32_t first, unsigned entries, unsigned block_size)
{
	for (unsigned block = 0; block * block_size < entries; block++)
		add(plan, first + block);
}

/* How a switch's modifiers name @port. An adapter means the port by which it is asked. */
static uint32_t selector(const struct port *port)
{
	return node_is_switch(port->node) ? port->num : 0;
}

static void plan_end_port(struct plan *plan, const struct port *port)
{
	if (is_end_port(port))
		add(plan, 0);
}

static void plan_switch(struct plan *plan, const struct port *port)
{
	if (!port->num)
		add(plan, 0);
}

/* Some firmware shows extended speeds only to those who say that they know them. */
static void plan_port_info(struct plan *plan, const struct port *port)
{
	add(plan, port->num);
	if (port_has(port, CAP_EXTENDED_SPEEDS))
		add(plan, port->num | PORT_INFO_EXTENDED_SPEEDS);
}

static void plan_guids(struct plan *plan, const struct port *port)
{
	if (is_end_port(port))
		add_blocks(plan, 0, port->info.guid_cap, GUID_BLOCK_SIZE);
}

static void plan_pkeys(struct plan *plan, const struct port *port)
{
	add_blocks(plan, selector(port) << 16,
		   is_end_port(port) ? port->node->partition_cap :
				       port->node->switch_info.enforcement_cap,
		   PKEY_BLOCK_SIZE);
}

/* On a switch, from @port to each output port. */
static void plan_sl2vl(struct plan *plan, const struct port *port)
{
	const struct node *node = port->node;

	if (!port_has(port, CAP_SL_MAPPING))
		return;
	if (!node_is_switch(node))
		add(plan, 0);
	for (unsigned out = 0; node_is_switch(node) && out <= node->num_ports; out++)
		add(plan, port->num << 8 | out);
}

/* Blocks 1 and 2 are the table of low priority, 3 and 4 that of high. */
static void plan_arbitration(struct plan *plan, const struct port *port)
{
	for (unsigned block = 1; block <= 4; block++) {
		unsigned size = block <= 2 ? port->info.vl_arb_low_cap : port->info.vl_arb_high_cap;

		if (size > (block % 2 ? 0 : VL_ARB_BLOCK_SIZE))
			add(plan, block << 16 | selector(port));
	}
}

static void plan_lft(struct plan *plan, const struct port *port)
{
	if (!port->num)
		add_blocks(plan, 0, readback_lids_forwarded(port->node), LFT_BLOCK_SIZE);
}

static void plan_mft(struct plan *plan, const struct port *port)
{
	const struct switch_info *info = &port->node->switch_info;
	unsigned entries = MIN(info->multicast_cap, LID_PERMISSIVE - LID_MULTICAST_BASE);

	if (port_has(port, CAP_MULTICAST_FDB_TOP) && info->multicast_top >= LID_UNICAST_MAX)
		entries = MIN(entries, (unsigned)info->multicast_top - LID_UNICAST_MAX);
	for (unsigned i = 0; !port->num && i <= port->node->num_ports / MFT_MASK_BITS; i++)
		add_blocks(plan, i << 28, entries, MFT_BLOCK_SIZE);
}

static void plan_manager(struct plan *plan, const struct port *port)
{
	if (port_has(port, CAP_IS_SM))
		plan_end_port(plan, port);
}

static void plan_mellanox_port(struct plan *plan, const struct port *port)
{
	if (port->num && mellanox_may_have_port_info(port->node))
		add(plan, port->num);
}

static void plan_adaptive_routing(struct plan *plan, const struct port *port)
{
	if (mellanox_is_switchx_or_later(port->node))
		plan_switch(plan, port);
}

static void plan_virtualization(struct plan *plan, const struct port *port)
{
	if (port_has2(port, CAP2_VIRTUALIZATION))
		plan_end_port(plan, port);
}

static void plan_vports(struct plan *plan, const struct port *port)
{
	uint32_t *modifiers;
	size_t count;

	if (!is_end_port(port) || !port_has2(port, CAP2_VIRTUALIZATION))
		return;
	modifiers = capture_vport_modifiers(captured(plan->job, port->node), port, plan->attribute,
					    &count);
	for (size_t i = 0; i < count; i++)
		add(plan, modifiers[i]);
	free(modifiers);
}

/* NodeInfo is first, so that a node that has fallen silent is asked nothing more. */
static const struct kind {
	uint16_t attribute;
	void (*plan)(struct plan *plan, const struct port *port);
} kinds[] = {
	{ UMAD_SM_ATTR_NODE_INFO, plan_end_port },
	{ UMAD_SM_ATTR_NODE_DESC, plan_end_port },
	{ UMAD_SM_ATTR_SWITCH_INFO, plan_switch },
	{ UMAD_SM_ATTR_PORT_INFO, plan_port_info },
	{ UMAD_SM_ATTR_GUID_INFO, plan_guids },
	{ UMAD_SM_ATTR_PKEY_TABLE, plan_pkeys },
	{ UMAD_SM_ATTR_SLVL_TABLE, plan_sl2vl },
	{ UMAD_SM_ATTR_VL_ARB_TABLE, plan_arbitration },
	{ UMAD_SM_ATTR_LINEAR_FT, plan_lft },
	{ UMAD_SM_ATTR_MCAST_FT, plan_mft },
	{ UMAD_SM_ATTR_SM_INFO, plan_manager },
	{ UMAD_SM_ATTR_LED_INFO, plan_end_port },
	{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, plan_mellanox_port },
	{ MELLANOX_ATTR_AR_INFO, plan_adaptive_routing },
	{ ATTR_VIRTUALIZATION_INFO, plan_virtualization },
	{ ATTR_VPORT_STATE, plan_vports },
	{ ATTR_VPORT_INFO, plan_vports },
	{ ATTR_VNODE_INFO, plan_vports },
	{ ATTR_VNODE_DESCRIPTION, plan_vports },
	{ ATTR_VPORT_PKEY_TABLE, plan_vports },
};

static bool is_in_reach(const struct port *end)
{
	return end->guid && discovery_route(end, &(struct smp_route){ 0 });
}

static bool has_answered(const struct capture_node *node)
{
	for_each_answer(answer, node)
		if (answer->status != CAPTURE_NO_ANSWER)
			return true;
	return false;
}

/* Of an adapter's port that leads elsewhere, only PortInfo can be had through another. */
static void plan_node(struct plan *plan, const struct kind *kind, const struct node *node)
{
	const struct port *any = NULL;

	for_each_port(port, node)
		if (!any && is_end_port(port) && is_in_reach(port))
			any = port;
	plan->turn = 0;
	for_each_port(port, node) {
		plan->end = end_port_of(port);
		plan->via = is_in_reach(plan->end) ? plan->end : any;
		if (any && (plan->via == plan->end || kind->attribute == UMAD_SM_ATTR_PORT_INFO))
			kind->plan(plan, port);
	}
}

/* A manager may put anything behind its SMInfo, so only the fields that are known are kept. */
static void remove_keys(uint16_t attribute, uint8_t *data)
{
	struct sm_info manager;

	if (attribute == UMAD_SM_ATTR_PORT_INFO)
		memset(data, 0, sizeof(((struct port_info *)0)->m_key));
	if (attribute != UMAD_SM_ATTR_SM_INFO)
		return;
	sm_info_decode(data, &manager);
	manager.sm_key = 0;
	sm_info_encode(&manager, data);
}

static int compare_turns(const void *a, const void *b)
{
	const struct get *x = *(struct get *const *)a, *y = *(struct get *const *)b;

	return x->turn != y->turn ? (x->turn > y->turn) - (x->turn < y->turn) : (x > y) - (x < y);
}

/* Asks the nodes that are not in @silent, and then puts those there that answered nothing. */
static void ask_round(struct mad_session *session, struct get **gets, size_t count, bool *silent)
{
	struct smp_question *questions = xcalloc(count, sizeof(*questions));
	struct get **asked = xcalloc(count, sizeof(*asked));
	size_t num_asked = 0;

	for (size_t i = 0; i < count; i++) {
		gets[i]->question.error = ETIMEDOUT;
		if (silent[gets[i]->end->node->index])
			continue;
		asked[num_asked] = gets[i];
		questions[num_asked++] = gets[i]->question;
	}
	mad_session_ask(session, questions, num_asked);
	for (size_t i = 0; i < num_asked; i++)
		silent[asked[i]->end->node->index] = true;
	for (size_t i = 0; i < num_asked; i++) {
		asked[i]->question = questions[i];
		silent[asked[i]->end->node->index] &= questions[i].error != 0;
	}
	free(asked);
	free(questions);
}

/* The nodes take turns, so that a Get's time seldom includes a wait behind another at its device.
 */
static void ask_all(const struct capturing *job, struct plan *plan)
{
	struct get **order = xcalloc(plan->count, sizeof(*order));
	bool *silent = xcalloc(job->fabric->num_nodes, sizeof(*silent));

	for (size_t i = 0; i < plan->count; i++)
		order[i] = &plan->gets[i];
	qsort(order, plan->count, sizeof(*order), compare_turns);
	for (size_t first = 0, end = 0; first < plan->count; first = end) {
		while (end < plan->count && order[end]->turn < order[first]->turn + TURNS_AT_ONCE)
			end++;
		ask_round(job->session, order + first, end - first, silent);
	}
	free(silent);
	free(order);
}

static void keep(const struct capturing *job, struct get *get)
{
	struct smp_question *answer = &get->question;

	remove_keys(answer->attribute, answer->data);
	capture_add_answer(captured(job, get->end->node),
			   (struct capture_key){ answer->modifier, answer->attribute, CAPTURE_SMA,
						 get->end->num },
			   answer->error ? CAPTURE_NO_ANSWER : answer->status,
			   microseconds(answer->elapsed_ns), answer->data, SMP_DATA_SIZE);
}

static void read_nodes(const struct capturing *job, struct node *const *nodes, size_t count)
{
	struct plan plan = { .job = job };

	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		plan.count = 0;
		plan.attribute = kind->attribute;
		for (size_t i = 0; i < count; i++)
			if (kind == kinds || has_answered(captured(job, nodes[i])))
				plan_node(&plan, kind, nodes[i]);
		ask_all(job, &plan);
		for (size_t i = 0; i < plan.count; i++)
			keep(job, &plan.gets[i]);
	}
	for (size_t i = 0; i < count; i++)
		capture_sort(captured(job, nodes[i]));
	free(plan.gets);
}

int capture_check_link(const struct capturing *job, struct error *err)
{
	struct port_info local;

	if (mad_session_local_port(job->session, &local, err))
		return -1;
	if (job->fabric->sm_port->num && local.state == PORT_DOWN)
		return error_set(err, "the link of %s is down",
				 mad_session_port_name(job->session));
	return 0;
}

int capture_devices(const struct capturing *job, struct error *err)
{
	struct node **nodes = xcalloc(job->fabric->num_nodes, sizeof(*nodes));
	struct progress progress = progress_begin();
	size_t count = 0;
	int result = capture_check_link(job, err);

	/* Switches have far more to say, so they take turns with each other. */
	for (int switches = 1; switches >= 0; switches--)
		for_each_node(node, job->fabric)
			if (node_is_switch(node) == switches)
				nodes[count++] = node;
	for (size_t done = 0; done < count && !result; done += NODES_AT_ONCE) {
		progress_show(&progress, "Reading the devices: %zu of %zu nodes", done, count);
		read_nodes(job, nodes + done, MIN(count - done, NODES_AT_ONCE));
		result = capture_check_link(job, err);
	}
	progress_end(&progress);
	free(nodes);
	return result;
}

uint16_t captured_pkey(const struct capturing *job, const struct port *end, unsigned index)
{
	const struct capture_answer *block =
		capture_find(captured(job, end->node),
			     (struct capture_key){ index / PKEY_BLOCK_SIZE, UMAD_SM_ATTR_PKEY_TABLE,
						   CAPTURE_SMA, end->num });
	unsigned at = index % PKEY_BLOCK_SIZE * 2;

	if (!block || at >= block->size)
		return 0;
	return block->data[at] << 8 | (at + 1 < block->size ? block->data[at + 1] : 0);
}
