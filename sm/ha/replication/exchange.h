/*
 * The exchange of policies between any two managers. It goes by SMInfo, since a master needs the
 * newest policy before it has given any port a LID.
 *
 * A poll or a handover carries a stamp in the reserved bytes of SMInfo, from byte 24 on, and the
 * answer does too:
 *
 *   "Wft?" in a poll or "Wft!" in an answer (4), STAMP_ flags (1), and the id of the policy (8)
 *   in an answer also: the index size (3), size (4) and digest (8) of a snapshot that has the
 *   policy and the known managers, keys_sign() of the id (8), and a number that stays
 *   the same for as long as the manager has its state folder (4)
 *
 * A manager that is answered with a new id reads that snapshot by Gets of SMInfo, whose modifier is
 * EXCHANGE_READ plus the offset. They carry its SMInfo with the key, and from byte 24 the digest.
 *
 * With hash_number() of the digest and of the reader's own id in that place, they read how the
 * snapshot's contents differ from the reader's policy; see difference.h. That is refused unless it
 * is the policy that the other manager had before.
 */
#ifndef SM_HA_REPLICATION_EXCHANGE_H
#define SM_HA_REPLICATION_EXCHANGE_H

#include "sm/policy/keeper.h"

#define EXCHANGE_READ 0x80000000U

#define STAMP_STORED	   0x01
#define STAMP_CANNOT_STORE 0x02
#define STAMP_APPLIED	   0x04 /* the master has come to rest with this policy in force */
#define STAMP_DOUBT_SHIFT  3	/* two bits of enum policy_doubt */

struct ha;
struct peer;

/* What a peer has said of its policy. */
struct stamp {
	bool is_present; /* so it is Weft, and exchanges policies */
	bool is_signed;	 /* with our M_Key, or we have none */
	uint8_t flags;
	uint64_t id; /* 0 if it has no policy */
	uint64_t digest;
	uint32_t index_size, size, folder;
	uint64_t considered; /* stands for the two policies when it was last read */
	uint64_t failed_at;  /* 0 unless the last reading failed */
};

static inline enum policy_doubt stamp_doubt(const struct stamp *stamp)
{
	return stamp->flags >> STAMP_DOUBT_SHIFT & (DOUBT_FOREIGN | DOUBT_MISSED);
}

struct exchange *exchange_create(struct ha *ha);
/* Drop the peers first. */
void exchange_destroy(struct exchange *exchange);
void exchange_forget_peer(struct exchange *exchange, const struct peer *peer);

/* Each adds the stamp to the SMInfo in @data. */
void exchange_stamp_poll(struct exchange *exchange, uint8_t data[SMP_DATA_SIZE]);
void exchange_stamp_answer(struct exchange *exchange, const struct mad_message *poll,
			   uint8_t data[SMP_DATA_SIZE]);

bool exchange_is_stamped(const struct mad_message *poll);
/* Whether it is stamped with another policy or another doubt than ours. */
bool exchange_poll_differs(const struct exchange *exchange, const struct mad_message *poll);
void exchange_note_poll(struct exchange *exchange, const struct mad_message *poll, uint64_t sender);
void exchange_note_answer(struct exchange *exchange, struct peer *peer, const uint8_t *data);
void exchange_answer_read(struct exchange *exchange, const struct mad_message *request,
			  const struct sm_info *sender);

/* Tells the peers if our stamp has changed, and reads any policy that is new. */
void exchange_review(struct exchange *exchange);

/* Whether a peer may have a policy that should replace ours. The end of that leads to a round. */
bool exchange_is_pending(const struct exchange *exchange);

/* Whether @peer has the policy that we have. */
bool exchange_is_in_step(const struct exchange *exchange, const struct peer *peer);

#endif
