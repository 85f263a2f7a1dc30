/* One job at a time writes what was last put. */
#include "sm/policy/archive.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "fabric/name_map.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"
#include "util/replace_file.h"
#include "util/state_dir.h"

#define FORMAT		 1
#define MODE		 0640
#define GENERATIONS_KEPT 20
#define RETRY_TIME	 (2 * NS_PER_SEC)

struct contents {
	struct policy *policy;
	json_t *notes;
};

struct archive {
	struct loop *loop;
	char *dir;
	struct contents wanted, writing; /* without notes if there are none such */
	uint64_t stored_id;
	bool is_new; /* the policy that is being written */
	struct job *job;
	struct timer retry;
	struct error outcome, trouble;
	void (*stored)(const char *failure, void *arg);
	void *arg;
};

static void contents_clear(struct contents *contents)
{
	policy_release(contents->policy);
	json_decref(contents->notes);
	*contents = (struct contents){ 0 };
}

static char *path_of(const char *dir, uint64_t generation)
{
	return xasprintf("%s/" STATE_POLICY ".%" PRIu64, dir, generation);
}

bool archive_has(const char *dir, uint64_t generation)
{
	char *path = path_of(dir, generation);
	bool has = !access(path, F_OK);

	free(path);
	return has;
}

struct policy *archive_read(const char *dir, uint64_t generation, struct error *err)
{
	char *path = path_of(dir, generation), *text = NULL;
	struct policy *policy = NULL;
	FILE *file = fopen(path, "re");
	ssize_t size = file ? getline(&text, &(size_t){ 0 }, file) : -1;

	if (size > 0)
		policy = policy_parse(text, size, err);
	else
		error_format(err, "%s", file && feof(file) ? "it is empty" : strerror(errno));
	if (!file && errno == ENOENT)
		error_format(err, "this manager has no generation %" PRIu64 " of the policy",
			     generation);
	else if (!policy)
		error_format(err, "cannot use %s: %s", path, err->text);
	if (file)
		fclose(file);
	free(text);
	free(path);
	return policy;
}

static void print_text(FILE *out, const void *text)
{
	fputs(text, out);
}

static void print_json(FILE *out, const void *json)
{
	json_dumpf(json, out, JSON_COMPACT);
}

/* Whether it is the generation before or after one of the last changes that were not routine. */
static bool is_landmark(const json_t *history, uint64_t generation)
{
	unsigned left = GENERATIONS_KEPT / 2;

	for (size_t i = json_array_size(history); i-- && left;) {
		const json_t *entry = json_array_get(history, i);

		if (json_flag_of(entry, "routine"))
			continue;
		if ((uint64_t)json_number_of(entry, "generation") - generation <= 1)
			return true;
		left--;
	}
	return false;
}

/* Also removes a later generation, which a change that failed has left. */
static void prune(const char *dir, const struct policy *present)
{
	json_t *history = policy_history(present);
	struct dirent **names;
	int count = scandir(dir, &names, NULL, versionsort), kept = 0;
	size_t prefix = strlen(STATE_POLICY ".");

	for (int i = count - 1; i >= 0; free(names[i--])) {
		uint64_t generation;
		char *path;

		if (strncmp(names[i]->d_name, STATE_POLICY ".", prefix) != 0 ||
		    !text_to_number(names[i]->d_name + prefix, UINT64_MAX, &generation) ||
		    (generation <= present->generation &&
		     (kept++ < GENERATIONS_KEPT || is_landmark(history, generation))))
			continue;
		path = path_of(dir, generation);
		unlink(path);
		free(path);
	}
	if (count >= 0)
		free(names);
	json_decref(history);
}

static void tidy_up(const char *dir, const struct policy *policy)
{
	struct error err;

	prune(dir, policy);
	if (name_map_publish(policy->settings->names, dir, &err))
		log_warning("commands will not show weftd's node names: %s", err.text);
}

static void write_contents(void *arg)
{
	struct archive *archive = arg;
	const struct policy *policy = archive->writing.policy;
	json_int_t generation = policy ? (json_int_t)policy->generation : 0;
	json_t *head = json_pack("{s:i, s:I, s:O}", "version", FORMAT, "generation", generation,
				 "notes", archive->writing.notes);
	char *body = path_of(archive->dir, generation),
	     *path = xasprintf("%s/" STATE_POLICY, archive->dir);
	bool is_new = policy && archive->is_new;

	archive->outcome.text[0] = '\0';
	if ((!is_new || !replace_file(body, MODE, print_text, policy->text, &archive->outcome)) &&
	    !replace_file(path, MODE, print_json, head, &archive->outcome) && is_new)
		tidy_up(archive->dir, policy);
	json_decref(head);
	free(body);
	free(path);
}

static void take_wanted(struct archive *archive)
{
	archive->writing = archive->wanted;
	archive->wanted = (struct contents){ 0 };
	archive->is_new = !archive_holds(archive, archive->writing.policy);
}

static void on_written(void *arg);

static void write_next(void *arg)
{
	struct archive *archive = arg;

	if (archive->job || !archive->wanted.notes)
		return;
	timer_stop(&archive->retry);
	take_wanted(archive);
	archive->job = job_start(archive->loop, write_contents, on_written, archive);
}

static void on_written(void *arg)
{
	struct archive *archive = arg;
	bool is_last = !archive->wanted.notes;

	archive->job = NULL;
	archive->trouble = archive->outcome;
	if (!archive_trouble(archive)) {
		archive->stored_id = archive->writing.policy ? archive->writing.policy->id : 0;
	} else if (is_last) {
		archive->wanted = archive->writing;
		archive->writing = (struct contents){ 0 };
		timer_start(&archive->retry, RETRY_TIME);
	}
	contents_clear(&archive->writing);
	if (is_last)
		archive->stored(archive_trouble(archive), archive->arg);
	else
		write_next(archive);
}

void archive_put(struct archive *archive, const struct policy *policy, const json_t *notes)
{
	contents_clear(&archive->wanted);
	archive->wanted = (struct contents){ policy_hold(policy), json_copy((json_t *)notes) };
	write_next(archive);
}

bool archive_holds(const struct archive *archive, const struct policy *policy)
{
	return policy && policy->id == archive->stored_id;
}

const char *archive_trouble(const struct archive *archive)
{
	return archive->trouble.text[0] ? archive->trouble.text : NULL;
}

static int load(const char *dir, const char *path, struct contents *contents, struct error *err)
{
	json_error_t why;
	json_t *head = json_load_file(path, 0, &why);
	json_int_t generation = json_number_of(head, "generation");
	int result = 0;

	if (json_number_of(head, "version") != FORMAT ||
	    !json_is_object(json_object_get(head, "notes")))
		result = error_set(err, "cannot use %s: %s", path,
				   head ? "it is not of version 1" : why.text);
	else if (generation && !(contents->policy = archive_read(dir, generation, err)))
		result = -1;
	else
		contents->notes = json_incref(json_object_get(head, "notes"));
	json_decref(head);
	return result;
}

int archive_open(struct archive **archive, struct loop *loop, const char *dir,
		 struct policy **policy, json_t **notes,
		 void (*stored)(const char *failure, void *arg), void *arg)
{
	char *path = xasprintf("%s/" STATE_POLICY, dir), *aside = xasprintf("%s.damaged", path);
	struct contents found = { 0 };
	struct error err;
	int result = access(path, F_OK) ? 0 : load(dir, path, &found, &err);

	if (result)
		log_warning(
			"%s; %sweftd takes the policy from another manager, or from the live fabric",
			err.text,
			rename(path, aside) ? "" :
					      "the file " STATE_POLICY " is kept as " STATE_POLICY
					      ".damaged, and ");
	*policy = found.policy;
	*notes = found.notes ? found.notes : json_object();
	*archive = xmalloc(sizeof(**archive));
	**archive = (struct archive){ .loop = loop,
				      .dir = xstrdup(dir),
				      .stored_id = found.policy ? found.policy->id : 0,
				      .stored = stored,
				      .arg = arg };
	timer_init(&(*archive)->retry, loop, write_next, *archive);
	free(aside);
	free(path);
	return result;
}

void archive_close(struct archive *archive)
{
	timer_stop(&archive->retry);
	if (archive->job)
		job_cancel(archive->job);
	if (archive->wanted.notes) {
		contents_clear(&archive->writing);
		archive->stored_id = 0; /* the job may have replaced it */
		take_wanted(archive);
	}
	if (archive->writing.notes)
		write_contents(archive);
	contents_clear(&archive->writing);
	free(archive->dir);
	free(archive);
}
