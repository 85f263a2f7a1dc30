/* The life of functions. Each is a device of its own, which borrows the cable of its host. */
#include "sim/model/function.h"

#include <string.h>

#include "mad/virtualization.h"
#include "sim/model/external.h"
#include "util/alloc.h"
#include "util/text.h"

#define DEFAULT_PARTITION_CAP 128

static unsigned take_digit(unsigned *number, unsigned base)
{
	unsigned digit = *number % base;

	*number /= base;
	return digit;
}

struct sim_reading sim_reading(unsigned number)
{
	struct sim_reading reading;

	reading.index_is_low = take_digit(&number, 2);
	reading.pkey_index_is_low = take_digit(&number, 2);
	reading.state_block_is_high = take_digit(&number, 2);
	reading.checks_unused_bits = take_digit(&number, 2);
	reading.hidden_until_enabled = take_digit(&number, 2);
	reading.starts_with_key = take_digit(&number, 2);
	reading.has_separate_table0 = take_digit(&number, 2);
	reading.needs_active_port = take_digit(&number, 2);
	reading.activation = take_digit(&number, 3);
	reading.clearing = take_digit(&number, 3);
	reading.unknown_index = take_digit(&number, 3);
	return reading;
}

struct port *sim_function_at(const struct port *port, unsigned index)
{
	const struct virtualization *virtualization = virtualization_of(port);

	return virtualization && index && index <= virtualization->top ?
		       virtualization->functions[index] :
		       NULL;
}

struct port *function_after(const struct port *port, unsigned index)
{
	const struct virtualization *virtualization = virtualization_of(port);

	while (virtualization && index++ < virtualization->top)
		if (virtualization->functions[index])
			return virtualization->functions[index];
	return NULL;
}

struct port *sim_physical_port(const struct port *function)
{
	return function_of(function) ? function_of(function)->physical : (struct port *)function;
}

bool sim_virtualization_is_enabled(const struct port *port)
{
	return virtualization_of(port) && virtualization_of(port)->enabled;
}

bool functions_are_visible(const struct port *port)
{
	const struct virtualization *virtualization = virtualization_of(port);

	return virtualization->enabled || !virtualization->how.reading.hidden_until_enabled;
}

bool function_is_addressable(const struct port *function)
{
	return function->info.state >= PORT_ARMED && !function_of(function)->shares_lid;
}

struct port *function_addressed(const struct port *end, const struct envelope *envelope)
{
	struct port *owner = port_answers_to(end, envelope->dlid) ? (struct port *)end : NULL;

	if (envelope->dest_qp == QP_SMI)
		return owner;
	for_each_function(function, end) {
		if (function->info.lid != envelope->dlid)
			continue;
		if (envelope->has_grh && envelope->dgid[1] == sim_guid(function, 0))
			return function;
		if (!owner && !function_of(function)->shares_lid)
			owner = function;
	}
	return owner;
}

static unsigned lid_in_use(const struct function *function)
{
	const struct port *other = sim_function_at(function->physical, function->lid_index);

	if (!function->shares_lid)
		return function->lid;
	return other && !function_of(other)->shares_lid ? function_of(other)->lid :
							  function->physical->info.lid;
}

static void report_state_change(struct port *physical)
{
	virtualization_of(physical)->state_change = true;
	if (!virtualization_of(physical)->how.loses_traps && physical->info.state != PORT_DOWN)
		trap_raise(physical, TRAP_VPORT_STATE_CHANGE, NULL);
}

/* A function's driver sees the physical port's PortInfo, but for what is its own. */
static void follow(struct port *port)
{
	struct port *physical = function_of(port)->physical;
	bool is_up = physical->info.state != PORT_DOWN && functions_are_visible(physical);
	struct port_info old = port->info;

	port->info = physical->info;
	port->info.state = old.state;
	port->info.lid = lid_in_use(function_of(port));
	port->info.lmc = 0;
	port->info.guid_cap = 1;
	port->info.capabilities &= ~CAP_IS_SM;
	port->info.p_key_violations = old.p_key_violations;
	if (is_up != (old.state != PORT_DOWN)) {
		port_enter_state(port, is_up ? PORT_INIT : PORT_DOWN);
		report_state_change(physical);
	} else if (port->info.lid != old.lid) {
		host_notify(port, HOST_REREGISTER);
	} else if (port_reports_sm_change(port) && port->info.sm_lid != old.sm_lid) {
		host_notify(port, HOST_NEW_SM);
	}
	external_notify(port);
}

void functions_follow(struct port *port)
{
	for_each_function(function, port)
		follow(function);
}

static void forget(struct port *port, const struct sim_virtualization *how)
{
	free(hardware(port)->pkeys);
	hardware(port)->pkeys = NULL;
	port->node->partition_cap = how->partition_cap ? how->partition_cap : DEFAULT_PARTITION_CAP;
	if (!how->reading.starts_with_key)
		sim_overwrite_pkey(port, 0, 0);
	function_of(port)->lid = port->info.lid = port->info.p_key_violations = 0;
	if (port->info.state != PORT_DOWN)
		port_enter_state(port, PORT_DOWN);
}

static void advertise(struct port *port)
{
	port->info.capabilities |= CAP_MASK2;
	port->info.capabilities2 |= CAP2_VIRTUALIZATION;
}

void functions_initialise(struct port *port)
{
	struct virtualization *virtualization = virtualization_of(port);

	if (!virtualization)
		return;
	advertise(port);
	virtualization->enabled = false;
	if (virtualization->table0)
		forget(virtualization->table0, &virtualization->how);
	for_each_function(function, port)
		forget(function, &virtualization->how);
}

void sim_virtualize(struct port *port, const struct sim_virtualization *how)
{
	struct virtualization *virtualization = virtualization_of(port);

	if (!virtualization) {
		virtualization = xcalloc(1, sizeof(*virtualization));
		endpoint_of(port)->virtualization = virtualization;
		advertise(port);
		trap_local_change(port, 0);
	}
	virtualization->how = *how;
	if (how->reading.has_separate_table0 && !virtualization->table0) {
		virtualization->table0 =
			sim_add_function(sim_of(port), &(struct sim_function){ 0 });
		forget(virtualization->table0, how);
	}
	functions_follow(port);
}

struct port *sim_add_function(struct sim *sim, const struct sim_function *wanted)
{
	struct function *function = xcalloc(1, sizeof(*function));
	uint64_t key = wanted->guid;
	struct node *node;

	if (!sim->functions)
		sim->functions = fabric_create();
	/* The model needs GUIDs that differ, whatever the devices report. */
	while (!key || fabric_find_node(sim->functions, key))
		key = mix64(key + sim->functions->num_nodes + 1);
	node = fabric_add_node(sim->functions, key, NODE_CA, 1);
	node_set_description(node, wanted->description ? wanted->description : "");
	node->ports[1].guid = wanted->guid;
	device_create(sim, node);
	device_of(node)->guid = wanted->node_guid ? wanted->node_guid : wanted->guid;
	device_of(node)->function = function;
	function->shares_lid = wanted->shares_lid;
	function->lid_index = wanted->lid_index;
	node->ports[1].info.guid_cap = 1;
	forget(&node->ports[1], &(struct sim_virtualization){ 0 });
	return &node->ports[1];
}

void sim_stop_function(struct port *port)
{
	struct function *function = function_of(port);
	struct port *physical = function->physical;

	if (!physical)
		return;
	if (port->info.state != PORT_DOWN)
		report_state_change(physical);
	forget(port, &virtualization_of(physical)->how);
	virtualization_of(physical)->functions[function->index] = NULL;
	function->physical = NULL;
	functions_follow(physical);
}

void sim_start_function(struct port *port, struct port *physical, unsigned index)
{
	struct virtualization *virtualization;

	if (!virtualization_of(physical))
		sim_virtualize(physical, &(struct sim_virtualization){ 0 });
	virtualization = virtualization_of(physical);
	sim_stop_function(port);
	if (sim_function_at(physical, index))
		sim_stop_function(sim_function_at(physical, index));
	virtualization->functions = xgrow(virtualization->functions, &virtualization->capacity,
					  index + 1, sizeof(port));
	if (!virtualization->top)
		virtualization->first_guid = sim_guid(port, 0);
	while (virtualization->top < index)
		virtualization->functions[++virtualization->top] = NULL;
	virtualization->functions[index] = port;
	function_of(port)->physical = physical;
	function_of(port)->index = index;
	forget(port, &virtualization->how);
	functions_follow(physical);
}

struct port *sim_find_function(const struct sim *sim, const char *name)
{
	struct node *found = NULL;
	uint64_t guid;

	if (!sim->functions || !*name)
		return NULL;
	for_each_node(node, sim->functions)
		if (!strcmp(node->description, name))
			return &node->ports[1];
	if (text_to_number(name, UINT64_MAX, &guid))
		found = fabric_find_node(sim->functions, guid);
	return found ? &found->ports[1] : NULL;
}

struct node *sim_find_host(const struct sim *sim, const char *name, struct error *err)
{
	struct node *node = sim_find(sim, name, err);
	struct port *function = node ? NULL : sim_find_function(sim, name);

	return function ? function->node : node;
}

void virtualization_destroy(struct virtualization *virtualization)
{
	free(virtualization->functions);
	free(virtualization);
}

void functions_destroy(struct sim *sim)
{
	if (!sim->functions)
		return;
	for_each_node(node, sim->functions) {
		struct function *function = device_of(node)->function;

		device_destroy(node);
		free(function);
	}
}
