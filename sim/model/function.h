/* The state of virtual ports, and what the simulator's other parts ask of it. */
#ifndef SIM_MODEL_FUNCTION_H
#define SIM_MODEL_FUNCTION_H

#include "sim/model/network.h"
#include "sim/model/vports.h"

/* Of a physical port. */
struct virtualization {
	struct sim_virtualization how;
	struct port **functions; /* by index; NULL where none runs, and at 0 */
	size_t capacity;
	unsigned top;	     /* the highest index that was ever used */
	uint64_t first_guid; /* of the first function that ever ran */
	struct port *table0; /* holds the separate P_Key table of vport 0 */
	bool enabled, state_change;
};

/* NULL unless @port is a physical end port that has it. */
static inline struct virtualization *virtualization_of(const struct port *port)
{
	return hardware(port)->end ? hardware(port)->end->virtualization : NULL;
}

/* The function at the lowest index above @index, or NULL. */
struct port *function_after(const struct port *port, unsigned index);

#define for_each_function(f, physical)                             \
	for (struct port * (f) = function_after(physical, 0); (f); \
	     (f) = function_after(physical, function_of(f)->index))

/* Whether the port's functions show, and can leave Down. */
bool functions_are_visible(const struct port *port);

/* Brings the functions of @port, if it has any, in line with its state and addresses. */
void functions_follow(struct port *port);

/* As at power-on. */
void functions_initialise(struct port *port);

/* Whether @function is Armed or Active, and should have a LID of its own. */
bool function_is_addressable(const struct port *function);

/* Which of the physical port @end and its functions @envelope is for. NULL if none has the LID. */
struct port *function_addressed(const struct port *end, const struct envelope *envelope);

void virtualization_destroy(struct virtualization *virtualization);
void functions_destroy(struct sim *sim);

#endif
