/* The further GUIDs that a port holds for its virtual functions, and its GUIDInfo table. */
#ifndef SM_SA_ALIASES_H
#define SM_SA_ALIASES_H

#include "sm/sa/private.h"

/* GUIDCap has eight bits. */
#define ALIAS_SLOTS_MAX UINT8_MAX

/* Slot 0 has the port's own GUID, and an empty one 0. */
uint64_t alias_get(const struct sa_port *port, unsigned slot);

/* Fills a slot from 1 up, or with 0 empties it. Returns false if the GUID is in use. */
bool alias_put(struct sa *sa, struct sa_port *port, unsigned slot, uint64_t guid);

/* Brings the port's table up to date. With @invalidate, it may hold anything. */
void aliases_write(struct sa_port *port, bool invalidate);

/* The port is about to go from the model. */
void aliases_suspend(struct sa_port *port);

void aliases_drop(struct sa *sa, struct sa_port *port);

void aliases_find_problems(const struct sa_port *port, struct problem_search *search);

#endif
