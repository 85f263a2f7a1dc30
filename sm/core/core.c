/* The role, and the lists of subsystems and of replicated sections. */
#include "sm/core/core.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/json.h"

#define REGISTRY_SIZE 32

struct registration {
	const struct subsystem *ops;
	void *self;
};

struct core_state {
	struct core core;
	enum role role;
	struct sm_info self;
	size_t num_subsystems, num_sections;
	struct registration subsystems[REGISTRY_SIZE];
	struct bound_section sections[REGISTRY_SIZE + 1];
	struct standby_view standbys;
};

#define state_of(core) container_of(core, struct core_state, core)

#define for_each_subsystem_with(hook, each, core)                                            \
	for (const struct registration *(each) = state_of(core)->subsystems;                 \
	     (each) < state_of(core)->subsystems + state_of(core)->num_subsystems; (each)++) \
		if ((each)->ops->hook)

struct core *core_create(const struct core *surroundings, const struct sm_info *self,
			 enum role role)
{
	struct core_state *state = xmalloc(sizeof(*state));

	*state = (struct core_state){ .core = *surroundings, .self = *self };
	core_set_role(&state->core, role);
	return &state->core;
}

void core_destroy(struct core *core)
{
	free(state_of(core));
}

enum role core_role(const struct core *core)
{
	return state_of(core)->role;
}

bool core_may_write(const struct core *core)
{
	return core_role(core) == ROLE_MASTER;
}

bool core_may_monitor(const struct core *core)
{
	return core_may_write(core) || core_is_observer(core);
}

const char *core_state_name(const struct core *core)
{
	return core_is_observer(core) ? "observer" : sm_state_name(core_self(core)->state);
}

const char *core_role_name(const struct core *core)
{
	return core_role(core) == ROLE_MASTER_CONTESTED ? "one of two masters" :
	       core_is_observer(core)			? "an observer" :
							  core_state_name(core);
}

const struct sm_info *core_self(const struct core *core)
{
	return &state_of(core)->self;
}

void core_set_role(struct core *core, enum role role)
{
	static const enum sm_state states[] = {
		[ROLE_DISCOVERING] = SM_DISCOVERING, [ROLE_STANDBY] = SM_STANDBY,
		[ROLE_NOT_ACTIVE] = SM_NOT_ACTIVE,   [ROLE_LEAVING] = SM_NOT_ACTIVE,
		[ROLE_MASTER_ELECT] = SM_MASTER,     [ROLE_MASTER_CONTESTED] = SM_MASTER,
		[ROLE_MASTER] = SM_MASTER,	     [ROLE_OBSERVER] = SM_NOT_ACTIVE,
	};

	state_of(core)->role = role;
	state_of(core)->self.state = states[role];
}

void core_set_priority(struct core *core, unsigned priority)
{
	state_of(core)->self.priority = priority;
}

void core_count_activity(struct core *core)
{
	state_of(core)->self.activity++;
}

void core_register(struct core *core, const struct subsystem *subsystem, void *self)
{
	struct core_state *state = state_of(core);

	assert(state->num_subsystems < REGISTRY_SIZE);
	state->subsystems[state->num_subsystems++] = (struct registration){ subsystem, self };
}

void core_register_section(struct core *core, const struct replicated_section *section, void *self)
{
	struct core_state *state = state_of(core);

	assert(state->num_sections < REGISTRY_SIZE);
	state->sections[state->num_sections++] = (struct bound_section){ section, self };
}

void core_restore_section(struct core *core, const struct replicated_section *section, void *self)
{
	struct blob_record stored = store_load_blob(core->store, section->name);
	struct error err;

	core_register_section(core, section, self);
	if (stored.data &&
	    section->import(self, &(struct unpacker){ stored.data, stored.size, false }, &err))
		log_warning("in the database, %s; it is ignored", err.text);
	free(stored.data);
}

void core_set_standbys(struct core *core, const struct standby_view *view)
{
	state_of(core)->standbys = *view;
}

bool core_standby_is_behind(const struct core *core, const struct replicated_section *section,
			    uint64_t changes)
{
	const struct standby_view *view = &state_of(core)->standbys;

	return view->is_behind && view->is_behind(view->self, section, changes);
}

void core_unregister_all(struct core *core)
{
	state_of(core)->num_subsystems = 0;
}

void core_post_change(struct core *core, const struct change *change)
{
	for_each_subsystem_with(on_change, each, core)
		each->ops->on_change(each->self, change);
}

bool core_is_busy(const struct core *core)
{
	for_each_subsystem_with(is_busy, each, core)
		if (each->ops->is_busy(each->self))
			return true;
	return false;
}

bool core_has_work_ahead(const struct core *core)
{
	for_each_subsystem_with(has_work_ahead, each, core)
		if (each->ops->has_work_ahead(each->self))
			return true;
	return false;
}

void core_describe(const struct core *core, json_t *status)
{
	for_each_subsystem_with(describe, each, core)
		each->ops->describe(each->self, status);
}

void core_find_problems(const struct core *core, struct problem_search *search)
{
	for_each_subsystem_with(find_problems, each, core)
		each->ops->find_problems(each->self, search);
}

void core_find_unexplained(const struct core *core, struct problem_search *search)
{
	for_each_subsystem_with(find_unexplained, each, core)
		each->ops->find_unexplained(each->self, search);
}

const struct control_command *core_find_command(const struct core *core, const char *name,
						void **self)
{
	for_each_subsystem_with(commands, each, core)
		for (const struct control_command *command = each->ops->commands; command->name;
		     command++) {
			*self = each->self;
			if (!strcmp(command->name, name))
				return command;
		}
	return NULL;
}

const struct bound_section *core_sections(const struct core *core)
{
	return state_of(core)->sections;
}

void problem_keep(struct problem_search *search, const struct node *node)
{
	if (search->kept)
		node_guids_add(search->kept, node);
}

void problem_report(struct problem_search *search, const char *kind, const struct port *port,
		    const char *format, ...)
{
	struct problem problem = { .kind = kind, .port = port };
	va_list args;

	va_start(args, format);
	vsnprintf(problem.line.text, sizeof(problem.line.text), format, args);
	va_end(args);
	search->found(&problem, search->arg);
	search->count++;
	if (port)
		problem_keep(search, port->node);
}

struct line request_author(const json_t *request)
{
	const char *user = json_text_of(request, "user");
	struct line who = { "an operator" };

	if (json_object_get(request, "uid"))
		line_format(&who, *user ? "%.32s (uid %lld)" : "%.32suid %lld", user,
			    json_number_of(request, "uid"));
	return who;
}

void status_warn(json_t *status, const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	json_array_append_new(json_object_get(status, "warnings"), json_line(line));
}
