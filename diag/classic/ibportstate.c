/* weft ibportstate: shows a port and its peer, or changes the port. */
#include <ctype.h>
#include <infiniband/mad.h>
#include <string.h>

#include "diag/classic/port_view.h"
#include "fabric/link_rate.h"
#include "fabric/names.h"
#include "mad/mellanox.h"
#include "util/log.h"

enum action {
	QUERY,
	ENABLE,
	ON, /* the same, unless it is enabled already */
	DISABLE,
	RESET,
	DOWN,
	ARM,
	ACTIVATE,
	NUM_ACTIONS
};

static const struct action_row {
	const char *name, *alias;
	enum port_state state;
	enum phys_state phys_state;
} actions[NUM_ACTIONS] = {
	[QUERY] = { .name = "query" },
	[ENABLE] = { .name = "enable", .phys_state = PHYS_POLLING },
	[ON] = { .name = "on", .phys_state = PHYS_POLLING },
	[DISABLE] = { "disable", "off", PORT_DOWN, PHYS_DISABLED },
	[RESET] = { .name = "reset", .phys_state = PHYS_POLLING },
	[DOWN] = { .name = "down", .state = PORT_DOWN },
	[ARM] = { .name = "arm", .state = PORT_ARMED },
	[ACTIVATE] = { .name = "active", .state = PORT_ACTIVE },
};

static const struct setting {
	const char *name;
	int field;
	uint64_t least, most;
} settings[] = {
	{ "speed", IB_PORT_LINK_SPEED_ENABLED_F, 0, 15 },
	{ "espeed", IB_PORT_LINK_SPEED_EXT_ENABLED_F, 0, 31 },
	{ "fdr10", IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, 0, 1 },
	{ "width", IB_PORT_LINK_WIDTH_ENABLED_F, 0, 255 },
	{ "vls", IB_PORT_OPER_VLS_F, 0, 5 },
	{ "mtu", IB_PORT_NEIGHBOR_MTU_F, 1, 5 },
	{ "lid", IB_PORT_LID_F, 1, LID_UNICAST_MAX },
	{ "smlid", IB_PORT_SMLID_F, 1, LID_UNICAST_MAX },
	{ "lmc", IB_PORT_LMC_F, 0, LMC_MAX },
	{ "mkey", IB_PORT_MKEY_F, 0, UINT64_MAX },
	{ "mkeylease", IB_PORT_MKEY_LEASE_F, 0, UINT16_MAX },
	{ "mkeyprot", IB_PORT_MKEY_PROT_BITS_F, 0, 3 },
};

struct order {
	struct tool tool;
	const char *address;
	int port;
	enum action action;
	bool given[ARRAY_SIZE(settings)], changes, changes_key, show_keys;
	uint64_t value[ARRAY_SIZE(settings)];
	struct target target;
	struct port_view view;
};

static void say(const struct order *order, const char *line)
{
	if (!order->tool.call->json)
		puts(line);
}

static void print_view(const struct order *order, const struct port_view *view, bool port_info,
		       bool vendor_info)
{
	if (port_info && !order->tool.call->json)
		port_view_print(view, order->show_keys);
	if (vendor_info && !order->tool.call->json)
		port_view_print_vendor_info(view);
}

/* The stock tool goes there by LID and then one hop further, and names the peer so. */
static int name_peer(struct order *order, struct port_view *peer)
{
	struct port_info local;

	peer->address = target_text(&(struct target){ .route = peer->at.route });
	if (!order->target.lid)
		return 0;
	if (target_local(&order->tool, &local))
		return -1;
	snprintf(peer->address.text, sizeof(peer->address.text),
		 "Lid %u DR path slid %u; dlid 65535; 0,%u", order->target.lid, local.lid,
		 order->view.num);
	return 0;
}

static int show_peer(struct order *order)
{
	struct tool *tool = &order->tool;
	struct port *port = order->view.port;
	struct port_view peer = { 0 };
	struct link_rate best;
	struct sighting at;

	if (survey_target(tool, &order->target, &at) ||
	    survey_beyond(tool, &at, port->num, &peer.at))
		return tool_fail(tool, "smp query nodeinfo failed");
	peer.num = peer.at.arrival->num;
	if (name_peer(order, &peer) || port_view_read(tool, &peer))
		return tool_fail(tool, "smp query portinfo failed");
	port_link(port, peer.port);
	say(order, "Peer PortInfo:");
	print_view(order, &peer, true, true);
	best = link_rate_best(port, peer.port, LINK_ENABLED);
	if (link_rate_is_below(link_rate_active(port), best))
		log_warning("the link runs at %s, though both ends allow %s; check the cable",
			    link_rate_label(link_rate_active(port)).text,
			    link_rate_label(best).text);
	return EXIT_SUCCESS;
}

static int write_states(struct order *order, enum port_state state, enum phys_state phys_state)
{
	uint8_t *info = order->view.info;

	mad_set_field(info, 0, IB_PORT_STATE_F, state);
	mad_set_field(info, 0, IB_PORT_PHYS_STATE_F, phys_state);
	mad_set_field(info, 0, IB_PORT_CLIENT_REREG_F, 0);
	return port_view_write(&order->tool, &order->view);
}

static int set_fdr10(struct order *order, bool enabled)
{
	struct port_view *view = &order->view;

	if (!view->has_vendor_info)
		return error_set(&order->tool.err, "%s has no FDR10", port_label(view->port).text);
	view->vendor_info[MELLANOX_STATE_CHANGE_ENABLE] = MELLANOX_FDR10;
	view->vendor_info[MELLANOX_SPEED_ENABLED] = enabled;
	if (port_view_write_vendor_info(&order->tool, view))
		return -1;
	say(order, "\nAfter MLNXExtendedPortInfo set:");
	print_view(order, view, false, true);
	return 0;
}

static int apply_settings(struct order *order)
{
	struct port_view *view = &order->view;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		int field = settings[i].field;

		if (!order->given[i])
			continue;
		if (field == IB_PORT_MKEY_F)
			mad_set_field64(view->info, 0, field, order->value[i]);
		else if (field != IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F)
			mad_set_field(view->info, 0, field, order->value[i]);
		else if (set_fdr10(order, order->value[i]))
			return tool_fail(&order->tool, "smp set MLNX ext portinfo failed");
	}
	return EXIT_SUCCESS;
}

/* Whether our own SMPs come by this link, so that nothing could enable it once it is disabled. */
static bool is_lifeline(const struct order *order)
{
	const struct port_view *view = &order->view;

	return view->port->num == view->port->info.local_port || !node_is_switch(view->port->node);
}

static int change(struct order *order)
{
	bool two_steps = order->action == RESET && !is_lifeline(order);
	const struct action_row *action = &actions[two_steps ? DISABLE : order->action];
	struct port_view after;
	int status;

	if (order->action == ON && order->view.port->info.phys_state != PHYS_DISABLED) {
		say(order, "Port is already in enable state");
		return EXIT_SUCCESS;
	}
	if (order->action == DISABLE)
		say(order, "Disable may be irreversible");
	status = apply_settings(order);
	if (status)
		return status;
	if (write_states(order, action->state, action->phys_state))
		return tool_fail(&order->tool, "smp set portinfo failed");
	/* The stock tool shows the answer to the first of a reset's two Sets. */
	after = order->view;
	if (two_steps && write_states(order, PORT_NO_CHANGE, PHYS_POLLING)) {
		error_format(&order->tool.err, "%s, so the port is still disabled",
			     order->tool.err.text);
		return tool_fail(&order->tool, "smp set portinfo failed");
	}
	say(order, "\nAfter PortInfo set:");
	print_view(order, &after, true, false);
	/* The answer to a Set may still hold the old state. If this fails, that answer stands. */
	if (order->tool.call->json && order->view.num && !is_lifeline(order))
		port_view_read(&order->tool, &order->view);
	return EXIT_SUCCESS;
}

static int carry_out(struct order *order)
{
	struct port_view *view = &order->view;
	struct tool *tool = &order->tool;
	int status = EXIT_SUCCESS;

	if (target_find(tool, order->address, order->port, &order->target))
		return tool_fail(tool, NULL);
	if (order->port == NO_PORT && order->target.port == NO_PORT)
		command_usage_error(tool->call, "name a port after the address");
	view->num = order->port == NO_PORT ? order->target.port : order->port;
	view->address = target_text(&order->target);
	view->at.route = order->target.route;
	if (survey(tool, &view->at, 1))
		return tool_fail(tool, "smp query nodeinfo failed");
	if (order->changes_key && view->num && node_is_switch(view->at.arrival->node)) {
		error_format(&tool->err, "a switch keeps its M_Key on port 0");
		return tool_fail(tool, "Can't set M_Key fields on switch port != 0");
	}
	if (!tool->call->json)
		printf("%s%s PortInfo:\n", order->changes ? "Initial " : "",
		       node_is_switch(view->at.arrival->node) ? "Switch" : "CA/RT");
	if (port_view_read(tool, view))
		return tool_fail(tool, "smp query portinfo failed");
	print_view(order, view, true, true);
	if (order->changes)
		status = change(order);
	else if (!is_end_port(view->port) && view->port->info.phys_state == PHYS_LINK_UP)
		status = show_peer(order);
	if (!status && tool->call->json)
		command_print_json(port_view_json(view, order->show_keys));
	return status;
}

static bool take_action(struct order *order, const char *word, bool *taken)
{
	for (enum action i = 0; i < NUM_ACTIONS; i++) {
		if (strcmp(word, actions[i].name) != 0 &&
		    (!actions[i].alias || strcmp(word, actions[i].alias) != 0))
			continue;
		if (*taken)
			command_usage_error(order->tool.call, "%s and %s do not go together",
					    actions[order->action].name, word);
		order->action = i;
		order->changes |= i != QUERY;
		return *taken = true;
	}
	return false;
}

static bool take_setting(struct order *order, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (strcmp(word, settings[i].name) != 0)
			continue;
		order->value[i] = command_number(order->tool.call, word,
						 tool_need_argument(&order->tool, "a value for it"),
						 settings[i].least, settings[i].most);
		order->changes_key |= !strncmp(word, "mkey", strlen("mkey"));
		return order->changes = order->given[i] = true;
	}
	return false;
}

static int take_arguments(struct order *order)
{
	struct tool *tool = &order->tool;
	bool has_action = false;
	const char *word;

	order->address = tool_need_argument(tool, "an address and a port");
	word = tool_next_argument(tool);
	if (word && isdigit((unsigned char)*word)) {
		order->port = (int)command_number(tool->call, "the port", word, 0, NODE_MAX_PORTS);
		word = tool_next_argument(tool);
	} else if (!target_is_name(tool, order->address)) {
		command_usage_error(tool->call, "name a port after the address");
	}
	for (; word; word = tool_next_argument(tool)) {
		if (take_action(order, word, &has_action) || take_setting(order, word))
			continue;
		error_format(&tool->err,
			     "there is no operation \"%.40s\"; see weft ibportstate --help", word);
		return -1;
	}
	return 0;
}

static int run_ibportstate(struct invocation *call)
{
	static const struct option flags[] = { { "show_keys", no_argument, NULL, 'K' },
					       DIRECT_FLAG,
					       ADDRESS_FLAGS,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct order order = { .tool.call = call, .port = NO_PORT };
	struct tool *tool = &order.tool;

	for (int code;
	     (code = tool_next_flag(tool, "KDs:" ADDRESS_LETTERS TOOL_LETTERS, flags)) != -1;) {
		if (code == 'K')
			order.show_keys = true;
		else
			tool_take_address_flag(tool, code);
	}
	return tool_finish(tool,
			   take_arguments(&order) ? tool_fail(tool, NULL) : carry_out(&order));
}

const struct command ibportstate_command = {
	.name = "ibportstate",
	.summary = "Show a port and its peer, or change its state or settings",
	.help = "Usage: weft ibportstate [FLAG...] [--json] ADDRESS PORT [OPERATION...]\n"
		"       weft ibportstate [FLAG...] [--json] NAME:PORT [OPERATION...]\n"
		"One of:  query (the default), enable, on, disable, off, reset, down, arm, active\n"
		"Any of, with the value of its PortInfo field:  speed, espeed, fdr10, width, vls, mtu,\n"
		"         lid, smlid, lmc, mkey, mkeylease, mkeyprot\n"
		"  -K, --show_keys         show the M_Key\n" ADDRESS_HELP DIRECT_HELP SM_PORT_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft ibportstate leaf1:17 reset\n",
	.run = run_ibportstate,
};
