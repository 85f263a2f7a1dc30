/* Takes words and numbers off a line of a topology file. */
#include "fabric/topology_parser.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/topology_read.h"
#include "util/macros.h"

char *skip_space(char *at)
{
	/* Text that went through a web page or a mail has no-break spaces. */
	for (at += strspn(at, " \t"); !strncmp(at, "\xc2\xa0", 2); at += strspn(at, " \t"))
		at += 2;
	return at;
}

bool take(char **at, const char *word)
{
	char *next = *at;

	for (size_t length; *word; word += length + (word[length] == ' ')) {
		length = strcspn(word, " ");
		next = skip_space(next);
		if (strncasecmp(next, word, length) != 0)
			return false;
		next += length;
	}
	*at = next;
	return true;
}

bool take_number(char **at, int base, uint64_t max, uint64_t *value)
{
	char *start = skip_space(*at), *end;
	uint64_t number;

	if (!isxdigit((unsigned char)*start))
		return false;
	errno = 0;
	number = strtoull(start, &end, base);
	if (errno || end == start || number > max)
		return false;
	*value = number;
	*at = end;
	return true;
}

bool take_guid(char **at, uint64_t *guid)
{
	return take_number(at, 16, UINT64_MAX, guid);
}

const char *take_description(char **at)
{
	char *start = strchr(*at, '"'), *end = strrchr(*at, '"');

	if (start == end)
		return NULL;
	*end = '\0';
	*at = end + 1;
	return start + 1;
}

void take_rate(char **at, struct draft_cable *cable)
{
	char speed[8] = "";

	if (!take_width(at, cable))
		return;
	*at = skip_space(*at);
	for (size_t i = 0; i < sizeof(speed) - 1 && isalnum((unsigned char)**at); i++)
		speed[i] = *(*at)++;
	cable->speed = speed_from_name(speed);
}

struct draft_node *parser_add_node(struct parser *p, struct draft_node *node)
{
	node->line = p->line;
	if (p->draft.num_nodes < TOPOLOGY_MAX_NODES)
		return draft_add_node(&p->draft, node);
	(void)fail(p, "more than the limit of %d nodes", TOPOLOGY_MAX_NODES);
	return NULL;
}

enum node_type take_type(char **at)
{
	static const struct {
		const char *word;
		enum node_type type;
	} words[] = {
		{ "Switch", NODE_SWITCH }, { "SW", NODE_SWITCH }, { "Ca", NODE_CA },
		{ "Hca", NODE_CA },	   { "Rt", NODE_ROUTER }, { "Router", NODE_ROUTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		char *after = *at;

		if (take(&after, words[i].word) && isdigit((unsigned char)*skip_space(after))) {
			*at = after;
			return words[i].type;
		}
	}
	return 0;
}

bool take_width(char **at, struct draft_cable *cable)
{
	char *next = *at;
	uint64_t lanes;

	if (!take_number(&next, 10, 12, &lanes) || !take(&next, "x"))
		return false;
	cable->lanes = lanes;
	*at = next;
	return true;
}

void take_lane_speed(char **at, struct draft_cable *cable)
{
	if (take(at, "FDR10"))
		cable->speed = SPEED_FDR10;
	else
		cable->speed = speed_from_lane_gbps(strtod(*at, at));
}
