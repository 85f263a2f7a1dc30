/* The other subnet managers: polls each port that has IsSM set, and answers their SMInfo. */
#ifndef SM_ELECTION_PEERS_H
#define SM_ELECTION_PEERS_H

#include "sm/private.h"

struct peers;

struct peers *peers_create(struct manager *sm);
void peers_destroy(struct peers *peers);

/* Makes the list match the model, and asks those that are new. */
void peers_refresh(struct peers *peers);

/* Asks all of them again. An answer that changes anything leads to a new decision. */
void peers_poll(struct peers *peers);

/* Treats them all as new, for a new discovery. */
void peers_forget(struct peers *peers);

/* Whether each has answered or failed to, at least once. */
bool peers_are_known(const struct peers *peers);

/* Those that count in the election. Both lists last until the loop runs again. */
size_t peers_rivals(struct peers *peers, const struct rival **rivals);
size_t peers_describe(struct peers *peers, const struct other_manager **others);

/* Tells @heir that it is master now. */
void peers_hand_over(struct peers *peers, const struct rival *heir);

/* Answers a Get or Set of SMInfo. */
void peers_answer(struct peers *peers, const struct mad_message *request);

#endif
