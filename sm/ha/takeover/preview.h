/* A standby's preview of a takeover, and whether it may displace the master unasked. */
#ifndef SM_HA_TAKEOVER_PREVIEW_H
#define SM_HA_TAKEOVER_PREVIEW_H

#include "sm/ha/takeover/survey.h"

struct peer;

struct preview *preview_create(struct ha *ha);
void preview_destroy(struct preview *preview);

/* Call it every ROLE_TICK. */
void preview_tick(struct preview *preview);

/* Another manager is master; NULL if this one is about to be. */
void preview_note_master(struct preview *preview, const struct peer *master);

/* Whether the first preview under @master, which may be NULL, is yet to come and worth the wait. */
bool preview_is_warming(const struct preview *preview, const struct peer *master);

/* Whether @master must be left in charge, though this manager outranks it. */
bool preview_holds_back(const struct preview *preview, const struct peer *master);
/*
 * Whether to tell other kinds of manager that this one is not active. OpenSM hands over to any
 * better one that it sees, even while that is discovering, and so before it has had a preview.
 */
bool preview_must_hide(const struct preview *preview);
/* The operator has spoken, so it no longer does. */
void preview_consent(struct preview *preview);

/* See ha_live_settings(). */
const struct subnet_settings *preview_live_settings(const struct preview *preview);

/* What the last master's SA has answered, until this manager has come to rest in its place. */
struct sa_samples *preview_samples(struct preview *preview);

#endif
