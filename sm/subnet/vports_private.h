/*
 *   vports.c         when adapters are read, and which virtual ports are managed
 *   vport_scan.c     one reading of one physical port
 *   vport_reports.c  problems and warnings
 */
#ifndef SM_SUBNET_VPORTS_PRIVATE_H
#define SM_SUBNET_VPORTS_PRIVATE_H

#include "sm/subnet/private.h"
#include "sm/subnet/vports.h"

#define SILENCES_TO_REPORT 2

enum scan_depth {
	SCAN_NONE,
	SCAN_ROUTINE, /* nothing is known to have changed, so nobody waits for it */
	SCAN_STATES,  /* of all, and the VPortInfo of those that are not Active */
	SCAN_ALL,
};

/* A physical port that has virtualization, and a cable. */
struct vport_host {
	struct subnet *subnet;
	struct port *port;
	struct vport_scan *scan; /* NULL unless it is being read */
	struct virtualization_info info;
	enum index_place place; /* in VPortInfo, VNodeInfo and VNodeDescription */
	enum scan_depth depth, next_depth;
	const char *surprise;
	uint8_t surprises; /* since a function last stopped or started */
	bool is_in_doubt;  /* until a reading that began after the last surprise has ended */
	bool was_misread;  /* the last surprise came in a reading */
	bool is_left_alone;
	bool has_waiting, has_active, has_nameless; /* functions, at the end of the last reading */
	uint8_t silences;			    /* readings in a row that got no answer */
};

struct vports {
	struct guid_map hosts; /* by port GUID */
	struct timer tick;
	unsigned ticks;
	size_t awaited;	     /* readings that are not routine */
	bool has_duplicates; /* some virtual port may be waiting for another to give up its GUID */
	bool were_managed;
};

static inline bool are_managed(const struct subnet *subnet)
{
	return subnet->core->config->virt_enabled == VIRT_MANAGED;
}

static inline struct vport_host *host_of(const struct subnet *subnet, const struct port *port)
{
	struct vport_host *host = guid_map_get(&subnet->vports->hosts, port->guid);

	return host && host->port == port ? host : NULL;
}

/* vport_reports.c: find_problems and describe of struct subsystem, for a subnet. */
void vport_reports_find(void *self, struct problem_search *search);
void vport_reports_describe(void *self, json_t *status);
void vport_reports_note_scan(struct vport_host *host);

/* vports.c */
bool vports_may_write(const struct vport_host *host);
void vports_drop(struct vport_host *host, struct port *vport, bool is_down);
void vports_note_arrival(struct vport_host *host, struct port *vport);
/* @surprise may be NULL. Without @was_answered the model is as it was. */
void vports_end_scan(struct vport_host *host, bool was_answered, const char *surprise);

/* vport_scan.c */
void vport_scan_start(struct vport_host *host);
/* Frees host->scan, if there is one. */
void vport_scan_stop(struct vport_host *host);
/* Takes @info into the model, unless it shows that the function has been stopped or exchanged. */
bool vport_take_info(struct port *vport, const struct vport_info *info);

#endif
