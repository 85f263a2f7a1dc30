/*
 * Stands in for a subnet manager of a capture. It answers SMInfo and the SA's queries, represses
 * traps, and hands over to a standby that outranks it. It writes nothing to any device.
 */
#ifndef SIM_MODEL_STAND_IN_H
#define SIM_MODEL_STAND_IN_H

#include "fabric/capture.h"
#include "mad/endpoint.h"
#include "mad/sa_records.h"

/* @info is what the manager on @end answered. Its SM_Key becomes the default one. */
void stand_in_start(struct port *end, const struct sm_info *info, const struct capture *capture);

/* As the death of the process. Does nothing if @end has no stand-in. */
void stand_in_stop(struct port *end);

/* stand_in_sa.c. Answers a request of the SA class from the capture, trusting whoever asks. */
struct captured_paths;
void stand_in_answer_sa(struct mad_endpoint *endpoint, const struct capture *capture,
			const struct captured_paths *paths, const struct mad_message *request);

/* stand_in_paths.c. Notes the LIDs that @fabric has now, which must be those of the capture. */
struct captured_paths *captured_paths_create(const struct fabric *fabric,
					     const struct capture *capture);
void captured_paths_free(struct captured_paths *paths);

/*
 * Turns the query *@path, from the port at @requester_lid, into its answer, and returns the status.
 * A path that the capture lacks is derived from one to the same port, and from the tables.
 */
uint16_t captured_paths_answer(const struct captured_paths *paths, uint64_t mask,
			       uint16_t requester_lid, struct path_record *path);

#endif
