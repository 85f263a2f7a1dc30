/* Has the file written into memory, and finds each node's record in it. */
#include "diag/classic/topology_text.h"

#include <inttypes.h>
#include <string.h>

#include "diag/classic/cache.h"
#include "fabric/topology_write.h"
#include "util/alloc.h"

struct side {
	const struct fabric *fabric;
	char *text;
	struct guid_map records; /* by node GUID, the first line of each */
};

static void write_text(struct side *side, unsigned style)
{
	size_t size;
	FILE *out = open_memstream(&side->text, &size);

	if (!out)
		abort();
	topology_write_styled(out, side->fabric, style);
	fclose(out);
}

static const char *next_line(const char *line)
{
	return strchr(line, '\n') + 1;
}

void topology_print_with_effort(const struct fabric *fabric, unsigned style, uint64_t mads)
{
	struct side side = { .fabric = fabric };
	const char *rest;

	write_text(&side, style);
	rest = next_line(next_line(next_line(side.text)));
	printf("%.*s# Reported max hops discovered: %u\n# Total MADs used: %" PRIu64 "\n%s",
	       (int)(rest - side.text), side.text, cache_max_hops(fabric), mads, rest);
	free(side.text);
}

/* A record's lines of KEY=VALUE end with the node's GUID. Then comes the line that names it. */
static bool is_key_line(const char *line)
{
	return *line >= 'a' && *line <= 'z';
}

static struct side open_side(const struct fabric *fabric, unsigned style)
{
	struct side side = { .fabric = fabric };

	write_text(&side, style & ~TOPOLOGY_GROUPED);
	for (const char *line = side.text; *line; line = next_line(line)) {
		const char *first = line;

		if (!is_key_line(line))
			continue;
		while (is_key_line(next_line(line)))
			line = next_line(line);
		guid_map_put(&side.records, strtoull(strchr(line, '=') + 1, NULL, 16),
			     (char *)first);
	}
	return side;
}

static const char *record_of(const struct side sides[2], const struct node *node)
{
	bool is_second = fabric_find_node(sides[0].fabric, node->guid) != node;

	return guid_map_get(&sides[is_second].records, node->guid);
}

static const char *name_line(const char *record)
{
	while (is_key_line(record))
		record = next_line(record);
	return record;
}

static const char *print_line(const char *mark, const char *line)
{
	printf("%s%.*s", mark, (int)(next_line(line) - line), line);
	return next_line(line);
}

static void print_node(const struct node *node, const char *mark, void *sides)
{
	putchar('\n');
	for (const char *line = record_of(sides, node); *line && *line != '\n';)
		line = print_line(mark, line);
}

static void print_heading(const struct node *then, const struct node *now, void *sides)
{
	const char *line = record_of(sides, then);

	putchar('\n');
	while (is_key_line(line))
		line = print_line("", line);
	print_line(now ? MARK_OLD : "", line);
	if (now)
		print_line(MARK_NEW, name_line(record_of(sides, now)));
}

static void print_port(const struct port *port, const char *mark, void *sides)
{
	for (const char *line = next_line(name_line(record_of(sides, port->node))); *line == '[';
	     line = next_line(line))
		if (strtoul(line + 1, NULL, 10) == port->num)
			print_line(mark, line);
}

void topology_print_changes(const struct fabric *then, const struct fabric *now, unsigned style,
			    unsigned checks)
{
	static const struct change_printer printer = { print_node, print_heading, print_port,
						       true };
	struct side sides[2] = { open_side(then, style), open_side(now, style) };

	comparison_print(
		&(struct comparison){ .checks = checks, .printer = &printer, .arg = sides }, then,
		now);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		guid_map_clear(&sides[i].records);
		free(sides[i].text);
	}
}
