/* Blob and section are both one byte. */
#include "sm/core/stored_flag.h"

#include "util/alloc.h"

struct stored_flag {
	struct core *core;
	struct replicated_section section;
	void (*imported)(bool is_set, void *arg);
	void *arg;
	uint8_t is_set;
	uint64_t changes;
};

bool stored_flag_is_set(const struct stored_flag *flag)
{
	return flag->is_set;
}

void stored_flag_put(struct stored_flag *flag, bool is_set)
{
	if (is_set == flag->is_set)
		return;
	flag->is_set = is_set;
	flag->changes++;
	store_put_blob(flag->core->store, flag->section.name, &flag->is_set, 1);
}

static uint64_t count_changes(void *self)
{
	return ((const struct stored_flag *)self)->changes;
}

static void export(void *self, struct packer *out)
{
	pack_number(out, stored_flag_is_set(self), 1);
}

static int import(void *self, struct unpacker *in, struct error *err)
{
	struct stored_flag *flag = self;

	stored_flag_put(flag, unpack_number(in, 1));
	if (flag->imported)
		flag->imported(flag->is_set, flag->arg);
	return 0;
}

struct stored_flag *stored_flag_create(struct core *core, const char *name,
				       void (*imported)(bool is_set, void *arg), void *arg)
{
	struct stored_flag *flag = xmalloc(sizeof(*flag));

	*flag = (struct stored_flag){ .core = core,
				      .section = { .name = name,
						   .changes = count_changes,
						   .export = export,
						   .import = import,
						   .is_optional = true },
				      .imported = imported,
				      .arg = arg };
	core_restore_section(core, &flag->section, flag);
	return flag;
}

void stored_flag_destroy(struct stored_flag *flag)
{
	free(flag);
}
