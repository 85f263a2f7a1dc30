/*
 * Tells subscribers what has happened. Notices go into one ring, and each subscription follows it
 * at its own pace with one Report under way, so a slow subscriber holds up nobody and costs
 * nothing.
 */
#ifndef SM_SA_REPORTS_H
#define SM_SA_REPORTS_H

#include "sm/sa/private.h"

struct subscription;

struct reports *reports_create(struct sa *sa);
/* Remove the subscriptions first. */
void reports_destroy(struct reports *reports);

/* Notices so far. */
uint64_t reports_count(const struct reports *reports);

/* Traps 64 and 65, about one of @port's GUIDs; then 66 and 67; then those of devices. */
void reports_announce_port(struct sa *sa, unsigned number, const struct sa_port *port,
			   uint64_t guid);
void reports_announce_group(struct sa *sa, unsigned number, const struct member_record *group);
void reports_forward(struct sa *sa, const struct sa_port *sender, const void *notice);

/* The SA is open again. */
void reports_resume(struct reports *reports);

void reports_cancel(struct subscription *subscription);

#endif
