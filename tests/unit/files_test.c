/* The state folder, files that are replaced whole, and reports about files. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "util/line_reader.h"
#include "util/replace_file.h"
#include "util/report.h"
#include "util/state_dir.h"

TEST(a_state_folder_may_be_longer_than_a_sockets_address)
{
	struct error dir, path, err;
	int listener, client;
	struct stat st;

	error_format(&dir, "%s/%0100d/%0100d", unit_scratch_dir(), 1, 2);
	ck_assert_int_ge(state_dir_lock(dir.text, &err), 0);
	ck_assert_int_eq(state_dir_connect(dir.text, STATE_CONTROL_SOCKET), -1);
	ck_assert_int_eq(errno, ENOENT);

	listener = state_dir_listen(dir.text, STATE_CONTROL_SOCKET, 0660, &err);
	ck_assert_msg(listener >= 0, "%s", err.text);
	error_format(&path, "%s/" STATE_CONTROL_SOCKET, dir.text);
	ck_assert(!stat(path.text, &st));
	ck_assert_uint_eq(st.st_mode, S_IFSOCK | 0660);
	client = state_dir_connect(dir.text, STATE_CONTROL_SOCKET);
	ck_assert_int_ge(client, 0);
	ck_assert_int_ge(accept(listener, NULL, NULL), 0);
}

static void write_text(FILE *out, const void *text)
{
	fputs(text, out);
}

TEST(a_full_disk_leaves_the_old_file_and_no_draft)
{
	struct error path, draft, err;
	struct line_reader reader;
	struct rlimit usual;
	int result;

	error_format(&path, "%s/keys", unit_scratch_dir());
	error_format(&draft, "%s.new", path.text);
	ck_assert(!replace_file(path.text, 0600, write_text, "old", &err));

	/* No assertion meanwhile, since Check writes each to a file. */
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, usual.rlim_max });
	result = replace_file(path.text, 0600, write_text, "much longer", &err);
	setrlimit(RLIMIT_FSIZE, &usual);

	ck_assert_int_eq(result, -1);
	assert_contains(err.text, strerror(EFBIG));
	ck_assert_int_eq(access(draft.text, F_OK), -1);
	ck_assert(!line_reader_open_path(&reader, path.text, 1, &err));
	ck_assert_str_eq(reader.text, "old");
	line_reader_close(&reader);
}

TEST(a_flood_of_warnings_is_counted_and_hides_no_error)
{
	struct report report = { 0 };

	for (unsigned line = 1; line <= 500; line++)
		report_warning(&report, (struct place){ "f", line, 0 }, "odd");
	report_add(&report, LOG_ERR, (struct place){ "f", 501, 7 }, "wrong");
	ck_assert_uint_eq(report.warnings, 500);
	ck_assert_uint_eq(report.count, REPORT_MAX_LINES + 2);
	ck_assert_str_eq(report.lines[0].text, "f:1: odd");
	ck_assert_str_eq(report.lines[REPORT_MAX_LINES].text, "further warnings are not listed");
	ck_assert_str_eq(report.lines[REPORT_MAX_LINES + 1].text, "f:501:7: wrong");
	report_clear(&report);
}
