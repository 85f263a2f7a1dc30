/*
 * Tables with a row for each port: iblinkinfo's output, and ibdiagnet's .net_dump. A row names its
 * far end by LID or by the label on a switch, so it is understood only once that end's row is
 * known.
 */
#include "fabric/topology_parser.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "fabric/health/wording.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/line_reader.h"

#define MOST_ADAPTER_PORTS 2

struct table_row {
	struct listed_end ends[2]; /* the second has no description if there is no cable */
	struct draft_cable cable;
	bool has_twin; /* another row's near end is named alike */
};

static int add_row(struct parser *p, const struct table_row *row)
{
	struct link_table *table = &p->table;

	if (table->count == TOPOLOGY_MAX_PORTS)
		return fail(p, "more than the limit of %d ports", TOPOLOGY_MAX_PORTS);
	table->rows = xgrow(table->rows, &table->capacity, table->count + 1, sizeof(*row));
	table->rows[table->count] = *row;
	table->rows[table->count].cable.is_row = true;
	table->rows[table->count++].cable.line = p->line;
	return 0;
}

/* "Switch: 0x0002c90300001234 name:" or "CA: name:" */
static bool take_link_heading(char *at, struct listed_end *node)
{
	struct listed_end found = { 0 };

	if (take(&at, "CA:"))
		found.type = NODE_CA;
	else if (take(&at, "Router:"))
		found.type = NODE_ROUTER;
	else if ((take(&at, "Switch: 0x") || take(&at, "Switch 0x")) &&
		 take_guid(&at, &found.end.guid))
		found.type = NODE_SWITCH;
	if (!found.type || !*(at = trim_blanks(at)) || at[strlen(at) - 1] != ':')
		return false;
	at[strlen(at) - 1] = '\0';
	found.description = at;
	*node = found;
	return true;
}

/* Where a GUID comes first: 0x0002c90300001234 */
static void take_link_guid(char **at, struct listed_end *listed)
{
	if (take(at, "0x"))
		take_guid(at, &listed->end.guid);
}

/* "LID PORT[  ]" */
static bool take_link_port(char **at, struct listed_end *listed)
{
	return take_number(at, 10, LID_PERMISSIVE, &listed->end.lid) &&
	       take_number(at, 10, NODE_MAX_PORTS, &listed->end.port) && take(at, "[");
}

/* With -l the names stand in the row, and each row has both GUIDs. */
static int parse_link(struct parser *p, char *middle)
{
	struct table_row row = { .ends[0] = p->table.node };
	struct listed_end *near = &row.ends[0], *far = &row.ends[1];
	char *right = strstr(middle, ")==>");
	const char *name;

	*middle = '\0';
	middle += strlen("==(");
	take_link_guid(&p->at, near);
	name = take_description(&p->at);
	if (name)
		*near = (struct listed_end){ .end = near->end,
					     .description = skip_space((char *)name) };
	if (!right || !take_link_port(&p->at, near))
		goto malformed;
	if (!near->description || !near->end.guid)
		return fail(p,
			    "a link comes before any Switch or CA heading; is the file complete?");
	*right = '\0';
	right += strlen(")==>");
	if (take_width(&middle, &row.cable))
		take_lane_speed(&middle, &row.cable);
	if (strstr(middle, "FDR10"))
		row.cable.speed = SPEED_FDR10;
	if (strstr(right, "\" (") && strstr(strstr(right, "\" ("), ")==>"))
		return fail(p, "more than one cable on a line");
	take_link_guid(&right, far);
	if (take(&right, "["))
		return add_row(p, &row);
	if (take_link_port(&right, far) && (far->description = take_description(&right)))
		return add_row(p, &row);
malformed:
	return fail(p, "cannot read this line of iblinkinfo");
}

enum column {
	LABEL,
	NUMBER,
	WIDTH,
	SPEED,
	FAR_GUID,
	FAR_LABEL,
	FAR_LID,
	FAR_NAME,
};

/* "name", Mellanox, 0x0002c90300001234, LID 7 */
static bool take_dump_heading(char *at, struct listed_end *node)
{
	struct listed_end found = { .type = NODE_SWITCH };
	char *quote = strrchr(at, '"'), *rest = quote ? strstr(quote, ", 0x") : NULL;

	if (!take(&at, "\"") || !rest || quote < at || !take(&rest, ",") ||
	    !take_guid(&rest, &found.end.guid) || !found.end.guid || !take(&rest, ", LID"))
		return false;
	take_number(&rest, 10, LID_PERMISSIVE, &found.end.lid);
	*quote = '\0';
	found.description = at;
	*node = found;
	return true;
}

void parse_table_heading(struct parser *p)
{
	static const char *const names[TABLE_COLUMNS] = {
		[NUMBER] = "IB#",
		[WIDTH] = "LWA",
		[SPEED] = "LSA",
		[FAR_GUID] = "Neighbor Guid",
		[FAR_LABEL] = "N#",
		[FAR_LID] = "NLID",
		[FAR_NAME] = "Neighbor Description",
	};
	struct link_table *table = &p->table;
	char *rest = p->at, *cell;

	if (!strstr(rest, names[FAR_GUID]))
		return;
	memset(table->columns, 0, sizeof(table->columns));
	table->columns[LABEL] = table->columns[NUMBER] = 1;
	for (int column = 1; (cell = strsep(&rest, ":")); column++)
		for (enum column i = NUMBER; i < TABLE_COLUMNS; i++)
			if (!strncasecmp(skip_space(cell), names[i], strlen(names[i])))
				table->columns[i] = column;
	table->has_columns = table->columns[FAR_LABEL] && table->columns[FAR_NAME];
}

/* The name comes last, and has colons of its own. Returns whether the line has every column. */
static bool split_cells(const struct link_table *table, char *rest, char **cells)
{
	for (int column = 1; rest && column < table->columns[FAR_NAME]; column++) {
		char *cell = trim_blanks(strsep(&rest, ":"));

		for (enum column i = LABEL; i < FAR_NAME; i++)
			if (table->columns[i] == column)
				cells[i] = cell;
	}
	cells[FAR_NAME] = rest;
	return rest;
}

static int parse_dump_row(struct parser *p)
{
	struct table_row row = { .ends[0] = p->table.node };
	struct listed_end *near = &row.ends[0], *far = &row.ends[1];
	char nothing[] = "", *cells[TABLE_COLUMNS];

	for (enum column i = LABEL; i < TABLE_COLUMNS; i++)
		cells[i] = nothing;
	if (!split_cells(&p->table, p->at, cells) || !cells[LABEL][0] ||
	    cells[FAR_LABEL] == nothing)
		goto malformed;
	near->label = cells[LABEL];
	far->label = cells[FAR_LABEL];
	if (!near->end.guid || !take_number(&cells[NUMBER], 10, NODE_MAX_PORTS, &near->end.port) ||
	    *cells[NUMBER])
		goto malformed;
	if (take_width(&cells[WIDTH], &row.cable))
		take_lane_speed(&cells[SPEED], &row.cable);
	if (!take_guid(&cells[FAR_GUID], &far->end.guid) || !far->end.guid)
		return add_row(p, &row);
	take_number(&cells[FAR_LID], 10, LID_PERMISSIVE, &far->end.lid);
	if (take_number(&cells[FAR_LABEL], 10, NODE_MAX_PORTS, &far->end.port) && *cells[FAR_LABEL])
		far->end.port = 0;
	far->description = take_description(&cells[FAR_NAME]);
	if (far->description)
		return add_row(p, &row);
malformed:
	return fail(p, "cannot read this line of a .net_dump file");
}

/* The "==(" of a row of iblinkinfo, and not one in a node's name; or NULL. */
static char *find_link(char *line)
{
	bool in_name = false;

	if (!isdigit((unsigned char)*skip_space(line)))
		return NULL;
	for (; (line = strpbrk(line, "\"]")); line++) {
		in_name ^= *line == '"';
		if (!in_name && !strncmp(line, "] ==(", strlen("] ==(")))
			return line + strlen("] ");
	}
	return NULL;
}

int parse_table_line(struct parser *p)
{
	char *middle = find_link(p->at), *first = skip_space(p->at);

	if (middle)
		return parse_link(p, middle);
	if (take_link_heading(p->at, &p->table.node) || take_dump_heading(p->at, &p->table.node))
		return 0;
	/* A row begins with a port's label, such as 7, 1/7/1 or sw7p1. */
	if (p->table.has_columns && (isdigit((unsigned char)*first) || !strncmp(first, "sw", 2)) &&
	    *skip_space(first + strspn(first, "0123456789/swp")) == ':')
		return parse_dump_row(p);
	return 1;
}

/* How a row names its far end, and so how the far end's own row is found. */
static uint64_t key_of(const struct listed_end *listed, bool by_guid)
{
	if (listed->label)
		return hash_text(listed->end.guid, listed->label);
	if (by_guid)
		return hash_number(listed->end.guid, listed->end.port) | 1;
	return hash_text(listed->end.lid << 8 | listed->end.port, listed->description);
}

/* The same for all ports of a switch, and different for those of an adapter; 0 if not known. */
static uint64_t address_of(const struct listed_end *listed)
{
	if (!listed->description || listed->label)
		return 0;
	if (listed->end.guid || !listed->end.lid)
		return listed->end.guid;
	return hash_text(listed->end.lid, listed->description);
}

static bool is_named_as_switch(const char *name)
{
	return !strncmp(name, "MF0;", 4) ||
	       (name_is_makers(name) && (strstr(name, "Switch") || strstr(name, "Quantum")));
}

static bool shows_switch(const struct table_row *row, bool is_far)
{
	const struct listed_end *listed = &row->ends[is_far];

	/* An adapter's port without a link cannot be reached, and so is not listed. */
	return listed->end.port > MOST_ADAPTER_PORTS || is_named_as_switch(listed->description) ||
	       (is_far ? row->ends[0].type == NODE_CA : !row->ends[1].description);
}

/* Where rows do not say what a node is, it is a switch also if it has one address on two ports. */
static void find_switches(struct link_table *table)
{
	struct guid_map seen = { 0 }, switches = { 0 };

	for (size_t i = 0; i < 2 * table->count; i++) {
		struct listed_end *listed = &table->rows[i / 2].ends[i % 2];
		const struct listed_end *earlier;
		uint64_t address = address_of(listed);

		if (!address)
			continue;
		earlier = guid_map_get(&seen, address);
		if (shows_switch(&table->rows[i / 2], i % 2) ||
		    (earlier && earlier->end.port != listed->end.port))
			guid_map_put(&switches, address, listed);
		guid_map_put(&seen, address, listed);
	}
	for (size_t i = 0; i < 2 * table->count; i++) {
		struct listed_end *listed = &table->rows[i / 2].ends[i % 2];

		if (!listed->type)
			listed->type =
				guid_map_get(&switches, address_of(listed)) ? NODE_SWITCH : NODE_CA;
	}
	guid_map_clear(&seen);
	guid_map_clear(&switches);
}

static int add_near_end(struct parser *p, struct table_row *row, struct guid_map *rows)
{
	struct listed_end *near = &row->ends[0];

	if (add_listed_node(p, near->type, near->description, &near->end))
		return -1;
	for (int by_guid = 0; by_guid < 2; by_guid++) {
		struct table_row *earlier = guid_map_get(rows, key_of(near, by_guid));

		if (!earlier)
			guid_map_put(rows, key_of(near, by_guid), row);
		else if (earlier->ends[0].end.id != near->end.id)
			earlier->has_twin = true;
	}
	return 0;
}

static uint64_t name_key(const struct listed_end *listed, unsigned port)
{
	return hash_text(port, listed->description) | 1;
}

/* Notes each name whose far ends cannot all be ports of one adapter. */
static void find_shared_names(struct link_table *table)
{
	struct guid_map seen = { 0 };

	for (struct table_row *row = table->rows; row < table->rows + table->count; row++) {
		struct listed_end *far = &row->ends[1];
		uint64_t key;

		if (!far->description)
			continue;
		key = name_key(far, far->end.port);
		if (far->end.port > MOST_ADAPTER_PORTS || name_is_makers(far->description) ||
		    guid_map_get(&seen, key))
			guid_map_put(&table->shared_names, name_key(far, 0), far);
		guid_map_put(&seen, key, far);
	}
	guid_map_clear(&seen);
}

/* An end without a row of its own: an adapter, or a switch beyond the part that was listed. */
static int add_unlisted_end(struct parser *p, struct listed_end *far)
{
	struct draft_end *end = &far->end;
	bool is_switch = far->type == NODE_SWITCH || end->port > MOST_ADAPTER_PORTS ||
			 is_named_as_switch(far->description);
	uint64_t lid = end->lid;
	char id[32 + NODE_DESCRIPTION_MAX];
	struct draft_node *node, fresh = { .id = id,
					   .type = is_switch ? NODE_SWITCH : NODE_CA,
					   .description = far->description,
					   .guid = end->guid };

	if (!end->port || (is_switch && far->label))
		return fail(
			p,
			"a cable leads to port %.20s of \"%.64s\", which has no row; is the file complete?",
			far->label ? far->label : "0", far->description);
	if (end->guid && !far->label)
		return add_listed_node(p, fresh.type, far->description, end);
	/* Each port of an adapter has a LID of its own, so only the name joins them. */
	if (!is_switch && !guid_map_get(&p->table.shared_names, name_key(far, 0)))
		lid = 0;
	snprintf(id, sizeof(id), "%" PRIx64 " beyond %s", end->guid ? end->guid : lid,
		 far->description);
	node = draft_find_node(&p->draft, id);
	/* A .net_dump file may give one GUID for both ports of an adapter. */
	if (node)
		end->guid = 0;
	else if (!(node = parser_add_node(p, &fresh)))
		return -1;
	node->num_ports = MAX(node->num_ports, end->port);
	end->id = node->id;
	return 0;
}

static int add_far_end(struct parser *p, struct listed_end *far, const struct guid_map *rows)
{
	const struct table_row *row = guid_map_get(rows, key_of(far, far->end.guid));

	if (!row)
		return add_unlisted_end(p, far);
	if (row->has_twin && !far->end.guid)
		return fail(p,
			    "several nodes are called \"%.64s\" and have LID %" PRIu64
			    "; iblinkinfo -l or ibnetdiscover tells them apart",
			    far->description, far->end.lid);
	far->end = row->ends[0].end;
	return 0;
}

int tables_finish(struct parser *p)
{
	struct link_table *table = &p->table;
	struct guid_map rows = { 0 };
	int result = 0;

	if (!table->count)
		return 0;
	p->draft.is_listing = true;
	find_switches(table);
	find_shared_names(table);
	for (size_t i = 0; !result && i < table->count; i++) {
		p->line = table->rows[i].cable.line;
		result = add_near_end(p, &table->rows[i], &rows);
	}
	for (struct table_row *row = table->rows; !result && row < table->rows + table->count;
	     row++) {
		p->line = row->cable.line;
		if (row->ends[1].description)
			result = add_far_end(p, &row->ends[1], &rows);
		row->cable.ends[0] = row->ends[0].end;
		row->cable.ends[1] = row->ends[1].end;
		draft_add_cable(&p->draft, &row->cable);
	}
	guid_map_clear(&rows);
	guid_map_clear(&table->shared_names);
	return result;
}
