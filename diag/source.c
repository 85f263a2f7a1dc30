/* Loads or scans the fabric for a command. */
#include "diag/source.h"

#include "db/load.h"
#include "fabric/name_map.h"
#include "fabric/topology_read.h"
#include "util/state_dir.h"
#include "util/text.h"

bool source_take_flag(const struct invocation *call, struct source *source, int code)
{
	switch (code) {
	case 'C':
		source->wish.device = optarg;
		return true;
	case 'P':
		source->wish.num = command_number(call, "-P", optarg, 0, NODE_MAX_PORTS);
		return true;
	case 't':
		source->timeout_ms =
			command_number(call, "-t", optarg, 1, SOURCE_LONGEST_TIMEOUT_MS);
		return true;
	case 'y':
		if (!text_to_number(optarg, UINT64_MAX, &source->m_key))
			command_usage_error(call, "-y takes a number of up to 64 bits");
		return true;
	case FLAG_FROM:
		source->from = optarg;
		return true;
	case FLAG_NAME_MAP:
		source->name_map = optarg;
		return true;
	default:
		return false;
	}
}

void source_read_names(const struct invocation *call, struct source *source)
{
	if (!source->names_read)
		source->names = name_map_find(source->name_map, state_dir_find(call->state_dir));
	source->names_read = true;
}

void source_rename(const struct source *source, struct node *node)
{
	name_map_apply(source->names, node);
}

void source_rename_all(const struct source *source, struct fabric *fabric)
{
	for_each_node(node, fabric)
		if (name_map_get(source->names, node->guid))
			source_rename(source, node);
}

struct mad_session *source_session(const struct invocation *call, struct source *source,
				   struct error *err)
{
	unsigned timeout_ms = source->timeout_ms ? source->timeout_ms : SESSION_DEFAULT_TIMEOUT_MS;
	struct port_choice choice;

	if (source->session)
		return source->session;
	source_read_names(call, source);
	if (local_port_find(&source->wish, &choice, err))
		return NULL;
	source->session = mad_session_open(&choice, timeout_ms, err);
	if (!source->session)
		return NULL;
	mad_session_use_key(source->session, source->m_key);
	mad_session_use_stored_keys(source->session, state_dir_find(call->state_dir));
	return source->session;
}

struct fabric *source_fabric(const struct invocation *call, struct source *source,
			     struct error *err)
{
	if (source->fabric)
		return source->fabric;
	source_read_names(call, source);
	if (source->from)
		source->fabric = fabric_load(source->from, err);
	else if (source_session(call, source, err))
		source->fabric = mad_session_discover(source->session, source->m_key, err);
	if (!source->fabric)
		return NULL;
	source->scanned = !source->from;
	topology_warn_if_partial(source->fabric, source->from);
	source_rename_all(source, source->fabric);
	if (source->scanned && !source->quiet)
		mad_session_warn_of_gaps(source->fabric);
	return source->fabric;
}

void source_close(struct source *source)
{
	if (!source->scanned)
		fabric_destroy(source->fabric);
	if (source->session)
		mad_session_close(source->session);
	name_map_free(source->names);
	*source = (struct source){ 0 };
}
