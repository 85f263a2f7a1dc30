/*
 * The policy in the state folder. "policy.N" is generation N. "policy" names the present one, and
 * has this manager's notes. Replacing that file is what makes a change happen, all at once.
 */
#ifndef SM_POLICY_ARCHIVE_H
#define SM_POLICY_ARCHIVE_H

#include "sm/policy/policy.h"
#include "util/loop.h"

struct archive;

/*
 * Sets *@policy, to NULL if there is none, and *@notes to a new object. Returns 0, or -1 if the
 * files could not be used and were set aside. @stored is called on the loop after each attempt to
 * store, with NULL or with why it failed.
 */
int archive_open(struct archive **archive, struct loop *loop, const char *dir,
		 struct policy **policy, json_t **notes,
		 void (*stored)(const char *failure, void *arg), void *arg);

/* Stores what is left, if it can. */
void archive_close(struct archive *archive);

/* Stores these in the background, trying until it can or is given others. @policy may be NULL. */
void archive_put(struct archive *archive, const struct policy *policy, const json_t *notes);

/* Whether @policy is the present one on the disk. */
bool archive_holds(const struct archive *archive, const struct policy *policy);
/* Why the last attempt failed, or NULL. */
const char *archive_trouble(const struct archive *archive);

/* These wait for the disk, and may run on any thread. */
struct policy *archive_read(const char *dir, uint64_t generation, struct error *err);
bool archive_has(const char *dir, uint64_t generation);

#endif
