/*
 * What all subsystems share: their surroundings, the manager's role, the event log, and the lists
 * through which lower ones reach higher ones without knowing them.
 */
#ifndef SM_CORE_CORE_H
#define SM_CORE_CORE_H

#include "db/store.h"
#include "mad/smp.h"
#include "sm/core/section.h"
#include "sm/core/subsystem.h"
#include "util/log.h"

struct sm_config;
struct subnet_settings;

/* A reload replaces the contents of config, and policy/ replaces policy. The rest never change. */
struct core {
	struct loop *loop;
	const struct sm_config *config;
	struct store *store;
	struct mad_endpoint *endpoint;
	struct smp_client *smps;
	const struct subnet_settings *policy; /* what is in force */
};

/* Finer than SMInfo's states. Only role_enter() in ha/ changes it. */
enum role {
	ROLE_DISCOVERING,
	ROLE_STANDBY,
	ROLE_NOT_ACTIVE,
	ROLE_LEAVING,	       /* it has handed over, and is about to stop */
	ROLE_MASTER_ELECT,     /* master, but it must first read the fabric */
	ROLE_MASTER_CONTESTED, /* master, but so is another */
	ROLE_MASTER,	       /* the only role that may write */
	ROLE_OBSERVER,	       /* never a manager */
};

struct core *core_create(const struct core *surroundings, const struct sm_info *self,
			 enum role role);
void core_destroy(struct core *core);

enum role core_role(const struct core *core);
bool core_may_write(const struct core *core);
/* Whether it follows every change, reads counters and records events: as master, or as observer. */
bool core_may_monitor(const struct core *core);

static inline bool core_is_observer(const struct core *core)
{
	return core_role(core) == ROLE_OBSERVER;
}

/* As status gives it: that of SMInfo, or "observer". */
const char *core_state_name(const struct core *core);
/* For messages: the name of its state, or "one of two masters". */
const char *core_role_name(const struct core *core);
/* This manager's SMInfo. */
const struct sm_info *core_self(const struct core *core);

/* For ha/ alone. */
void core_set_role(struct core *core, enum role role);
void core_set_priority(struct core *core, unsigned priority);
void core_count_activity(struct core *core);

/* Subsystems hear of changes in the order in which they register, so the lowest goes first. */
void core_register(struct core *core, const struct subsystem *subsystem, void *self);
void core_register_section(struct core *core, const struct replicated_section *section, void *self);
/* Registers a section that is also a blob of that name in the database, and imports that blob. */
void core_restore_section(struct core *core, const struct replicated_section *section, void *self);
/* Before subsystems are destroyed: none is called any more. */
void core_unregister_all(struct core *core);

void core_post_change(struct core *core, const struct change *change);
/* As in core_post(core, CHANGE_NODE_LEFT, .node = node). */
#define core_post(core, ...) core_post_change(core, &(struct change){ .kind = __VA_ARGS__ })

/* These put their question to every subsystem. */
bool core_is_busy(const struct core *core);
bool core_has_work_ahead(const struct core *core);
void core_describe(const struct core *core, json_t *status);
void core_find_problems(const struct core *core, struct problem_search *search);
void core_find_unexplained(const struct core *core, struct problem_search *search);

/* NULL if no subsystem has it. Sets *@self to the pointer that its functions need. */
const struct control_command *core_find_command(const struct core *core, const char *name,
						void **self);

/* Ends with one that has no ops. */
const struct bound_section *core_sections(const struct core *core);

/* What those who wait for the standbys must know of them, which ha/ fills in. */
struct standby_view {
	/* Whether one that is copying from us has yet to import that many changes of @section. */
	bool (*is_behind)(void *self, const struct replicated_section *section, uint64_t changes);
	void *self;
};

void core_set_standbys(struct core *core, const struct standby_view *view);
bool core_standby_is_behind(const struct core *core, const struct replicated_section *section,
			    uint64_t changes);

/* Logs an event and stores it. @about and @peer may be NULL; port 0 stands for its node. */
void journal(const struct core *core, int level, const char *kind, const struct port *about,
	     const struct port *peer, const char *format, ...) PRINTF_LIKE(6, 7);
/* The same for one that may be about a node that has left. Takes over the message. */
void journal_record(const struct core *core, const struct event_record *event);
/* An event keeps the pointer to its kind. This gives one that lasts as long as the process. */
const char *journal_lasting_kind(const char *kind);

#endif
