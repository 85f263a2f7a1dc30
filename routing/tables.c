/* Storage for forwarding tables. */
#include "routing/tables.h"

#include <string.h>
#include <sys/mman.h>

#include "routing/workers.h"
#include "util/alloc.h"

#define HUGE_PAGE ((size_t)2 << 20)

struct fill {
	struct route_tables *to;
	const struct route_tables *from; /* NULL for empty rows */
};

static void fill_rows(void *arg, uint32_t first, uint32_t end)
{
	const struct fill *fill = arg;
	size_t size = (end - first) * route_row_size(fill->to);

	if (fill->from)
		memcpy(route_row(fill->to, first), route_row(fill->from, first), size);
	else
		memset(route_row(fill->to, first), LFT_NO_PORT, size);
}

/* Following one LID touches every row, which with small pages is a TLB miss each. */
static void prefer_huge_pages(uint8_t *memory, size_t size)
{
	size_t skip = -(uintptr_t)memory % HUGE_PAGE;

	if (size >= skip + HUGE_PAGE)
		madvise(memory + skip, (size - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static struct route_tables *create(uint32_t num_switches, uint32_t num_blocks,
				   const struct route_tables *from)
{
	struct route_tables *tables = xmalloc(sizeof(*tables));
	size_t size = (size_t)num_switches * num_blocks * LFT_BLOCK_SIZE;

	*tables = (struct route_tables){ num_switches, num_blocks, xmalloc(size) };
	prefer_huge_pages(tables->ports, size);
	workers_run(num_switches, route_row_size(tables), fill_rows,
		    &(struct fill){ tables, from });
	return tables;
}

struct route_tables *route_tables_create(uint32_t num_switches, unsigned top_lid)
{
	return create(num_switches, top_lid / LFT_BLOCK_SIZE + 1, NULL);
}

struct route_tables *route_tables_copy(const struct route_tables *tables)
{
	return create(tables->num_switches, tables->num_blocks, tables);
}

void route_tables_free(struct route_tables *tables)
{
	if (tables)
		free(tables->ports);
	free(tables);
}

bool route_row_is_empty(const struct route_tables *tables, uint32_t sw)
{
	const uint8_t *row = route_row(tables, sw);

	return row[0] == LFT_NO_PORT && !memcmp(row, row + 1, route_row_size(tables) - 1);
}
