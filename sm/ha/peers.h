/*
 * The other subnet managers. Each port that has IsSM set is polled for its SMInfo. The list and its
 * routes outlive the model, so that a master is watched during a discovery too.
 */
#ifndef SM_HA_PEERS_H
#define SM_HA_PEERS_H

#include <sys/queue.h>

#include "sm/ha/election.h"
#include "sm/ha/ha.h"
#include "sm/ha/replication/exchange.h"

enum presence {
	PEER_UNASKED,
	PEER_ANSWERING,
	PEER_SILENT,
	PEER_LOST, /* silent, or stuck with one ActCount, for longer than our patience */
	PEER_GONE, /* its kernel says that no manager is running */
};

enum trust {
	PEER_TRUSTED,
	PEER_OTHER_KEY,
	PEER_NOT_ALLOWED,
};

struct peer {
	TAILQ_ENTRY(peer) link;
	struct ha *ha;
	struct sm_info info; /* without its key */
	enum presence presence;
	enum trust trust;
	struct stamp stamp;
	bool is_weft;
	bool has_news; /* since the poll that is under way was sent */
	bool has_last_chance;
	bool is_successor; /* we have handed over to it, and it has yet to say that it is master */
	bool was_out_of_reach; /* when the model was last whole */
	bool awaited;	       /* no decision is taken until it has answered, or failed to */
	/* From the model, when that last had it. */
	unsigned lid;
	bool has_our_m_key; /* our port is protected, and names it as the master */
	char name[NODE_DESCRIPTION_MAX + 1];
	struct smp_route route;
	struct smp_transaction *poll;
	uint64_t asked_at, silent_since, active_at;
	struct reader *reader; /* replication/serve.c's, if it copies from us */
};

TAILQ_HEAD(peer_list, peer);

/* A manager of which there was a rumour, but which was no peer then. */
struct stranger {
	uint64_t guid, until;
};

struct peers {
	struct ha *ha;
	struct peer_list list;
	struct smp_queue *queue;
	struct remote_sm *remote_sms;
	struct sm_info *described;
	size_t capacity;
	uint64_t next_inquiry, next_search;
	struct stranger strangers[8]; /* the latest */
	uint64_t cursor;	      /* see subnet_touched() */
};

#define for_each_peer(p, peers) \
	for (struct peer * (p) = TAILQ_FIRST(&(peers)->list); (p); (p) = TAILQ_NEXT(p, link))

struct peers *peers_create(struct ha *ha);
void peers_destroy(struct peers *peers);

/* Makes the list match the model, which must be whole, and asks those that are new. */
void peers_refresh(struct peers *peers);

/* Polls those that are due, and gives up on those whose time is over. */
void peers_tick(struct peers *peers);

/* Polls it now, or else once the present poll has ended. */
void peer_poll_soon(struct peer *peer);

/* Asks it again. The next decision waits for it. */
void peer_await(struct peer *peer);
/* The same for all that answer. One that was not active may only have been yielding. */
void peers_ask_all(struct peers *peers);
/* After a discovery: the same, and once a master that was lost, in case the route was at fault. */
void peers_ask_by_new_routes(struct peers *peers);
bool peers_are_awaited(const struct peers *peers);

/* We were frozen for @stall ns, so that much of the silence was not theirs. */
void peers_excuse(struct peers *peers, uint64_t stall);

/* Word of a manager, from itself or from the master. Anyone can forge it, so it is checked. */
void peers_hear_of(struct peers *peers, const struct sm_info *rumour);
/* Whether there has just been word of one that has not answered yet. */
bool peers_have_stranger(const struct peers *peers);
/* Whether one of those would take part in the election, but the model has no such manager. */
bool peers_lack_stranger(const struct peers *peers);

/* The remote SMs last until the next call. The flags are left false. */
struct ballot peers_ballot(struct peers *peers);

/* Those that answer, whether they count or not. The list lasts until the next call. */
size_t peers_describe(void *arg, const struct sm_info **others);

size_t peers_count(const struct peers *peers);
struct peer *peers_find(const struct peers *peers, uint64_t guid);
/* NULL for NULL. */
struct peer *peers_find_remote_sm(const struct peers *peers, const struct remote_sm *remote_sm);

/* Whether allowed_sm_guids lets @guid take part. */
bool peers_allow(const struct peers *peers, uint64_t guid);

/* It has just handed over, so what it said before is void. */
void peer_note_resigned(struct peer *peer);

/* Brings its LID, name and route up to date. Returns its port, if the model has it. */
struct port *peer_locate(struct peer *peer);

/* "name" (0x...) */
struct label peer_label(const struct peer *peer);

static inline bool peer_shares_policy(const struct peer *peer)
{
	return peer->stamp.is_present && peer->stamp.is_signed;
}

#endif
