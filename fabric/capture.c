/* A capture in memory. */
#include "fabric/capture.h"

#include <string.h>

#include "util/alloc.h"

static bool comes_later(const struct port *port)
{
	const struct port *peer = port->peer;

	return peer->node == port->node ? port->num >= peer->num :
					  port->node->index > peer->node->index;
}

static void copy_node(struct capture_node *copy, const struct node *node)
{
	copy->guid = node->guid;
	copy->type = node->type;
	copy->num_ports = node->num_ports;
	memcpy(copy->description, node->description, sizeof(copy->description));
	copy->cables = xcalloc(node->num_ports, sizeof(*copy->cables));
	for_each_external_port(port, node)
		if (port->peer && comes_later(port))
			copy->cables[copy->num_cables++] =
				(struct capture_cable){ port->peer->node->index, port->num,
							port->peer->num };
}

struct capture *capture_create(const struct fabric *fabric)
{
	struct capture *capture = xcalloc(1, sizeof(*capture));

	capture->origin = fabric->sm_port->node->index;
	capture->origin_port = fabric->sm_port->num;
	capture->num_nodes = capture->node_capacity = fabric->num_nodes;
	capture->nodes = xcalloc(fabric->num_nodes, sizeof(*capture->nodes));
	for_each_node(node, fabric)
		copy_node(&capture->nodes[node->index], node);
	return capture;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	for (size_t i = 0; i < capture->num_nodes; i++) {
		for_each_answer(answer, &capture->nodes[i])
			free(answer->data);
		free(capture->nodes[i].answers);
		free(capture->nodes[i].cables);
	}
	for (size_t i = 0; i < capture->num_queries; i++)
		free(capture->queries[i].records);
	free(capture->queries);
	free(capture->nodes);
	free(capture);
}

static size_t without_zeros(const uint8_t *data, size_t size)
{
	while (size && !data[size - 1])
		size--;
	return size;
}

void capture_set_data(struct capture_answer *answer, const void *data, size_t size)
{
	free(answer->data);
	answer->size = without_zeros(data, size);
	answer->data = answer->size ? xmemdup(data, answer->size) : NULL;
}

void capture_get_data(const struct capture_answer *answer, uint8_t data[CAPTURE_DATA_SIZE])
{
	memset(data, 0, CAPTURE_DATA_SIZE);
	if (answer->size)
		memcpy(data, answer->data, answer->size);
}

/* Keys that differ only in their modifiers are neighbours in this order. */
static uint64_t rank_of(struct capture_key key)
{
	return (uint64_t)key.agent << 56 | (uint64_t)key.attribute << 40 |
	       (uint64_t)key.port << 32 | key.modifier;
}

static bool continues(const struct capture_answer *run, struct capture_key key, int32_t status,
		      const void *data, size_t size)
{
	return key.modifier && rank_of(key) == rank_of(run->key) + run->count &&
	       run->count < CAPTURE_LONGEST_RUN && status == run->status &&
	       without_zeros(data, size) == run->size &&
	       (!run->size || !memcmp(data, run->data, run->size));
}

void capture_add_answer(struct capture_node *node, struct capture_key key, int32_t status,
			uint32_t time_us, const void *data, size_t size)
{
	struct capture_answer *answer =
		node->num_answers ? &node->answers[node->num_answers - 1] : NULL;

	if (answer && continues(answer, key, status, data, size)) {
		answer->count++;
		answer->time_us = MIN(answer->time_us, time_us);
		return;
	}
	node->answers =
		xgrow(node->answers, &node->capacity, node->num_answers + 1, sizeof(*answer));
	answer = &node->answers[node->num_answers++];
	*answer = (struct capture_answer){
		.key = key, .count = 1, .status = status, .time_us = time_us
	};
	capture_set_data(answer, data, size);
}

void capture_add_query(struct capture *capture, const struct capture_query *query)
{
	capture->queries = xgrow(capture->queries, &capture->query_capacity,
				 capture->num_queries + 1, sizeof(*query));
	capture->queries[capture->num_queries++] = *query;
}

static int compare_answers(const void *a, const void *b)
{
	uint64_t x = rank_of(((const struct capture_answer *)a)->key);
	uint64_t y = rank_of(((const struct capture_answer *)b)->key);

	return (x > y) - (x < y);
}

void capture_sort(struct capture_node *node)
{
	if (node->num_answers)
		qsort(node->answers, node->num_answers, sizeof(*node->answers), compare_answers);
}

static int compare_with_run(const void *key, const void *element)
{
	const struct capture_answer *run = element;
	uint64_t wanted = rank_of(*(const struct capture_key *)key), first = rank_of(run->key);

	return wanted < first ? -1 : wanted - first >= run->count;
}

const struct capture_answer *capture_find(const struct capture_node *node, struct capture_key key)
{
	if (!node->num_answers)
		return NULL;
	return bsearch(&key, node->answers, node->num_answers, sizeof(*node->answers),
		       compare_with_run);
}

bool capture_get(const struct capture_node *node, struct capture_key key,
		 uint8_t data[CAPTURE_DATA_SIZE])
{
	const struct capture_answer *answer = capture_find(node, key);

	if (!answer || answer->status)
		return false;
	capture_get_data(answer, data);
	return true;
}

static int compare_times(const void *a, const void *b)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return (x > y) - (x < y);
}

uint32_t capture_median_us(const struct capture_node *node, enum capture_agent agent)
{
	uint32_t *times = xcalloc(node->num_answers + 1, sizeof(*times)), median;
	size_t count = 0;

	for_each_answer(answer, node)
		if (answer->key.agent == agent && answer->status != CAPTURE_NO_ANSWER)
			times[count++] = answer->time_us;
	qsort(times, count, sizeof(*times), compare_times);
	median = times[count ? (count - 1) / 2 : 0];
	free(times);
	return median;
}
