/* The list of parts, and the questions that are put to all of them. */
#include "sm/part.h"

#include <string.h>

#include "sm/inspect/inspect.h"
#include "sm/keys/keys.h"
#include "sm/private.h"

const struct part *const parts[] = {
	&config_part, &keys_part,  &election_part, &ports_part, &routes_part,  &multicast_part,
	&sa_part,     &audit_part, &perf_part,	   &http_part,	&inspect_part, NULL,
};

void parts_stop(struct manager *sm)
{
	for (size_t i = ARRAY_SIZE(parts) - 1; i--;)
		if (parts[i]->stop)
			parts[i]->stop(sm);
}

bool parts_are_busy(const struct manager *sm)
{
	for (const struct part *const *part = parts; *part; part++)
		if ((*part)->is_busy && (*part)->is_busy(sm))
			return true;
	return false;
}

bool parts_hold_port(const struct manager *sm, const struct port *port)
{
	for (const struct part *const *part = parts; *part; part++)
		if ((*part)->holds_port && (*part)->holds_port(sm, port))
			return true;
	return false;
}

const struct control_command *parts_find_command(const char *name)
{
	for (const struct part *const *part = parts; *part; part++)
		for (const struct control_command *command = (*part)->commands;
		     command && command->name; command++)
			if (!strcmp(command->name, name))
				return command;
	return NULL;
}
