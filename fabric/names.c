/* Labels and state names. */
#include "fabric/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "fabric/vports.h"
#include "util/macros.h"

#define NODE_FORMAT "\"%.200s\" (0x%016" PRIx64 ")"

#define NAME_OR(names, index, fallback) \
	((index) < ARRAY_SIZE(names) && (names)[index] ? (names)[index] : (fallback))

struct label node_label(const struct node *node)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), NODE_FORMAT, node->name, node->guid);
	return label;
}

struct label port_label(const struct port *port)
{
	struct label label;

	if (port_is_virtual(port))
		snprintf(label.text, sizeof(label.text),
			 "virtual port %u (0x%016" PRIx64 ") of \"%s\" port %u", vport_index(port),
			 port->guid, physical_of(port)->node->name, physical_of(port)->num);
	else
		snprintf(label.text, sizeof(label.text), NODE_FORMAT " port %u", port->node->name,
			 port->node->guid, port->num);
	return label;
}

const char *node_type_name(enum node_type type)
{
	static const char *const names[] = { NULL, "ca", "switch", "router" };

	return NAME_OR(names, type, "unknown");
}

const char *port_state_name(unsigned state)
{
	static const char *const names[] = { NULL, "Down", "Init", "Armed", "Active" };

	return NAME_OR(names, state, "Unknown");
}

const char *phys_state_name(unsigned state)
{
	static const char *const names[] = {
		[PHYS_SLEEP] = "Sleep",	      [PHYS_POLLING] = "Polling",
		[PHYS_DISABLED] = "Disabled", [PHYS_TRAINING] = "PortConfigurationTraining",
		[PHYS_LINK_UP] = "LinkUp",    [PHYS_RECOVERY] = "LinkErrorRecovery",
	};

	return NAME_OR(names, state, "Unknown");
}

const char *sm_state_name(unsigned state)
{
	static const char *const names[] = { "inactive", "discovering", "standby", "master" };

	return NAME_OR(names, state, "unknown");
}
