/* Stores the SA's state in the database, and replicates it from the master to its standbys. */
#include "sm/sa/reregistration.h"
#include "sm/sa/rows.h"

/* Saving costs time for each row there is, so the pause between two saves grows with them. */
#define SAVE_PAUSE	   (20 * NS_PER_MS)
#define SAVE_PAUSE_PER_ROW (20 * NS_PER_US)

static void save(void *arg)
{
	struct sa *sa = arg;
	struct sa_rows *rows = rows_from_state(sa);

	sa->changes_saved = sa->changes;
	sa->next_save = loop_now(sa->core->loop) + SAVE_PAUSE;
	for (int kind = 0; kind < SA_ROW_KINDS; kind++)
		sa->next_save += rows->of[kind].count * SAVE_PAUSE_PER_ROW;
	store_put_task(sa->core->store, &(struct store_task){ .name = "SA",
							      .write = sa_rows_write,
							      .release = sa_rows_free,
							      .data = rows,
							      .is_state = true });
}

void state_changed(struct sa *sa)
{
	uint64_t now;

	sa->changes++;
	if (sa->reregistration)
		reregistration_note_change(sa->reregistration);
	if (timer_pending(&sa->save))
		return;
	now = loop_now(sa->core->loop);
	timer_start(&sa->save, MAX(sa->next_save, now) - now);
}

void state_stop(struct sa *sa)
{
	if (sa->changes != sa->changes_saved)
		save(sa);
	timer_stop(&sa->save);
	reregistration_destroy(sa->reregistration);
	sa->reregistration = NULL;
}

/* What hosts have registered with us is gone, and the other manager's copy may be behind. */
static void replace_state(struct sa *sa, struct sa_rows *rows)
{
	rows_restore(sa, rows);
	reregistration_ask_all(sa->reregistration);
}

static uint64_t count_changes(void *arg)
{
	struct sa *sa = arg;

	return sa->changes;
}

/* Our clock follows the rows if a lease needs it, since the standby's may be set otherwise. */
static void export(void *arg, struct packer *out)
{
	struct sa *sa = arg;
	struct sa_rows *rows = rows_from_state(sa);
	const struct service_row *services = rows->of[SA_SERVICE_ROWS].rows;
	bool any_lease = false;

	for (size_t i = 0; i < rows->of[SA_SERVICE_ROWS].count; i++)
		any_lease |= services[i].expires_ms != 0;
	sa_rows_pack(rows, out);
	pack_number(out, any_lease ? loop_steady_ms(sa->core->loop) : 0, 8);
	sa_rows_free(rows);
}

static int import(void *arg, struct unpacker *in, struct error *err)
{
	struct sa *sa = arg;
	struct sa_rows *rows = sa_rows_create();
	struct service_row *services;
	uint64_t clock_difference;
	bool is_whole;

	sa_rows_unpack(rows, in);
	clock_difference = loop_steady_ms(sa->core->loop) - unpack_number(in, 8);
	services = rows->of[SA_SERVICE_ROWS].rows;
	for (size_t i = 0; i < rows->of[SA_SERVICE_ROWS].count; i++)
		if (services[i].expires_ms)
			services[i].expires_ms =
				(int64_t)(services[i].expires_ms + clock_difference);
	is_whole = !in->failed;
	if (is_whole)
		replace_state(sa, rows);
	sa_rows_free(rows);
	return is_whole ? 0 : error_set(err, "the copy of the SA's state is damaged");
}

static const struct replicated_section section = {
	.name = "sa",
	.changes = count_changes,
	.export = export,
	.import = import,
};

void sa_adopt(struct sa *sa, const struct sa_table *tables, size_t num_tables)
{
	struct sa_rows *rows = rows_from_tables(sa, tables, num_tables);

	replace_state(sa, rows);
	sa_rows_free(rows);
}

void state_start(struct sa *sa)
{
	struct sa_rows *rows = sa_rows_create();
	bool has_state = store_read(sa->core->store, "groups and services", sa_rows_read, rows);

	timer_init(&sa->save, sa->core->loop, save, sa);
	if (has_state)
		rows_restore(sa, rows);
	sa->reregistration = reregistration_create(sa, has_state);
	sa_rows_free(rows);
	sa->changes_saved = sa->changes;
	timer_stop(&sa->save);
	core_register_section(sa->core, &section, sa);
}
