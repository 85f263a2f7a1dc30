/* The note has an object for each manager, by its port GUID. A note never changes in place. */
#include "sm/ha/replication/known.h"

#include "sm/ha/role.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/state_dir.h"
#include "util/when.h"

#define NOTE_APPLIED	 "applied"
#define NOTE_FOLDER	 "folder"
#define NOTE_HAS_MANAGED "has_managed"
#define NOTE_MANAGERS	 "managers"

/* A manager that has been away for longer is forgotten, unless it is awaited. */
#define DAYS_REMEMBERED 7
#define MOST_MANAGERS	64

#define IS_AWAITED     0x01
#define IS_PRESUMED    0x02 /* only ports have named it, so it may be of another kind */
#define HAS_LOST_STATE 0x04
#define HAS_DOUBTED    0x08 /* so it may have written what its policy does not say */

struct record {
	uint64_t guid;
	char name[NODE_DESCRIPTION_MAX + 1];
	uint32_t day;	 /* on which it was last heard of */
	uint32_t folder; /* 0 if it is not known */
	uint64_t shared; /* see known_shared_with() */
	unsigned flags;
};

struct records {
	struct record list[MOST_MANAGERS];
	size_t count;
};

#define for_each_record(record, records)                                 \
	for (__typeof__ (&(records)->list[0])(record) = (records)->list; \
	     (record) < (records)->list + (records)->count; (record)++)

static uint32_t today(const struct ha *ha)
{
	return loop_wall_ms(ha->core->loop) / MS_PER_DAY;
}

static void load(const struct ha *ha, struct records *records)
{
	const char *key;
	json_t *json;

	records->count = 0;
	json_object_foreach((json_t *)keeper_note(ha->keeper, NOTE_MANAGERS), key, json) {
		struct record record = { .guid = strtoull(key, NULL, 0),
					 .day = json_number_of(json, "day"),
					 .folder = json_number_of(json, "folder"),
					 .shared = json_number_of(json, "generation"),
					 .flags = json_number_of(json, "flags") };

		snprintf(record.name, sizeof(record.name), "%s", json_text_of(json, "name"));
		if (records->count < MOST_MANAGERS && record.guid != core_self(ha->core)->guid &&
		    (record.flags & IS_AWAITED || today(ha) <= record.day + DAYS_REMEMBERED))
			records->list[records->count++] = record;
	}
}

static void store(struct ha *ha, const struct records *records)
{
	json_t *managers = json_object();
	char key[24];

	for_each_record(record, records) {
		snprintf(key, sizeof(key), "0x%016" PRIx64, record->guid);
		json_object_set_new(managers, key,
				    json_pack("{s:o, s:I, s:I, s:I, s:i}", "name",
					      json_line(record->name), "day",
					      (json_int_t)record->day, "folder",
					      (json_int_t)record->folder, "generation",
					      (json_int_t)record->shared, "flags", record->flags));
	}
	keeper_set_note(ha->keeper, NOTE_MANAGERS, managers);
}

static struct record *find(struct records *records, uint64_t guid)
{
	for_each_record(record, records)
		if (record->guid == guid)
			return record;
	return NULL;
}

/* Adds @otherwise if there is none with its GUID. In a full list it replaces the last. */
static struct record *find_or_add(struct records *records, const struct record *otherwise)
{
	struct record *record = find(records, otherwise->guid);

	if (record)
		return record;
	records->count = MIN(records->count + 1, MOST_MANAGERS);
	records->list[records->count - 1] = *otherwise;
	return &records->list[records->count - 1];
}

bool known_any(const struct ha *ha)
{
	struct records records;

	load(ha, &records);
	return records.count;
}

void known_load(struct ha *ha)
{
	if (keeper_note(ha->keeper, NOTE_FOLDER) &&
	    !json_is_true(keeper_note(ha->keeper, STATE_POLICY_RESTORED)))
		return;
	keeper_set_note(ha->keeper, NOTE_FOLDER,
			json_integer((uint32_t)hash_number(core_self(ha->core)->guid,
							   loop_wall_ms(ha->core->loop)) |
				     1));
	/* Where the fabric differs from a backup, it is ahead. */
	if (keeper_latest(ha->keeper))
		known_note_applied(ha);
	keeper_set_note(ha->keeper, NOTE_HAS_MANAGED, json_false());
	keeper_set_note(ha->keeper, STATE_POLICY_RESTORED, json_false());
}

uint32_t known_own_folder(const struct ha *ha)
{
	return json_integer_value(keeper_note(ha->keeper, NOTE_FOLDER));
}

bool known_has_managed(const struct ha *ha)
{
	return json_is_true(keeper_note(ha->keeper, NOTE_HAS_MANAGED));
}

void known_note_managing(struct ha *ha)
{
	keeper_set_note(ha->keeper, NOTE_HAS_MANAGED, json_true());
}

uint64_t known_applied(const struct ha *ha)
{
	return json_integer_value(keeper_note(ha->keeper, NOTE_APPLIED));
}

bool known_latest_is_applied(const struct ha *ha)
{
	const struct policy *policy = keeper_latest(ha->keeper);

	return policy && policy->generation == known_applied(ha);
}

/* If we first meet it as the cause of a doubt, only a policy of its own shows that it has not. */
static bool may_have_lost_state(const struct ha *ha, const struct record *record,
				const struct peer *peer)
{
	if (record->folder)
		return record->folder != peer->stamp.folder;
	return record->flags & IS_AWAITED &&
	       (!peer->stamp.id || exchange_is_in_step(ha->exchange, peer));
}

/* A standby has its master's doubt. */
static bool has_own_doubt(const struct ha *ha, const struct peer *peer, bool is_first)
{
	return stamp_doubt(&peer->stamp) &&
	       (is_first || peer->info.state != SM_STANDBY || !keeper_doubt(ha->keeper));
}

void known_note_answer(struct ha *ha, const struct peer *peer, bool is_first)
{
	struct records records;
	struct record *record;

	load(ha, &records);
	record = find_or_add(&records, &(struct record){ .guid = peer->info.guid });
	if (may_have_lost_state(ha, record, peer))
		record->flags |= HAS_LOST_STATE;
	record->flags &= ~IS_PRESUMED;
	if (has_own_doubt(ha, peer, is_first))
		record->flags |= HAS_DOUBTED;
	if (exchange_is_in_step(ha->exchange, peer) && known_latest_is_applied(ha) &&
	    peer->stamp.flags & STAMP_APPLIED && !record->flags && !keeper_doubt(ha->keeper))
		record->shared = known_applied(ha);
	record->folder = peer->stamp.folder;
	record->day = today(ha);
	snprintf(record->name, sizeof(record->name), "%s", peer->name);
	store(ha, &records);
}

void known_note_applied(struct ha *ha)
{
	keeper_set_note(ha->keeper, NOTE_APPLIED,
			json_integer((json_int_t)keeper_latest(ha->keeper)->generation));
}

int64_t known_shared_with(const struct ha *ha, uint64_t guid)
{
	struct records records;

	load(ha, &records);
	return find(&records, guid) ? (int64_t)find(&records, guid)->shared : -1;
}

/* NULL unless it answers, and its policy can be read. */
static const struct peer *find_present(const struct ha *ha, uint64_t guid)
{
	const struct peer *peer = peers_find(ha->peers, guid);

	return peer && peer->presence == PEER_ANSWERING && peer->stamp.is_signed &&
			       peer->stamp.id && !peer->stamp.failed_at ?
		       peer :
		       NULL;
}

static bool has_told_all(const struct ha *ha, const struct record *record)
{
	return find_present(ha, record->guid) && !(record->flags & (HAS_LOST_STATE | HAS_DOUBTED));
}

bool known_has_told_all(const struct ha *ha, uint64_t guid)
{
	struct records records;

	load(ha, &records);
	return find(&records, guid) && has_told_all(ha, find(&records, guid));
}

void known_await(struct ha *ha, uint64_t guid)
{
	struct record stranger = { .guid = guid,
				   .shared = known_applied(ha),
				   .flags = IS_PRESUMED |
					    (guid == KNOWN_NOBODY ? HAS_LOST_STATE : 0) };
	struct records records;

	load(ha, &records);
	find_or_add(&records, &stranger)->flags |= IS_AWAITED;
	store(ha, &records);
}

void known_await_absent(struct ha *ha)
{
	struct records records;

	load(ha, &records);
	for_each_record(record, &records)
		if (!find_present(ha, record->guid))
			record->flags |= IS_AWAITED;
	store(ha, &records);
}

bool known_awaits_any(const struct ha *ha)
{
	struct records records;

	load(ha, &records);
	for_each_record(record, &records)
		if (record->flags & IS_AWAITED)
			return true;
	return false;
}

uint64_t known_awaited_base(const struct ha *ha)
{
	uint64_t base = known_applied(ha);
	struct records records;

	load(ha, &records);
	for_each_record(record, &records)
		if (record->flags & IS_AWAITED)
			base = MIN(base, record->shared);
	return base;
}

/* One that is in doubt itself may have kept a third one's change, so then all must be heard. */
enum hearing known_hearing(const struct ha *ha)
{
	enum hearing hearing = HEARD_ALL;
	bool has_told = true;
	struct records records;

	load(ha, &records);
	for_each_record(record, &records) {
		has_told &= !(record->flags & IS_AWAITED) || has_told_all(ha, record);
		if (record->guid != KNOWN_NOBODY && !find_present(ha, record->guid))
			hearing = HEARD_SOME;
		else if (record->flags & HAS_LOST_STATE)
			hearing = MIN(hearing, HEARD_SURVIVORS);
	}
	return has_told ? HEARD_ALL : hearing;
}

void known_forget_doubt(struct ha *ha)
{
	struct records records;
	size_t count = 0;

	load(ha, &records);
	for_each_record(record, &records) {
		if (record->flags & IS_PRESUMED)
			continue;
		record->flags = 0;
		records.list[count++] = *record;
	}
	records.count = count;
	store(ha, &records);
}

void known_list_absent(const struct ha *ha, json_t *list)
{
	struct records records;

	load(ha, &records);
	for_each_record(record, &records)
		if (!(record->flags & IS_PRESUMED) && !peers_find(ha->peers, record->guid))
			json_array_append_new(list, json_pack("{s:o, s:o, s:s}", "name",
							      json_line(record->name), "guid",
							      json_guid(record->guid), "reason",
							      "is out of reach"));
}

/* Generations are left out, since each manager counts those that it has stored. */
static void export_managers(void *ha, struct packer *out)
{
	struct records records;

	load(ha, &records);
	pack_number(out, records.count, 1);
	for_each_record(record, &records) {
		pack_number(out, record->guid, 8);
		pack_number(out, record->day, 4);
		pack_number(out, record->folder, 4);
		pack_number(out, record->flags, 1);
		pack_text(out, record->name);
	}
}

static uint64_t digest_of_managers(void *ha)
{
	struct packer out = { 0 };
	uint64_t digest;

	export_managers(ha, &out);
	digest = hash_bytes(0, out.data, out.size);
	free(out.data);
	return digest;
}

static int import_managers(void *ha, struct unpacker *in, struct error *err)
{
	struct records records;

	load(ha, &records);
	for (size_t left = unpack_number(in, 1); left && !in->failed; left--) {
		struct record theirs = { .guid = unpack_number(in, 8) }, *ours;

		theirs.day = unpack_number(in, 4);
		theirs.folder = unpack_number(in, 4);
		theirs.flags = unpack_number(in, 1);
		unpack_text(in, theirs.name, sizeof(theirs.name));
		if (theirs.guid == core_self(((struct ha *)ha)->core)->guid) {
			/* What is awaited from an earlier folder of ours will never come. */
			if (!(theirs.flags & IS_AWAITED && theirs.flags & HAS_LOST_STATE))
				continue;
			theirs = (struct record){ .guid = KNOWN_NOBODY,
						  .flags = theirs.flags | IS_PRESUMED };
		}
		ours = find_or_add(&records, &theirs);
		if (theirs.flags & IS_AWAITED)
			ours->flags |= theirs.flags & ~IS_PRESUMED;
	}
	if (in->failed)
		return error_set(err, "it is cut short");
	store(ha, &records);
	return 0;
}

const struct replicated_section known_section = { "managers", digest_of_managers, export_managers,
						  import_managers, true };
