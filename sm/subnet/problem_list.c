/* An array that owns its messages. */
#include "sm/subnet/problem_list.h"

#include "util/alloc.h"
#include "util/json.h"

#define MOST_PROBLEMS 100000

static void append(struct problem_list *list, struct listed_problem item, const char *message)
{
	item.message = xstrdup(message);
	list->items = xgrow(list->items, &list->capacity, list->count + 1, sizeof(item));
	list->items[list->count++] = item;
}

void problem_list_add(const struct problem *problem, void *arg)
{
	const struct port *port = problem->port;
	struct problem_list *list = arg;

	if (list->count < MOST_PROBLEMS)
		append(list,
		       (struct listed_problem){ .kind = problem->kind,
						.node_guid = port ? port->node->guid : 0,
						.port = port ? port->num : 0 },
		       problem->line.text);
}

struct problem_list problem_list_copy(const struct problem_list *list)
{
	struct problem_list copy = { 0 };

	for (size_t i = 0; i < list->count; i++)
		append(&copy, list->items[i], list->items[i].message);
	return copy;
}

void problem_list_clear(struct problem_list *list)
{
	while (list->count)
		free(list->items[--list->count].message);
	free(list->items);
	*list = (struct problem_list){ 0 };
}

struct port *listed_problem_port(const struct listed_problem *problem, const struct fabric *fabric)
{
	return problem->node_guid ?
		       node_port(fabric_find_node(fabric, problem->node_guid), problem->port) :
		       NULL;
}

json_t *listed_problem_json(const struct listed_problem *problem)
{
	return json_pack("{s:s, s:o, s:o*, s:i}", "kind", problem->kind, "message",
			 json_line(problem->message), "node_guid",
			 problem->node_guid ? json_guid(problem->node_guid) : NULL, "port",
			 (int)problem->port);
}
