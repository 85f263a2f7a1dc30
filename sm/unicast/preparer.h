/* Between rounds, does the part of the next repair that does not depend on the fault. */
#ifndef SM_UNICAST_PREPARER_H
#define SM_UNICAST_PREPARER_H

struct route_graph;
struct routes;

struct preparer *preparer_create(struct routes *routes);
void preparer_destroy(struct preparer *self);

/* A round has ended. */
void preparer_note_end(struct preparer *self);

/* The basis for the published routing, to be freed before that is; or NULL if it is not ready. */
struct route_basis *preparer_take_basis(struct preparer *self);

/* Takes over a graph that is up to date, and has the round's switches and end ports. */
void preparer_keep_graph(struct preparer *self, struct route_graph *graph);
/* Patches it for the touched nodes, or drops it if they show more than lost cables. */
void preparer_follow_model(struct preparer *self);
/* Something else may have changed. */
void preparer_drop_graph(struct preparer *self);
/* That graph, to be freed; NULL unless it is what routes_graph_build() would give now. */
struct route_graph *preparer_take_graph(struct preparer *self);

#endif
