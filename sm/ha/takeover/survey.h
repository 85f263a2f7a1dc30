/*
 * What the live fabric holds, as far as a new master could change it. A survey only reads. It has a
 * copy of the model, so it outlasts a new discovery, and any one thread may use it once it is done.
 */
#ifndef SM_HA_TAKEOVER_SURVEY_H
#define SM_HA_TAKEOVER_SURVEY_H

#include "mad/sa_records.h"
#include "routing/model/tables.h"
#include "sm/ha/ha.h"

struct surveyed_end {
	struct smp_route route;
	uint16_t *pkeys; /* the table from index 0 on, as far as it was read */
	unsigned num_pkeys;
	bool has_stayed_up; /* so a table without partitions is not just what a reboot has left */
	int64_t seen_until_ms; /* by its LID record; 0 without one, INT64_MAX if it has not left */
};

/* The node->owner of each node of the copy. */
struct surveyed_node {
	bool is_silent;
	struct surveyed_end ends[];
};

struct vl_sample {
	const struct port *port;
	struct qos_tables tables; /* a count is 0 if that table could not be read */
};

/* A path as the master's SA gives it. */
struct path_sample {
	uint64_t source, destination; /* port GUIDs */
	uint64_t service_id;	      /* 0 if none was asked for */
	uint16_t asked_pkey;	      /* the same */
	uint16_t pkey;
	uint8_t sl, mtu;
};

struct sa_samples {
	struct path_sample *paths;
	size_t count;
	/* The tenants' broadcast groups, which the SA lists only to their members. */
	struct member_record *groups;
	size_t num_groups;
	uint64_t own_guid; /* of the port that most of them begin or end at */
	bool has_qos;	   /* as the SA says of itself */
	bool is_silent;
};

struct survey {
	struct fabric *fabric;
	struct vl_sample *vls;
	size_t num_vls;
	struct member_record *groups; /* see sa_list_broadcast_groups() */
	size_t num_groups;
	struct sa_samples sa;
	bool shows_partitions;
	size_t num_silent; /* nodes */
	/* Only with SURVEY_PREVIEW, or the first two with SURVEY_ROUTES. */
	struct route_graph *graph;
	struct route_tables *lfts;
	size_t num_adaptive; /* switches that have adaptive routing enabled */
	size_t num_virtual;  /* ports that have virtual ports enabled */
};

/* PortInfo, QoS tables and groups are always taken. */
#define SURVEY_PKEYS	 1 /* whole tables, if any port shows partitions */
#define SURVEY_ALL_PKEYS 2 /* even if none does */
#define SURVEY_PREVIEW	 4 /* routes, paths and vendors' features, while there is a master */
#define SURVEY_ROUTES	 8 /* just the routes */

struct surveyor;

/* Calls @done from the loop, with a survey to be freed. The surveyor is gone by then. */
struct surveyor *survey_start(struct ha *ha, unsigned scope,
			      void (*done)(struct survey *survey, void *arg), void *arg);
void survey_cancel(struct surveyor *surveyor);
/* Someone is waiting, so it reads as fast as it can. */
void survey_hurry(struct surveyor *surveyor);
void survey_release(struct survey *survey);

static inline struct surveyed_end *surveyed(const struct port *port)
{
	return &((struct surveyed_node *)port->node->owner)->ends[end_port_of(port)->num];
}

/* Whether it is an end port that a manager has set up, and that is in use. */
bool port_is_in_service(const struct port *port);

/* sampler.c: asks the master's SA for paths. */
struct sampler *sampler_start(struct ha *ha, struct survey *survey, void (*done)(void *arg),
			      void *arg);
void sampler_free(struct sampler *sampler);
struct sa_samples sa_samples_copy(const struct sa_samples *sa);
void sa_samples_clear(struct sa_samples *sa);

/* Adds the groups that only survey->sa has to survey->groups. */
void survey_add_sampled_groups(struct survey *survey);

#endif
