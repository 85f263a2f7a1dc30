/* Reads a dump of forwarding tables, and fits it to a graph. */
#include "routing/model/dump_read.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "util/alloc.h"
#include "util/line_reader.h"

#define DUMP_MAX_MIB	  2000
#define DUMP_MAX_SWITCHES 8192
#define NUM_LIDS	  (LID_UNICAST_MAX + 1)

struct dumped_row {
	size_t size;
	uint8_t *ports;
};

struct table_dump {
	char *path;
	struct guid_map rows;
	uint64_t owners[NUM_LIDS]; /* the port GUID that the dump gives for each LID, or 0 */
};

/* The hexadecimal number after the first @label in @line, or 0. */
static uint64_t guid_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoull(at + strlen(label), NULL, 16) : 0;
}

static struct dumped_row *start_row(struct table_dump *dump, const struct line_reader *reader,
				    const char *line, struct error *err)
{
	uint64_t guid = guid_after(line, " guid 0x");
	const char *problem = NULL;
	struct dumped_row *row;

	if (!guid)
		problem = "this table does not give the GUID of its switch";
	else if (guid_map_get(&dump->rows, guid))
		problem = "a second table for the same switch";
	else if (dump->rows.count == DUMP_MAX_SWITCHES)
		problem = "more tables than the limit of 8192";
	if (problem) {
		error_format(err, "%s:%u: %s", reader->name, reader->number, problem);
		return NULL;
	}
	row = xcalloc(1, sizeof(*row));
	guid_map_put(&dump->rows, guid, row);
	return row;
}

static int read_entry(struct table_dump *dump, struct dumped_row *row,
		      const struct line_reader *reader, const char *line, struct error *err)
{
	char *middle, *end;
	unsigned long lid = strtoul(line, &middle, 16), port = strtoul(middle, &end, 10);

	if (!row)
		return error_set(err, "%s:%u: an entry before the first \"Unicast lids\" line",
				 reader->name, reader->number);
	if (!isspace((unsigned char)*middle) || end == middle || (*end && !strchr(" \t#:", *end)) ||
	    lid > LID_UNICAST_MAX || port > LFT_NO_PORT)
		return error_set(err,
				 "%s:%u: expected a unicast LID and a port, such as \"0x0012 007\"",
				 reader->name, reader->number);
	if (lid >= row->size) {
		size_t size = MIN(2 * lid + 1, NUM_LIDS);

		row->ports = xreallocarray(row->ports, size, 1);
		memset(row->ports + row->size, LFT_NO_PORT, size - row->size);
		row->size = size;
	}
	row->ports[lid] = port;
	if (!dump->owners[lid])
		dump->owners[lid] = guid_after(end, "portguid 0x");
	return 0;
}

/* Column titles, counts and comments. */
static bool says_nothing(const char *line)
{
	return !*line || *line == '#' || !strncmp(line, "Lid ", 4) || !strncmp(line, "Port ", 5) ||
	       (isdigit((unsigned char)*line) && strstr(line, "lids dumped"));
}

static int read_lines(struct table_dump *dump, struct line_reader *reader, struct error *err)
{
	struct dumped_row *row = NULL;
	const char *line;

	while ((line = line_reader_next(reader))) {
		line += strspn(line, " \t");
		if (!strncmp(line, "0x", 2)) {
			if (read_entry(dump, row, reader, line, err))
				return -1;
		} else if (!strncmp(line, "Unicast lids", 12)) {
			row = start_row(dump, reader, line, err);
			if (!row)
				return -1;
		} else if (!says_nothing(line)) {
			return error_set(err, "%s:%u: not a line of a forwarding table dump",
					 reader->name, reader->number);
		}
	}
	return row ? 0 : error_set(err, "%s: holds no forwarding table", reader->name);
}

struct table_dump *table_dump_read(const char *path, struct error *err)
{
	struct line_reader reader;
	struct table_dump *dump;

	if (line_reader_open_path(&reader, path, DUMP_MAX_MIB, err))
		return NULL;
	dump = xcalloc(1, sizeof(*dump));
	dump->path = xstrdup(path);
	if (read_lines(dump, &reader, err)) {
		table_dump_free(dump);
		dump = NULL;
	}
	line_reader_close(&reader);
	return dump;
}

void table_dump_free(struct table_dump *dump)
{
	struct dumped_row *row;
	size_t cursor = 0;

	if (!dump)
		return;
	while ((row = guid_map_next(&dump->rows, &cursor))) {
		free(row->ports);
		free(row);
	}
	guid_map_clear(&dump->rows);
	free(dump->path);
	free(dump);
}

/* By LID in the graph: the LID of the dump whose routes it takes, or 0. */
static uint16_t *match_lids(const struct table_dump *dump, const struct route_graph *graph)
{
	uint16_t *dumped = xcalloc(NUM_LIDS, sizeof(*dumped));
	uint8_t *aliases = xcalloc(graph->num_ends, sizeof(*aliases));

	for (unsigned lid = 1; lid < NUM_LIDS; lid++) {
		int i = dump->owners[lid] ? route_graph_find_end(graph, dump->owners[lid]) :
					    ROUTE_NONE;

		if (i != ROUTE_NONE && aliases[i] < route_end_lids(&graph->ends[i]))
			dumped[graph->ends[i].lid + aliases[i]++] = lid;
	}
	for (const struct route_end *end = graph->ends; end < graph->ends + graph->num_ends; end++)
		for (unsigned lid = end->lid; lid < end->lid + route_end_lids(end); lid++)
			if (!dumped[lid])
				dumped[lid] = aliases[end - graph->ends] ? dumped[end->lid] :
					      dump->owners[lid]		 ? 0 :
									   lid;
	free(aliases);
	return dumped;
}

int table_dump_apply(const struct table_dump *dump, const struct route_graph *graph,
		     struct route_tables *tables, struct error *err)
{
	uint16_t *dumped = match_lids(dump, graph);
	int status = 0;

	for (uint32_t sw = 0; sw < graph->num_switches && !status; sw++) {
		const struct dumped_row *row = guid_map_get(&dump->rows, graph->switches[sw].guid);

		if (!row)
			status = error_set(err, "%s has no table for \"%s\" (0x%016" PRIx64 ")",
					   dump->path, graph->switches[sw].name,
					   graph->switches[sw].guid);
		for (unsigned lid = 1; row && lid <= graph->top_lid; lid++)
			if (dumped[lid] && dumped[lid] < row->size)
				route_row(tables, sw)[lid] = row->ports[dumped[lid]];
	}
	free(dumped);
	return status;
}
