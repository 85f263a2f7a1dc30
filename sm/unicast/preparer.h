/* Between rounds, does the part of the next repair that does not depend on the fault. */
#ifndef SM_UNICAST_PREPARER_H
#define SM_UNICAST_PREPARER_H

struct routes;

struct preparer *preparer_create(struct routes *routes);
void preparer_destroy(struct preparer *self);

/* A round has ended. */
void preparer_note_end(struct preparer *self);

/* The basis for the published routing, to be freed before that is; or NULL if it is not ready. */
struct route_basis *preparer_take(struct preparer *self);

#endif
