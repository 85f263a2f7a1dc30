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

struct dumped_lft {
	size_t size;
	uint8_t *ports;
};

struct table_dump {
	char *path;
	struct guid_map lfts;
	uint64_t owners[NUM_LIDS]; /* the port GUID that the dump gives for each LID, or 0 */
};

/* The hexadecimal number after the first @label in @line, or 0. */
static uint64_t guid_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoull(at + strlen(label), NULL, 16) : 0;
}

static struct dumped_lft *start_lft(struct table_dump *dump, const struct line_reader *reader,
				    const char *line, struct error *err)
{
	uint64_t guid = guid_after(line, " guid 0x");
	const char *problem = NULL;
	struct dumped_lft *lft;

	if (!guid)
		problem = "this table does not give the GUID of its switch";
	else if (guid_map_get(&dump->lfts, guid))
		problem = "a second table for the same switch";
	else if (dump->lfts.count == DUMP_MAX_SWITCHES)
		problem = "more tables than the limit of 8192";
	if (problem) {
		error_format(err, "%s:%u: %s", reader->name, reader->number, problem);
		return NULL;
	}
	lft = xcalloc(1, sizeof(*lft));
	guid_map_put(&dump->lfts, guid, lft);
	return lft;
}

static int read_entry(struct table_dump *dump, struct dumped_lft *lft,
		      const struct line_reader *reader, const char *line, struct error *err)
{
	char *middle, *end;
	unsigned long lid = strtoul(line, &middle, 16), port = strtoul(middle, &end, 10);

	if (!lft)
		return error_set(err, "%s:%u: an entry before the first \"Unicast lids\" line",
				 reader->name, reader->number);
	if (!isspace((unsigned char)*middle) || end == middle || (*end && !strchr(" \t#:", *end)) ||
	    lid > LID_UNICAST_MAX || port > LFT_NO_PORT)
		return error_set(err,
				 "%s:%u: expected a unicast LID and a port, such as \"0x0012 007\"",
				 reader->name, reader->number);
	if (lid >= lft->size) {
		size_t size = MIN(2 * lid + 1, NUM_LIDS);

		lft->ports = xreallocarray(lft->ports, size, 1);
		memset(lft->ports + lft->size, LFT_NO_PORT, size - lft->size);
		lft->size = size;
	}
	lft->ports[lid] = port;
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
	struct dumped_lft *lft = NULL;
	char *line;

	while ((line = line_reader_next(reader))) {
		remove_escapes(line);
		restore_spaces(line);
		line += strspn(line, " \t");
		if (!strncmp(line, "0x", 2)) {
			if (read_entry(dump, lft, reader, line, err))
				return -1;
		} else if (!strncmp(line, "Unicast lids", 12)) {
			lft = start_lft(dump, reader, line, err);
			if (!lft)
				return -1;
		} else if (!says_nothing(line)) {
			return error_set(err, "%s:%u: not a line of a forwarding table dump",
					 reader->name, reader->number);
		}
	}
	return lft ? 0 : error_set(err, "%s: holds no forwarding table", reader->name);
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
	struct dumped_lft *lft;
	size_t cursor = 0;

	if (!dump)
		return;
	while ((lft = guid_map_next(&dump->lfts, &cursor))) {
		free(lft->ports);
		free(lft);
	}
	guid_map_clear(&dump->lfts);
	free(dump->path);
	free(dump);
}

/* By LID in the graph: the LID of the dump whose routes it takes, or 0. */
static uint16_t *match_lids(const struct table_dump *dump, const struct route_graph *graph)
{
	uint16_t *dumped = xcalloc(NUM_LIDS, sizeof(*dumped));
	uint8_t *aliases = xcalloc(graph->num_end_ports, sizeof(*aliases));

	for (unsigned lid = 1; lid < NUM_LIDS; lid++) {
		int i = dump->owners[lid] ? route_graph_find_end_port(graph, dump->owners[lid]) :
					    ROUTE_NONE;

		if (i != ROUTE_NONE && aliases[i] < route_end_port_lids(&graph->end_ports[i]))
			dumped[graph->end_ports[i].lid + aliases[i]++] = lid;
	}
	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		for (unsigned lid = end->lid; lid < end->lid + route_end_port_lids(end); lid++)
			if (!dumped[lid])
				dumped[lid] = aliases[end - graph->end_ports] ? dumped[end->lid] :
					      dump->owners[lid]		      ? 0 :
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
		const struct dumped_lft *lft = guid_map_get(&dump->lfts, graph->switches[sw].guid);

		if (!lft)
			status = error_set(err, "%s has no table for \"%s\" (0x%016" PRIx64 ")",
					   dump->path, graph->switches[sw].name,
					   graph->switches[sw].guid);
		for (unsigned lid = 1; lft && lid <= graph->top_lid; lid++)
			if (dumped[lid] && dumped[lid] < lft->size)
				route_lft(tables, sw)[lid] = lft->ports[dumped[lid]];
	}
	free(dumped);
	return status;
}
