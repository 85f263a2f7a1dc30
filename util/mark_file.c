/* One job at a time brings the file closer to what is wanted. */
#include "util/mark_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/replace_file.h"

struct mark_file {
	struct loop *loop;
	char *path;
	void (*removed)(void *arg);
	void *arg;
	uint64_t wanted;
	uint64_t held;	 /* by the file, or about to be; 0 once it is gone */
	bool must_sync;	 /* or a power cut could bring the file back */
	struct job *job; /* which reads path and held */
	bool job_removes;
};

/* A file that is cut short holds another number, so this needs no care. */
static void write_file(void *arg)
{
	const struct mark_file *mark = arg;
	FILE *out = fopen(mark->path, "we");

	if (!out)
		return;
	fprintf(out, "%016" PRIx64 "\n", mark->held);
	fclose(out);
}

/* If that fails, so will the attempt of the next start. */
static void remove_file(void *arg)
{
	unlink(((struct mark_file *)arg)->path);
}

static void sync_folder(void *arg)
{
	sync_folder_of(((struct mark_file *)arg)->path);
}

static void on_done(void *arg);

static void go_on(struct mark_file *mark)
{
	void (*work)(void *arg) = NULL;

	if (mark->job)
		return;
	mark->job_removes = mark->held && !mark->wanted;
	if (mark->job_removes) {
		work = remove_file;
	} else if (mark->must_sync) {
		mark->must_sync = false;
		work = sync_folder;
	} else if (mark->held != mark->wanted) {
		mark->held = mark->wanted;
		work = write_file;
	}
	if (work)
		mark->job = job_start(mark->loop, work, on_done, mark);
}

static void on_done(void *arg)
{
	struct mark_file *mark = arg;

	mark->job = NULL;
	if (mark->job_removes) {
		mark->held = 0;
		mark->must_sync = true;
		mark->removed(mark->arg);
	}
	go_on(mark);
}

struct mark_file *mark_file_open(struct loop *loop, const char *path, uint64_t *found,
				 void (*removed)(void *arg), void *arg)
{
	struct mark_file *mark = xmalloc(sizeof(*mark));
	FILE *in = fopen(path, "re");
	char line[32];

	*mark = (struct mark_file){
		.loop = loop, .path = xstrdup(path), .removed = removed, .arg = arg
	};
	*found = 0;
	if (!in)
		return mark;
	if (fgets(line, sizeof(line), in) && !unlink(path))
		*found = strtoull(line, NULL, 16);
	fclose(in);
	sync_folder(mark);
	return mark;
}

void mark_file_set(struct mark_file *mark, uint64_t number)
{
	mark->wanted = number;
	go_on(mark);
}

bool mark_file_is_gone(const struct mark_file *mark)
{
	return !mark->held;
}

void mark_file_close(struct mark_file *mark, uint64_t number)
{
	if (mark->job)
		job_cancel(mark->job);
	mark->held = number;
	write_file(mark);
	free(mark->path);
	free(mark);
}
