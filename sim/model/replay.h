/*
 * Makes the simulator a copy of a captured fabric:
 *
 *	struct sim *sim = sim_create(replay_fabric(capture), loop, seed);
 *	sim_replay(sim, capture);
 *
 * The devices start with what the real ones held, and from then on behave as any others here.
 */
#ifndef SIM_MODEL_REPLAY_H
#define SIM_MODEL_REPLAY_H

#include "fabric/capture.h"
#include "sim/model/sim.h"

/*
 * The capture's nodes under their indexes, and its cables. After them comes an adapter for each
 * port that had a link but no known neighbour.
 */
struct fabric *replay_fabric(const struct capture *capture);

/*
 * Call it before any packet is sent. @capture must outlast @sim. Each subnet manager that answered
 * gets a stand-in, until its node loses power or it is dismissed.
 */
void sim_replay(struct sim *sim, const struct capture *capture);

/* Ends the stand-ins on @node, as if they were killed. Returns whether it had any. */
bool sim_dismiss(struct node *node);

/* For the simulator's other parts */

/* Whether the capture has @port's PortInfo, which then fills @info. */
bool replay_port_info(const struct capture_node *captured, const struct port *port,
		      struct port_info *info);

/* What the real device answered to this Get at @end; NULL if it was not asked. */
const struct capture_answer *replay_answer(const struct port *end, enum capture_agent agent,
					   uint16_t attribute, uint32_t modifier);

/* Whether @request is a Get that the real device left unanswered, as @captured says. */
struct packet;
bool replay_drops(const struct packet *request, const struct capture_answer *captured);

/* After power-on: puts back what the real device could do, where the model has no word for it. */
void replay_capabilities(struct node *node);

#endif
