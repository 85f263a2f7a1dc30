/* Storage for forwarding tables. */
#include "routing/model/tables.h"

#include <string.h>
#include <sys/mman.h>

#include "routing/model/workers.h"
#include "util/alloc.h"

#define HUGE_PAGE ((size_t)2 << 20)

struct fill {
	struct route_tables *to;
	const struct route_tables *from; /* NULL for empty LFTs */
};

static void fill_lfts(void *arg, uint32_t first, uint32_t end)
{
	const struct fill *fill = arg;
	size_t size = route_lft_size(fill->to);

	for (uint32_t sw = first; sw < end; sw++)
		if (fill->from)
			memcpy(route_lft(fill->to, sw), route_lft(fill->from, sw), size);
		else
			memset(route_lft(fill->to, sw), LFT_NO_PORT, size);
}

/* Following one LID touches every LFT, which with small pages is a TLB miss each. */
static void prefer_huge_pages(uint8_t *memory, size_t size)
{
	size_t skip = -(uintptr_t)memory % HUGE_PAGE;

	if (size >= skip + HUGE_PAGE)
		madvise(memory + skip, (size - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

struct route_tables *route_tables_reserve(uint32_t num_switches, unsigned top_lid)
{
	struct route_tables *tables = xmalloc(sizeof(*tables));

	*tables = (struct route_tables){ .num_switches = num_switches,
					 .num_blocks = top_lid / LFT_BLOCK_SIZE + 1,
					 .lfts = xcalloc(num_switches, sizeof(*tables->lfts)) };
	tables->ports = xmalloc(num_switches * route_lft_size(tables));
	for (uint32_t sw = 0; sw < num_switches; sw++)
		tables->lfts[sw] = tables->ports + sw * route_lft_size(tables);
	return tables;
}

static struct route_tables *create(uint32_t num_switches, unsigned top_lid,
				   const struct route_tables *from)
{
	struct route_tables *tables = route_tables_reserve(num_switches, top_lid);

	prefer_huge_pages(tables->ports, num_switches * route_lft_size(tables));
	workers_run(num_switches, route_lft_size(tables), fill_lfts,
		    &(struct fill){ tables, from });
	return tables;
}

struct route_tables *route_tables_create(uint32_t num_switches, unsigned top_lid)
{
	return create(num_switches, top_lid, NULL);
}

struct route_tables *route_tables_copy(const struct route_tables *tables)
{
	return create(tables->num_switches, route_lft_size(tables) - 1, tables);
}

void route_tables_assign(struct route_tables *to, const struct route_tables *from)
{
	fill_lfts(&(struct fill){ to, from }, 0, to->num_switches);
}

void route_tables_free(struct route_tables *tables)
{
	if (!tables)
		return;
	free(tables->ports);
	free(tables->lfts);
	free(tables);
}

bool route_lft_is_empty(const struct route_tables *tables, uint32_t sw)
{
	const uint8_t *lft = route_lft(tables, sw);

	return lft[0] == LFT_NO_PORT && !memcmp(lft, lft + 1, route_lft_size(tables) - 1);
}

bool route_arrives(const struct route_graph *graph, const struct route_tables *tables, uint32_t sw,
		   const struct route_end_port *end, unsigned lid)
{
	int32_t at = (int32_t)sw;

	for (uint32_t hops = 0; hops < graph->num_switches && at != ROUTE_NONE; hops++) {
		if ((uint32_t)at == end->sw)
			return route_lft(tables, at)[lid] == end->port;
		at = route_next_switch(graph, at, route_lft(tables, at)[lid]);
	}
	return false;
}
