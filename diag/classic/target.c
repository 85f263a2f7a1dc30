/* Resolves LIDs, GUIDs, names and directed routes. */
#include "diag/classic/target.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "fabric/resolve.h"
#include "util/text.h"

int target_local(struct tool *tool, struct port_info *local)
{
	if (tool_open(tool) || mad_session_local_port(tool->session, local, &tool->err))
		return -1;
	if (tool->sm_lid)
		local->sm_lid = tool->sm_lid;
	return 0;
}

struct dr_path target_parse_path(const struct tool *tool, const char *word)
{
	struct dr_path path;

	if (!dr_path_parse(word, &path))
		command_usage_error(tool->call,
				    "-D takes a directed route, such as 0,1,17, not \"%.60s\"",
				    word);
	return path;
}

bool target_is_name(const struct tool *tool, const char *word)
{
	uint64_t number;

	return tool->addressing != ADDRESS_DIRECT && !guid_from_text(word, &number);
}

struct target_text target_word(const struct tool *tool, const char *word)
{
	struct target_text out;
	uint64_t guid;

	if (tool->addressing == ADDRESS_GUID && guid_from_text(word, &guid))
		snprintf(out.text, sizeof(out.text), "0x%016" PRIx64, guid);
	else
		snprintf(out.text, sizeof(out.text), "%s", word);
	return out;
}

static bool ask_sa(struct tool *tool, struct path_question *question)
{
	struct port_info local;

	return !target_local(tool, &local) &&
	       !mad_session_ask_paths(tool->session, &local, question, 1, &tool->err) &&
	       question->found;
}

static int find_by_scan(struct tool *tool, const char *word, int port, struct target *target)
{
	const struct fabric *fabric = tool_fabric(tool);
	struct referent found;
	struct port *end;

	if (!fabric || fabric_resolve(fabric, word, &found, &tool->err))
		return -1;
	if (found.port)
		end = end_port_of(found.port);
	else if (port > 0 && port <= (int)found.node->num_ports && found.node->ports[port].peer)
		end = end_port_of(&found.node->ports[port]);
	else
		end = fabric_resolve_end_port(fabric, word, &tool->err);
	if (!end)
		return -1;
	if (!discovery_route(end, &target->route))
		return error_set(&tool->err, "no cable leads to %s", port_label(end).text);
	target->lid = found.lid ? found.lid : lid_is_unicast(end->info.lid) ? end->info.lid : 0;
	target->port = found.port ? found.port->num : end->num ? end->num : NO_PORT;
	return 0;
}

int target_find(struct tool *tool, const char *word, int port, struct target *target)
{
	struct path_question question = { 0 };
	uint64_t lid;

	*target = (struct target){ .port = NO_PORT };
	if (tool->addressing == ADDRESS_DIRECT) {
		target->route.path = target_parse_path(tool, word);
		return tool_open(tool);
	}
	if (tool_open(tool))
		return -1;
	if (tool->addressing == ADDRESS_ANY && text_to_number(word, LID_UNICAST_MAX, &lid) && lid)
		question.to_lid = lid;
	else if (!guid_from_text(word, &question.to_guid) || !ask_sa(tool, &question))
		return find_by_scan(tool, target_word(tool, word).text, port, target);
	target->route.lid = target->lid = question.to_lid;
	target->sl = question.sl;
	return 0;
}

int target_find_service(struct tool *tool, const char *word, int port, struct target *target)
{
	struct path_question question = { 0 };

	if (target_find(tool, word, port, target))
		return -1;
	if (!target->lid)
		return error_set(&tool->err,
				 "%.80s has no LID; start a subnet manager, such as weftd", word);
	question.to_lid = target->lid;
	if (!target->route.lid && ask_sa(tool, &question))
		target->sl = question.sl;
	return 0;
}

int target_fail(struct tool *tool, const char *what, const char *word)
{
	struct line words;

	line_format(&words, "can't resolve %s %.80s", what, word);
	text_make_printable(words.text);
	return tool_fail(tool, words.text);
}

struct target_text target_text(const struct target *target)
{
	struct target_text out;

	if (target->lid)
		snprintf(out.text, sizeof(out.text), "Lid %u", target->lid);
	else
		snprintf(out.text, sizeof(out.text), "DR path slid 65535; dlid 65535; %s",
			 dr_path_text(&target->route.path).text);
	return out;
}
