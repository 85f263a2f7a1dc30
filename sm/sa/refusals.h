/* Requests that a host keeps making, and that the SA keeps refusing. */
#ifndef SM_SA_REFUSALS_H
#define SM_SA_REFUSALS_H

#include "sm/sa/query.h"

/* The query must have a requester and a kind. */
void refusals_add(const struct query *query, const char *why);
void refusals_note_success(const struct query *query);

/* A new array of those that have lasted: {node_guid, port, record, topic, why}. */
json_t *refusals_list(const struct sa *sa);
void refusals_clear(struct sa *sa);

#endif
