/*
 * A new master must read all tables before it can repair them, which takes longer than discovery.
 * If cables were lost while there was no master, it first reads only the blocks that it needs to
 * take hosts' traffic around them, and writes those; see routing/repair/bypass.h.
 */
#ifndef SM_UNICAST_FIRST_AID_H
#define SM_UNICAST_FIRST_AID_H

#include "routing/model/tables.h"

struct first_aid;
struct routes;

struct first_aid *first_aid_create(struct routes *routes);
void first_aid_destroy(struct first_aid *aid);

/* For a new round. Returns false if there is nothing for it to do. */
bool first_aid_begin(struct first_aid *aid);

/* Call it whenever nothing is pending. Returns false when it has ended. */
bool first_aid_proceed(struct first_aid *aid);

/* The round's graph is about to go. */
void first_aid_stop(struct first_aid *aid);

/*
 * The repair starts from the entries as they were found, so that it chooses as it would have, and
 * remembers where they belong. These are kept until first_aid_forget().
 */
bool first_aid_has_written(const struct first_aid *aid);
void first_aid_take_back(const struct first_aid *aid, struct route_tables *tables);
void first_aid_forget(struct first_aid *aid);

#endif
