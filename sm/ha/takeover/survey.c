/* A few workers each read one node at a time: first a block of P_Keys, then all the rest. */
#include "sm/ha/takeover/survey.h"

#include <limits.h>
#include <string.h>

#include "fabric/rate.h"
#include "mad/mellanox.h"
#include "mad/virtualization.h"
#include "sm/ha/role.h"
#include "sm/ports/pkey_layout.h"
#include "util/alloc.h"

#define WORKERS 8
/* Between two reads of a worker: 2,000 SMPs a second in all. */
#define PAUSE (4 * NS_PER_MS)

/* For each kind of port. */
#define VL_SAMPLES	       8
#define ARBITRATION_BLOCK_SIZE 32

struct worker {
	struct surveyor *surveyor;
	struct timer pause;
	struct port *port; /* NULL between two nodes */
	const struct read_kind *kind;
	unsigned index;
};

struct surveyor {
	struct ha *ha;
	struct survey *survey;
	unsigned scope;
	bool is_hurried;
	struct smp_queue *queue;
	const struct read_kind *kinds; /* of this pass */
	size_t next_node;
	struct timer pass_ended;
	struct worker workers[WORKERS];
	unsigned num_working;
	struct guid_map vls_by_port;
	struct sampler *sampler;
	void (*done)(struct survey *survey, void *arg);
	void *arg;
};

/* Lists of these end with one that has no attribute. */
struct read_kind {
	uint16_t attribute;
	bool may_be_dropped; /* by a healthy device */
	unsigned (*count)(const struct surveyor *surveyor, const struct port *port);
	uint32_t (*modifier)(const struct port *port, unsigned index);
	void (*take)(struct surveyor *surveyor, const struct port *port, unsigned index,
		     const uint8_t *data);
};

bool port_is_in_service(const struct port *port)
{
	return is_end_port(port) && port->guid && port->info.sm_lid && port_carries_traffic(port);
}

static uint32_t by_index(const struct port *port, unsigned index)
{
	return index;
}

static uint32_t by_next_index(const struct port *port, unsigned index)
{
	return index + 1;
}

static unsigned count_first_pkeys(const struct surveyor *surveyor, const struct port *port)
{
	return surveyor->scope & (SURVEY_PKEYS | SURVEY_ALL_PKEYS) && port_is_in_service(port) &&
	       port->node->partition_cap;
}

static unsigned count_further_pkeys(const struct surveyor *surveyor, const struct port *port)
{
	bool needs_all = surveyor->scope & SURVEY_ALL_PKEYS || surveyor->survey->shows_partitions;

	return needs_all && count_first_pkeys(surveyor, port) && surveyed(port)->pkeys ?
		       (port->node->partition_cap - 1) / PKEY_BLOCK_SIZE :
		       0;
}

static void take_pkeys(struct surveyor *surveyor, const struct port *port, unsigned index,
		       const uint8_t *data)
{
	struct surveyed_end *end = surveyed(port);
	uint16_t *block;

	end->pkeys = xreallocarray(end->pkeys, end->num_pkeys + PKEY_BLOCK_SIZE, sizeof(*block));
	block = end->pkeys + end->num_pkeys;
	pkey_block_decode(data, block);
	for (unsigned i = 0; i < PKEY_BLOCK_SIZE; i++)
		if (!(block[i] & PKEY_NUMBER_MASK))
			block[i] = 0;
	end->num_pkeys = MIN(end->num_pkeys + PKEY_BLOCK_SIZE, port->node->partition_cap);
	surveyor->survey->shows_partitions |=
		pkey_table_shows_partitions(end->pkeys, end->num_pkeys);
}

static unsigned count_open_ports(const struct surveyor *surveyor, const struct port *port)
{
	return surveyor->survey->shows_partitions && is_end_port(port) && surveyed(port)->pkeys &&
	       !pkey_table_shows_partitions(surveyed(port)->pkeys, surveyed(port)->num_pkeys);
}

static uint32_t by_port(const struct port *port, unsigned index)
{
	return port->num;
}

static void take_state(struct surveyor *surveyor, const struct port *port, unsigned index,
		       const uint8_t *data)
{
	struct port_info info;

	port_info_decode(data, &info);
	surveyed(port)->has_stayed_up = info.sm_lid && (!port->num || info.state == PORT_ACTIVE);
}

static struct vl_sample *sample_of(const struct surveyor *surveyor, const struct port *port)
{
	return guid_map_get(&surveyor->vls_by_port, (uintptr_t)port);
}

static unsigned count_mappings(const struct surveyor *surveyor, const struct port *port)
{
	return sample_of(surveyor, port) && port_has(port, CAP_SL_MAPPING);
}

/* Of a switch, from the input port after it. */
static uint32_t mapping_modifier(const struct port *port, unsigned index)
{
	return node_is_switch(port->node) ?
		       (port->num % port->node->num_ports + 1) << 8 | port->num :
		       0;
}

static void take_mapping(struct surveyor *surveyor, const struct port *port, unsigned index,
			 const uint8_t *data)
{
	struct qos_mapping *mapping = &sample_of(surveyor, port)->tables.sl2vl;

	mapping->count = QOS_SLS;
	for (unsigned sl = 0; sl < QOS_SLS; sl++)
		mapping->vls[sl] = data[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
}

static unsigned count_arbitration(const struct surveyor *surveyor, const struct port *port)
{
	return sample_of(surveyor, port) && port->info.vl_cap > 1 ? 4 : 0;
}

static uint32_t arbitration_modifier(const struct port *port, unsigned index)
{
	return (index + 1) << 16 | (node_is_switch(port->node) ? port->num : 0);
}

static unsigned arbitration_capacity(const struct port *port, unsigned index)
{
	return MIN(index < 2 ? port->info.vl_arb_low_cap : port->info.vl_arb_high_cap,
		   QOS_ARBITRATION_MAX);
}

static void take_arbitration(struct surveyor *surveyor, const struct port *port, unsigned index,
			     const uint8_t *data)
{
	struct qos_tables *tables = &sample_of(surveyor, port)->tables;
	struct qos_arbitration *table = index < 2 ? &tables->vlarb_low : &tables->vlarb_high;
	unsigned first = index % 2 * ARBITRATION_BLOCK_SIZE;

	for (unsigned i = first;
	     i < MIN(arbitration_capacity(port, index), first + ARBITRATION_BLOCK_SIZE);
	     i++, data += 2) {
		table->entries[i].vl = (data[0] & 0xf) % QOS_DROP_VL;
		table->entries[i].weight = data[1];
		table->count = i + 1;
	}
}

static int switch_of(const struct surveyor *surveyor, const struct port *port)
{
	const struct route_graph *graph = surveyor->survey->graph;

	return graph && !port->num ? route_graph_find_switch(graph, port->node->guid) : ROUTE_NONE;
}

static unsigned count_switch_infos(const struct surveyor *surveyor, const struct port *port)
{
	return switch_of(surveyor, port) != ROUTE_NONE;
}

/* The master raises LinearFDBTop without a word to anyone. */
static void take_switch_info(struct surveyor *surveyor, const struct port *port, unsigned index,
			     const uint8_t *data)
{
	switch_info_decode(data, &port->node->switch_info);
}

static unsigned count_routes(const struct surveyor *surveyor, const struct port *port)
{
	if (switch_of(surveyor, port) == ROUTE_NONE || !port_carries_traffic(port))
		return 0;
	return MIN(port->node->switch_info.linear_top, surveyor->survey->graph->top_lid) /
		       LFT_BLOCK_SIZE +
	       1;
}

static void take_routes(struct surveyor *surveyor, const struct port *port, unsigned index,
			const uint8_t *data)
{
	unsigned first = index * LFT_BLOCK_SIZE;

	memcpy(route_lft(surveyor->survey->lfts, switch_of(surveyor, port)) + first, data,
	       MIN(port->node->switch_info.linear_top + 1 - first, LFT_BLOCK_SIZE));
}

static unsigned count_adaptive(const struct surveyor *surveyor, const struct port *port)
{
	return surveyor->scope & SURVEY_PREVIEW && !port->num &&
	       mellanox_is_switchx_or_later(port->node);
}

static void take_adaptive(struct surveyor *surveyor, const struct port *port, unsigned index,
			  const uint8_t *data)
{
	surveyor->survey->num_adaptive += !!(data[MELLANOX_AR_FLAGS] & MELLANOX_AR_ENABLED);
}

static unsigned count_virtual(const struct surveyor *surveyor, const struct port *port)
{
	return surveyor->scope & SURVEY_PREVIEW && port->num && port_is_in_service(port) &&
	       port_has2(port, CAP2_VIRTUALIZATION);
}

static void take_virtual(struct surveyor *surveyor, const struct port *port, unsigned index,
			 const uint8_t *data)
{
	struct virtualization_info info;

	virtualization_info_decode(data, &info);
	surveyor->survey->num_virtual += info.enabled;
}

static void note_silence(struct survey *survey, const struct port *port)
{
	struct surveyed_node *state = port->node->owner;

	survey->num_silent += !state->is_silent;
	state->is_silent = true;
}

static unsigned count_identities(const struct surveyor *surveyor, const struct port *port)
{
	return is_end_port(port) && surveyed(port)->pkeys;
}

/* If a cable has been moved, the keys that were read are another port's. */
static void take_identity(struct surveyor *surveyor, const struct port *port, unsigned index,
			  const uint8_t *data)
{
	struct node_info info;

	node_info_decode(data, &info);
	if (info.port_guid != port->guid)
		note_silence(surveyor->survey, port);
}

static const struct read_kind first_pass[] = {
	{ UMAD_SM_ATTR_PKEY_TABLE, false, count_first_pkeys, by_index, take_pkeys },
	{ UMAD_SM_ATTR_SWITCH_INFO, false, count_switch_infos, by_index, take_switch_info },
	{ 0 },
};

static const struct read_kind second_pass[] = {
	{ UMAD_SM_ATTR_PKEY_TABLE, false, count_further_pkeys, by_next_index, take_pkeys },
	{ UMAD_SM_ATTR_PORT_INFO, false, count_open_ports, by_port, take_state },
	{ UMAD_SM_ATTR_SLVL_TABLE, false, count_mappings, mapping_modifier, take_mapping },
	{ UMAD_SM_ATTR_VL_ARB_TABLE, false, count_arbitration, arbitration_modifier,
	  take_arbitration },
	{ UMAD_SM_ATTR_LINEAR_FT, false, count_routes, by_index, take_routes },
	{ MELLANOX_ATTR_AR_INFO, true, count_adaptive, by_index, take_adaptive },
	{ ATTR_VIRTUALIZATION_INFO, true, count_virtual, by_index, take_virtual },
	{ UMAD_SM_ATTR_NODE_INFO, false, count_identities, by_index, take_identity },
	{ 0 },
};

static struct surveyed_node *state_of(const struct port *port)
{
	return port->node->owner;
}

/* A port has no second block of arbitration unless its table is that long. */
static bool has_block(const struct worker *worker)
{
	return worker->kind->attribute != UMAD_SM_ATTR_VL_ARB_TABLE ||
	       arbitration_capacity(worker->port, worker->index) >
		       worker->index % 2 * ARBITRATION_BLOCK_SIZE;
}

/* Moves on to something to read, unless it is there already. Returns false if nothing is left. */
static bool find_read(struct worker *worker)
{
	struct surveyor *surveyor = worker->surveyor;
	const struct fabric *fabric = surveyor->survey->fabric;

	for (;; worker->index = 0) {
		if (!worker->port) {
			struct node *node = surveyor->next_node < fabric->num_nodes ?
						    fabric->nodes[surveyor->next_node++] :
						    NULL;

			if (!node)
				return false;
			worker->port = &node->ports[!node_is_switch(node)];
			worker->kind = surveyor->kinds;
		} else if (state_of(worker->port)->is_silent ||
			   (!worker->kind->attribute &&
			    worker->port->num == worker->port->node->num_ports)) {
			worker->port = NULL;
		} else if (!worker->kind->attribute) {
			worker->port++;
			worker->kind = surveyor->kinds;
		} else {
			for (; worker->index < worker->kind->count(surveyor, worker->port);
			     worker->index++)
				if (has_block(worker))
					return true;
			worker->kind++;
		}
	}
}

/* The model knows best, unless it is being made anew. */
static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct worker *worker = request->arg;
	const struct subnet *subnet = worker->surveyor->ha->subnet;
	const struct port *port =
		fabric_find_port(subnet_fabric(subnet), end_port_of(worker->port)->guid);

	if (port && discovery_route(port, route))
		return true;
	*route = surveyed(worker->port)->route;
	return !subnet_is_whole(subnet);
}

static void work(void *arg);

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct worker *worker = request->arg;
	struct surveyor *surveyor = worker->surveyor;

	if (reply->data)
		worker->kind->take(surveyor, worker->port, worker->index, reply->data);
	if (reply->error && !worker->kind->may_be_dropped)
		note_silence(surveyor->survey, worker->port);
	worker->index = reply->data ? worker->index + 1 : UINT_MAX;
	if (surveyor->is_hurried)
		work(worker);
	else
		timer_start(&worker->pause, PAUSE);
}

static void start_pass(struct surveyor *surveyor, const struct read_kind *kinds)
{
	surveyor->kinds = kinds;
	surveyor->next_node = 0;
	surveyor->num_working = WORKERS;
	for (size_t i = 0; i < WORKERS; i++)
		timer_start(&surveyor->workers[i].pause, 0);
}

static void finish(struct surveyor *surveyor)
{
	struct surveyor last = *surveyor;

	surveyor->survey = NULL;
	survey_cancel(surveyor);
	last.done(last.survey, last.arg);
}

static void work(void *arg)
{
	struct worker *worker = arg;
	struct surveyor *surveyor = worker->surveyor;

	if (find_read(worker))
		smp_submit(surveyor->queue,
			   &(struct smp_request){ .locate = locate,
						  .done = on_reply,
						  .arg = worker,
						  .method = UMAD_METHOD_GET,
						  .attribute = worker->kind->attribute,
						  .modifier = worker->kind->modifier(
							  worker->port, worker->index) });
	else if (!--surveyor->num_working)
		timer_start(&surveyor->pass_ended, 0);
}

static void on_sampled(void *arg)
{
	timer_start(&((struct surveyor *)arg)->pass_ended, 0);
}

static void end_pass(void *arg)
{
	struct surveyor *surveyor = arg;

	if (surveyor->kinds == first_pass)
		start_pass(surveyor, second_pass);
	else if (surveyor->scope & SURVEY_PREVIEW && !surveyor->sampler)
		surveyor->sampler =
			sampler_start(surveyor->ha, surveyor->survey, on_sampled, surveyor);
	else
		finish(surveyor);
}

static void take_model(struct survey *survey, const struct fabric *model)
{
	survey->fabric = fabric_copy(model);
	for_each_node(node, model) {
		size_t ends = node_is_switch(node) ? 1 : node->num_ports + 1;
		struct surveyed_node *state =
			xcalloc(1, sizeof(*state) + ends * sizeof(*state->ends));

		survey->fabric->nodes[node->index]->owner = state;
		state->is_silent = !discovery_knows(node) || discovery_is_failing(node);
		for_each_port(port, node)
			if (port_is_in_service(port) &&
			    !discovery_route(port, &state->ends[port->num].route))
				state->is_silent = true;
		survey->num_silent += state->is_silent;
	}
}

static bool has_vls(const struct port *port)
{
	return port_is_in_service(end_port_of(port)) && !state_of(port)->is_silent &&
	       (port->num ? port->peer && port->info.state == PORT_ACTIVE :
			    port->node->switch_info.enhanced_port0);
}

static void choose_vl_samples(struct surveyor *surveyor)
{
	size_t totals[QOS_TARGETS] = { 0 }, seen[QOS_TARGETS] = { 0 };
	struct survey *survey = surveyor->survey;

	survey->vls = xcalloc((size_t)QOS_TARGETS * VL_SAMPLES, sizeof(*survey->vls));
	for_each_node(node, survey->fabric)
		for_each_port(port, node)
			totals[qos_target_of(port)] += has_vls(port);
	for_each_node(node, survey->fabric) {
		for_each_port(port, node) {
			enum qos_target target = qos_target_of(port);
			struct vl_sample *sample = &survey->vls[survey->num_vls];

			if (!has_vls(port) || seen[target]++ % (totals[target] / VL_SAMPLES + 1))
				continue;
			*sample = (struct vl_sample){ port,
						      { .high_limit = port->info.vl_high_limit } };
			guid_map_put(&surveyor->vls_by_port, (uintptr_t)port, sample);
			survey->num_vls++;
		}
	}
}

static unsigned operational_vls(const struct port *port, void *arg)
{
	return MAX(vl_count(port->info.operational_vls), 1);
}

static void take_history(struct survey *survey, const struct subnet *subnet)
{
	for_each_node(node, survey->fabric) {
		for_each_port(port, node) {
			const struct lid_assignment *assignment =
				is_end_port(port) ?
					lid_table_find(subnet_lids(subnet), port->guid) :
					NULL;

			if (assignment)
				surveyed(port)->seen_until_ms =
					assignment->record.left_ms && !assignment->may_be_present ?
						assignment->record.left_ms :
						INT64_MAX;
		}
	}
}

struct surveyor *survey_start(struct ha *ha, unsigned scope,
			      void (*done)(struct survey *survey, void *arg), void *arg)
{
	struct surveyor *surveyor = xmalloc(sizeof(*surveyor));
	struct survey *survey = xcalloc(1, sizeof(*survey));

	*surveyor =
		(struct surveyor){ .ha = ha,
				   .survey = survey,
				   .scope = scope,
				   .done = done,
				   .arg = arg,
				   .queue = smp_queue_create(ha->core->smps, SMP_QUEUE_SHARED) };
	take_model(survey, subnet_fabric(ha->subnet));
	take_history(survey, ha->subnet);
	choose_vl_samples(surveyor);
	survey->num_groups = sa_list_broadcast_groups(ha->sa, &survey->groups);
	if (scope & (SURVEY_PREVIEW | SURVEY_ROUTES)) {
		survey->graph = route_graph_build(
			survey->fabric, &(struct route_graph_hints){ .vls_of = operational_vls });
		survey->lfts =
			route_tables_create(survey->graph->num_switches, survey->graph->top_lid);
	}
	timer_init(&surveyor->pass_ended, ha->core->loop, end_pass, surveyor);
	for (struct worker *worker = surveyor->workers; worker < surveyor->workers + WORKERS;
	     worker++) {
		worker->surveyor = surveyor;
		timer_init(&worker->pause, ha->core->loop, work, worker);
	}
	start_pass(surveyor, first_pass);
	return surveyor;
}

void survey_hurry(struct surveyor *surveyor)
{
	surveyor->is_hurried = true;
}

void survey_cancel(struct surveyor *surveyor)
{
	for (size_t i = 0; i < WORKERS; i++)
		timer_stop(&surveyor->workers[i].pause);
	timer_stop(&surveyor->pass_ended);
	smp_queue_destroy(surveyor->queue);
	sampler_free(surveyor->sampler);
	guid_map_clear(&surveyor->vls_by_port);
	survey_release(surveyor->survey);
	free(surveyor);
}

void survey_release(struct survey *survey)
{
	if (!survey)
		return;
	for_each_node(node, survey->fabric) {
		for_each_port(port, node)
			if (is_end_port(port))
				free(surveyed(port)->pkeys);
		free(node->owner);
	}
	fabric_destroy(survey->fabric);
	route_tables_free(survey->lfts);
	route_graph_free(survey->graph);
	free(survey->vls);
	free(survey->groups);
	sa_samples_clear(&survey->sa);
	free(survey);
}
