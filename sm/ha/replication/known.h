/*
 * The other managers of this subnet, present or not, and how far the policy is known to have come.
 * It is stored with the policy's notes. Managers pass the list on, so that a new one knows of those
 * that are switched off.
 */
#ifndef SM_HA_REPLICATION_KNOWN_H
#define SM_HA_REPLICATION_KNOWN_H

#include "sm/core/section.h"
#include "sm/ha/peers.h"

/* Stands for a manager that can no longer tell what it has done. */
#define KNOWN_NOBODY 0

/* Its pointer is the struct ha. */
extern const struct replicated_section known_section;

/* At the start. */
void known_load(struct ha *ha);

/* Whether any other manager is remembered, in reach or not. */
bool known_any(const struct ha *ha);

/* A number that stays the same for as long as this manager has its state folder. */
uint32_t known_own_folder(const struct ha *ha);

/* Whether this state folder has been a master's, so that it knows what its port has written. */
bool known_has_managed(const struct ha *ha);
void known_note_managing(struct ha *ha);

/* Call it for each stamp of @peer. The first is that with which it has come into reach. */
void known_note_answer(struct ha *ha, const struct peer *peer, bool is_first);

/* The last generation with which a master has come to rest, or 0; and that our latest now is. */
uint64_t known_applied(const struct ha *ha);
bool known_latest_is_applied(const struct ha *ha);
void known_note_applied(struct ha *ha);

/* The last such generation that this manager is known to have had; -1 if it is not one of ours. */
int64_t known_shared_with(const struct ha *ha, uint64_t guid);

/* Whether this manager is in reach, and its policy accounts for all that it has written. */
bool known_has_told_all(const struct ha *ha, uint64_t guid);

/* The fabric holds something that only this manager can explain. It need not be known yet. */
void known_await(struct ha *ha, uint64_t guid);
/* The same for all that are out of reach. */
void known_await_absent(struct ha *ha);
bool known_awaits_any(const struct ha *ha);
/* The least of known_applied() and what was shared with those that are awaited. */
uint64_t known_awaited_base(const struct ha *ha);

enum hearing {
	HEARD_SOME,	 /* a manager that is out of reach may know more */
	HEARD_SURVIVORS, /* only a state folder that is lost knew more */
	HEARD_ALL,
};

/* How much of what the awaited managers have done has reached this one. */
enum hearing known_hearing(const struct ha *ha);

/* Call it when there is no doubt about the policy: nobody is awaited, and losses do not matter. */
void known_forget_doubt(struct ha *ha);

/* Appends those that are not among the peers, each with "name", "guid" and "reason". */
void known_list_absent(const struct ha *ha, json_t *list);

#endif
