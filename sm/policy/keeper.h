/*
 * Keeps this manager's policy, and changes it one step at a time. An operator's act is stored, then
 * replicated, then put in force, then answered. Any other change is in force at once and stored in
 * the background, so that a full disk holds up no takeover.
 *
 * Until there is a policy, core->policy is what this manager's own settings say.
 */
#ifndef SM_POLICY_KEEPER_H
#define SM_POLICY_KEEPER_H

#include "sm/core/core.h"
#include "sm/policy/policy.h"

struct keeper;

/* Why the live fabric may know better than the policy. It is stored, and sent to other managers. */
enum policy_doubt {
	DOUBT_NONE,
	DOUBT_FOREIGN, /* the last master did not share its policy */
	DOUBT_MISSED,  /* the last master may have had a later generation */
};

/* What an act must know of the other managers, which ha/ fills in. */
struct replication_view {
	/* Whether one that is in reach has yet to store the latest policy. */
	bool (*is_behind)(void *self);
	/* A new array of those that do not have it, each with "name", "guid" and "reason". */
	json_t *(*list_lacking)(void *self);
	void *self;
};

/* The keeper takes over the JSON. */
struct policy_edit {
	json_t *patch; /* see policy_derive() */
	/* In its place, for an act: makes it in the job, from the generation that it follows. */
	json_t *(*make_patch)(const struct policy *from, struct policy_author *author, void *arg);
	void *arg; /* is in use until the reply */
	enum policy_rank rank;
	struct line who, what;
	/* If not NULL, the edit fails should an item of the patch be other than in this one. */
	const struct policy *base;
	bool is_first;	/* so it fails if a policy has come meanwhile */
	bool is_forced; /* so its partitions replace overridden ones; other items always do */
	json_t *notes;	/* to be stored together with it; may be NULL */
	json_t *reply;	/* members for the reply; may be NULL */
};

struct keeper *keeper_create(struct core *core);
/* Answers all who wait. Call it before the higher subsystems are destroyed, and the next after. */
void keeper_stop(struct keeper *keeper);
void keeper_destroy(struct keeper *keeper);
void keeper_set_replication(struct keeper *keeper, const struct replication_view *view);
/* The name under which this manager's changes are listed. */
void keeper_set_name(struct keeper *keeper, const char *name);

/* The newest, and the one that core->policy belongs to. NULL if there is none yet. */
const struct policy *keeper_latest(const struct keeper *keeper);
const struct policy *keeper_in_force(const struct keeper *keeper);
/* The latest with the overrides. It comes into force when no act is being replicated, which
 * leads to a round. */
const struct policy *keeper_effective(const struct keeper *keeper);

/* Whether the latest is on the disk; and why storing has last failed, or NULL. */
bool keeper_has_stored(const struct keeper *keeper);
const char *keeper_trouble(const struct keeper *keeper);

/* Whether a change is under way that is not an act. */
bool keeper_is_catching_up(const struct keeper *keeper);

/*
 * The reply has "error", or else "generation" and "not_replicated". NULL with the reason if too
 * many changes are waiting.
 */
struct deferred_reply *keeper_edit(struct keeper *keeper, const struct policy_edit *edit,
				   struct error *err);

/* Another manager's policy. */
struct policy_offer {
	const void *text;
	size_t size;
	uint64_t id; /* or else it is ignored */
	bool may_merge;
	enum policy_doubt doubt; /* of that manager, which goes with a first policy */
};

/* It replaces a policy that it includes. With any other it may be merged. */
void keeper_offer(struct keeper *keeper, const struct policy_offer *offer);

/*
 * Puts the items of @patch in force without changing the policy, each until an act here
 * replaces it. That is for what the fabric holds while there is DOUBT_MISSED. Takes over @patch.
 */
void keeper_override(struct keeper *keeper, json_t *patch);
bool keeper_overrides(const struct keeper *keeper, enum item item);

/* Another manager has read or stored some of the policy, or is out of reach. */
void keeper_note_progress(struct keeper *keeper);

enum policy_doubt keeper_doubt(const struct keeper *keeper);
void keeper_set_doubt(struct keeper *keeper, enum policy_doubt doubt);

/* Notes are this manager's own, and are stored with the policy. Setting takes over @value. */
const json_t *keeper_note(const struct keeper *keeper, const char *name);
void keeper_set_note(struct keeper *keeper, const char *name, json_t *value);

#endif
