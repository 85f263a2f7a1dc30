/* The graph as a row of bits for each buffer, and the search for a cycle in it. */
#include "diag/operator/doctor/waits.h"

#include "util/alloc.h"

#define NONE SIZE_MAX

struct waits {
	size_t *first_port;	   /* by node index, into ports */
	const struct port **ports; /* of all switches */
	size_t num_buffers, row_bytes;
	unsigned num_vls;
	uint8_t **rows; /* by buffer, or NULL: a bit for each buffer of the next switch */
};

struct waits *waits_create(const struct fabric *fabric, unsigned num_vls)
{
	struct waits *waits = xcalloc(1, sizeof(*waits));
	size_t count = 0, capacity = 0;

	waits->num_vls = num_vls;
	waits->first_port = xcalloc(fabric->num_nodes, sizeof(*waits->first_port));
	for_each_node(node, fabric) {
		if (!node_is_switch(node))
			continue;
		waits->first_port[node->index] = count;
		waits->row_bytes =
			MAX(waits->row_bytes, howmany((node->num_ports + 1) * num_vls, NBBY));
		waits->ports = xgrow(waits->ports, &capacity, count + node->num_ports + 1,
				     sizeof(*waits->ports));
		for_each_port(port, node)
			waits->ports[count++] = port;
	}
	waits->num_buffers = count * num_vls;
	waits->rows = xcalloc(waits->num_buffers, sizeof(*waits->rows));
	return waits;
}

void waits_free(struct waits *waits)
{
	for (size_t i = 0; i < waits->num_buffers; i++)
		free(waits->rows[i]);
	free(waits->rows);
	free(waits->ports);
	free(waits->first_port);
	free(waits);
}

void waits_add(struct waits *waits, struct buffer first, struct buffer next)
{
	size_t port = waits->first_port[first.port->node->index] + first.port->num;
	uint8_t **row = &waits->rows[port * waits->num_vls + first.vl];

	if (!*row)
		*row = xcalloc(waits->row_bytes, 1);
	setbit(*row, next.port->num * waits->num_vls + next.vl);
}

/* The next buffer that @buffer waits for, or NONE. *@cursor starts at 0. */
static size_t next_awaited(const struct waits *waits, size_t buffer, size_t *cursor)
{
	const uint8_t *row = waits->rows[buffer];
	const struct port *port = waits->ports[buffer / waits->num_vls];

	for (; row && *cursor < waits->row_bytes * NBBY; ++*cursor)
		if (isset(row, *cursor))
			return waits->first_port[port->peer->node->index] * waits->num_vls +
			       (*cursor)++;
	return NONE;
}

static size_t find_buffer_in_cycle(const struct waits *waits)
{
	enum {
		UNSEEN,
		OPEN,
		CLOSED
	};
	struct frame {
		size_t buffer, cursor;
	} *stack = xcalloc(waits->num_buffers, sizeof(*stack));
	uint8_t *visits = xcalloc(waits->num_buffers, 1);
	size_t found = NONE;

	for (size_t start = 0; start < waits->num_buffers && found == NONE; start++) {
		size_t depth = 0;

		if (visits[start] != UNSEEN)
			continue;
		stack[depth++] = (struct frame){ .buffer = start };
		visits[start] = OPEN;
		while (depth && found == NONE) {
			struct frame *top = &stack[depth - 1];
			size_t next = next_awaited(waits, top->buffer, &top->cursor);

			if (next == NONE) {
				visits[stack[--depth].buffer] = CLOSED;
			} else if (visits[next] == OPEN) {
				found = next;
			} else if (visits[next] == UNSEEN) {
				visits[next] = OPEN;
				stack[depth++] = (struct frame){ .buffer = next };
			}
		}
	}
	free(stack);
	free(visits);
	return found;
}

/* The cycle that a depth-first search meets may wind through half the fabric; this is the shortest
 * through one of its buffers. */
static struct buffer *shortest_cycle(const struct waits *waits, size_t start, size_t *length)
{
	struct visit {
		size_t buffer, parent, depth;
	} *queue = xcalloc(waits->num_buffers, sizeof(*queue));
	bool *seen = xcalloc(waits->num_buffers, sizeof(*seen));
	size_t at = 0, count = 0, cursor = 0, next;
	struct buffer *cycle;

	queue[count++] = (struct visit){ .buffer = start };
	while ((next = next_awaited(waits, queue[at].buffer, &cursor)) != start) {
		if (next == NONE) {
			at++;
			cursor = 0;
		} else if (!seen[next]) {
			seen[next] = true;
			queue[count++] = (struct visit){ next, at, queue[at].depth + 1 };
		}
	}
	*length = queue[at].depth + 1;
	cycle = xcalloc(*length, sizeof(*cycle));
	for (size_t i = *length; i--; at = queue[at].parent)
		cycle[i] = (struct buffer){ waits->ports[queue[at].buffer / waits->num_vls],
					    queue[at].buffer % waits->num_vls };
	free(queue);
	free(seen);
	return cycle;
}

struct buffer *waits_find_cycle(const struct waits *waits, size_t *length)
{
	size_t start = find_buffer_in_cycle(waits);

	return start == NONE ? NULL : shortest_cycle(waits, start, length);
}
