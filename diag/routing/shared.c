/* Arguments and wording of the commands about routing. */
#include "diag/routing/shared.h"

#include <string.h>
#include <unistd.h>

#include "diag/routing/commands.h"
#include "fabric/generate.h"
#include "fabric/topology_read.h"
#include "routing/model/lid_order.h"
#include "util/json.h"
#include "util/loop.h"

static struct fabric *read_fabric(const char *source, struct error *err)
{
	if (!strcmp(source, "-"))
		return topology_read_stream(stdin, "standard input", err);
	if (fabric_is_spec(source) && access(source, F_OK))
		return fabric_generate(source, err);
	return topology_read(source, err);
}

struct fabric *routing_load_fabric(const char *source, unsigned lmc, struct error *err)
{
	struct fabric *fabric = read_fabric(source, err);

	if (!fabric)
		return NULL;
	topology_warn_if_partial(fabric, source);
	if (!route_assign_lids(fabric, lmc, err))
		return fabric;
	fabric_destroy(fabric);
	return NULL;
}

const char *routing_take_target(const struct invocation *call)
{
	const char *target = optind < call->argc ? call->argv[optind++] : NULL;

	command_no_more_arguments(call);
	return target;
}

struct line routing_say_target(const json_t *target)
{
	struct line words;

	if (json_number_of(target, "port"))
		line_format(&words, "the cable from \"%s\" port %lld to \"%s\" port %lld",
			    json_text_of(target, "name"), json_number_of(target, "port"),
			    json_text_of(target, "peer_name"), json_number_of(target, "peer_port"));
	else
		line_format(&words, "the switch \"%s\"", json_text_of(target, "name"));
	return words;
}

const struct command *const routing_commands[] = { &route_command, &whatif_command,
						   &drain_command, &undrain_command,
						   &job_command,   NULL };
