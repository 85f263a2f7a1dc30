/* Parses the lines of a topology file into a draft. Spaces and tabs never carry meaning. */
#include "fabric/topology_read.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/topology_parser.h"
#include "util/line_reader.h"
#include "util/log.h"
#include "util/macros.h"

/* Terminates the string in place. */
static bool take_id(char **at, char **id)
{
	char *start = *at, *end;

	if (!take(&start, "\"") || !(end = strchr(start, '"')))
		return false;
	*end = '\0';
	*id = start;
	*at = end + 1;
	return true;
}

/* "lid 5 lmc 0", either part being optional. */
static void take_lid(char **at, uint64_t *lid, uint64_t *lmc)
{
	if (take(at, "lid"))
		take_number(at, 10, LID_PERMISSIVE, lid);
	if (take(at, "lmc"))
		take_number(at, 10, LMC_MAX, lmc);
}

/* "[3]", then "[ext 12]" in a chassis, then "(guid)" on an end port. */
static bool take_port(char **at, struct draft_end *end)
{
	uint64_t label;

	if (!take(at, "[") || !take_number(at, 10, UINT32_MAX, &end->port) || !take(at, "]"))
		return false;
	if (take(at, "[ext") && !(take_number(at, 10, UINT32_MAX, &label) && take(at, "]")))
		return false;
	return !take(at, "(") || (take_guid(at, &end->guid) && take(at, ")"));
}

bool topology_hides_cable(const char *comment)
{
	for (const char *quote = comment; (quote = strchr(quote, '"')); quote++) {
		int length = 0;

		sscanf(quote, "\"%*1[SHR]-%*16[0-9a-fA-F]\"[%n", &length);
		if (length)
			return true;
	}
	return false;
}

static int parse_cable(struct parser *p)
{
	struct draft_cable cable = { .line = p->line };
	struct draft_end *near = &cable.ends[0], *far = &cable.ends[1];
	char *id;

	if (!p->owner)
		return fail(p, "a cable comes before any Switch, Ca or Rt record");
	if (!take_port(&p->at, near) || !take_id(&p->at, &id) || !take_port(&p->at, far))
		return fail(p, "cannot read this cable; expected [PORT] \"NODE\"[PORT]");
	near->id = p->owner->id;
	far->id = id;
	p->at += strcspn(p->at, "#[");
	if (*p->at == '[' || topology_hides_cable(p->at))
		return fail(p, "more than one cable on a line");
	if (take(&p->at, "#")) {
		take_lid(&p->at, &near->lid, &near->lmc);
		take_description(&p->at);
		take_lid(&p->at, &far->lid, &far->lmc);
		take_rate(&p->at, &cable);
	}
	draft_add_cable(&p->draft, &cable);
	return 0;
}

/* ibnetdiscover's ids are a letter, a hyphen and the GUID in 16 digits. */
static bool id_to_guid(char *id, uint64_t *guid)
{
	return strlen(id) == 18 && strspn(id + 2, "0123456789abcdefABCDEF") == 16 &&
	       (take(&id, "S-") || take(&id, "H-") || take(&id, "R-")) && take_guid(&id, guid);
}

static int parse_record(struct parser *p, enum node_type type)
{
	struct draft_node node = p->next;
	const struct draft_node *twin;
	uint64_t ports;
	bool named_by_guid;

	if (!take_number(&p->at, 10, NODE_MAX_PORTS, &ports) || !ports)
		return fail(p, "a node has 1 to %d ports", NODE_MAX_PORTS);
	if (!take_id(&p->at, &node.id))
		return fail(p, "expected the node's name in quotes after its number of ports");
	if (topology_hides_cable(p->at))
		return fail(p, "a cable must be on a line of its own");
	twin = draft_find_node(&p->draft, node.id);
	if (twin)
		return fail(p, "\"%s\" already has a record on line %u; are these two dumps?",
			    node.id, twin->line);
	node.type = type;
	node.num_ports = ports;
	named_by_guid = id_to_guid(node.id, &node.guid);
	node.description = take_description(&p->at);
	if (!node.description)
		node.description = named_by_guid ? "" : node.id;
	node.enhanced_port0 = take(&p->at, "enhanced");
	if ((node.enhanced_port0 || take(&p->at, "base")) && take(&p->at, "port") &&
	    take(&p->at, "0"))
		take_lid(&p->at, &node.lid, &node.lmc);
	p->next = (struct draft_node){ 0 };
	p->owner = parser_add_node(p, &node);
	return p->owner ? 0 : -1;
}

/* Returns 1 if the line is no key=value line. */
static int parse_key(struct parser *p)
{
	const struct {
		const char *key;
		uint64_t *value, max;
	} keys[] = {
		{ "vendid", &p->next.vendor_id, 0xffffff },
		{ "devid", &p->next.device_id, UINT16_MAX },
		{ "sysimgguid", &p->next.system_guid, UINT64_MAX },
		{ "switchguid", &p->next.guid, UINT64_MAX },
		{ "caguid", &p->next.guid, UINT64_MAX },
		{ "hcaguid", &p->next.guid, UINT64_MAX },
		{ "rtguid", &p->next.guid, UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		char *at = p->at;

		if (!take(&at, keys[i].key) || !take(&at, "="))
			continue;
		if (!take_number(&at, 16, keys[i].max, keys[i].value) ||
		    (take(&at, "(") && !take_guid(&at, &p->next.port0_guid)) ||
		    isalnum((unsigned char)*at))
			return fail(p, "%s needs a hexadecimal number of at most 0x%" PRIx64,
				    keys[i].key, keys[i].max);
		p->owner = NULL;
		return 0;
	}
	return 1;
}

static void parse_sm_port(struct parser *p)
{
	char *node = strchr(p->at, '{');

	if (take(&p->at, "Initiated from node") && take_guid(&p->at, &p->draft.sm_node) &&
	    take(&p->at, "port"))
		take_guid(&p->at, &p->draft.sm_port_num);
	/* Progress lines name the local node first. */
	if (take(&p->at, "DR path") && node++ && !p->draft.sm_node)
		take_guid(&node, &p->draft.sm_node);
}

/* Whether some part of @line is written as the far end of a cable is. */
static bool mentions_cable(char *line)
{
	struct draft_end end;

	for (char *c = line; (c = strpbrk(c, "\"-]")); c++) {
		char *at = c + 1;

		if (*c == '"' ? take_port(&at, &end) :
		    *c == ']' ? c > line && isdigit((unsigned char)c[-1]) && take(&at, "\"") :
				take_type(&at) && take_listed_end(&at, &end))
			return true;
	}
	return false;
}

/* Undoes what a mail program or a word processor does, but not within a name that is in quotes. */
static void restore_ascii(char *line)
{
	static const struct {
		const char *fancy;
		char plain;
	} marks[] = { { "\u00a0", ' ' },  { "\u2013", '-' }, { "\u2018", '\'' },
		      { "\u2019", '\'' }, { "\u201c", '"' }, { "\u201d", '"' } };
	char *to = line, *from = line;
	size_t num_marks = ARRAY_SIZE(marks);

	while (*from && *from != '"') {
		size_t i = *from & 0x80 ? 0 : num_marks;

		while (i < num_marks && strncmp(from, marks[i].fancy, strlen(marks[i].fancy)) != 0)
			i++;
		/* ibnetdiscover -p has more between its names, so blanks are restored there too. */
		if (*from == '\'' || *from == '{') {
			num_marks = 1;
			i = 1;
		}
		*to++ = i < num_marks ? marks[i].plain : *from;
		from += i < num_marks ? strlen(marks[i].fancy) : 1;
	}
	memmove(to, from, strlen(from) + 1);
}

static int parse_line(struct parser *p)
{
	char *line = p->at, *after = line;
	enum node_type type;
	struct draft_end end;
	uint64_t number;
	int result;

	if (take(&p->at, "#")) {
		parse_table_heading(p);
		parse_sm_port(p);
		return 0;
	}
	result = parse_subnet_list_line(p);
	if (result > 0)
		result = parse_table_line(p);
	if (result <= 0)
		return result;
	/* "[1]" is a port, "[12:30:01]" a time stamp, and "[1]+ Done" a shell's job. */
	if (take_port(&after, &end) && (mentions_cable(line) || (p->owner && strchr(after, '"'))))
		return parse_cable(p);
	type = take_type(&p->at);
	after = p->at;
	if (type && take_number(&after, 10, UINT64_MAX, &number))
		return isdigit((unsigned char)*skip_space(after)) ? parse_listed_port(p, type) :
								    parse_record(p, type);
	result = parse_key(p);
	if (result <= 0)
		return result;
	if (mentions_cable(line) || (strstr(line, "] ==(") && strstr(line, ")==>")))
		return fail(p, "this looks like a cable, but something stands before it");
	parse_sm_port(p);
	return 0;
}

struct fabric *topology_read_stream(FILE *in, const char *name, struct error *err)
{
	struct parser p = { .draft.file = name, .err = err };
	struct fabric *fabric = NULL;
	struct line_reader reader;
	int result = 0;

	if (line_reader_open(&reader, in, name, TOPOLOGY_MAX_MIB, err))
		return NULL;
	while (!result && (p.at = line_reader_next(&reader))) {
		p.line = reader.number;
		remove_escapes(p.at);
		restore_ascii(p.at);
		result = parse_line(&p);
	}
	if (!result && !tables_finish(&p))
		fabric = draft_build(&p.draft, err);
	free(p.table.rows);
	draft_clear(&p.draft);
	line_reader_close(&reader);
	return fabric;
}

struct fabric *topology_read(const char *path, struct error *err)
{
	FILE *in = fopen(path, "re");
	struct fabric *fabric;

	if (!in) {
		error_format(err, "%s: %s", path, strerror(errno));
		return NULL;
	}
	fabric = topology_read_stream(in, path, err);
	fclose(in);
	return fabric;
}

bool topology_only_mentions(const struct fabric *fabric, const struct node *node)
{
	for_each_port(port, node)
		if (port->is_listed)
			return false;
	return fabric->is_listing;
}

bool topology_is_partial(const struct fabric *fabric)
{
	bool has_cable = false;

	if (!fabric->is_listing)
		return false;
	for_each_node(node, fabric) {
		for_each_external_port(port, node) {
			if (port->peer && node_is_switch(node) && !port->is_listed)
				return true;
			has_cable |= port->peer != NULL;
		}
	}
	return !has_cable;
}

void topology_warn_if_partial(const struct fabric *fabric, const char *name)
{
	if (topology_is_partial(fabric))
		log_warning(
			"%s lists only a part of a fabric, and the result is for that part; for the whole, save the output of iblinkinfo without flags",
			name);
}
