/* weft backup and weft restore. */
#include <stdlib.h>
#include <unistd.h>

#include "diag/config/backup_file.h"
#include "diag/config/commands.h"
#include "util/json.h"
#include "util/state_dir.h"

static const char *take_file(const struct invocation *call)
{
	const char *path = call->argv[optind];

	if (optind++ == call->argc)
		command_usage_error(call, "name the backup's file");
	command_no_more_arguments(call);
	return path;
}

static int report(const struct invocation *call, const char *dir, const char *path,
		  const char *words)
{
	if (call->json)
		command_print_json(json_pack("{s:o, s:o}", "state_dir", json_line(dir), "file",
					     json_line(path)));
	else
		puts(words);
	return EXIT_SUCCESS;
}

static int run_backup(struct invocation *call)
{
	static const struct option flags[] = { COMMON_FLAGS };
	const char *path, *dir;
	struct error err;

	command_next_flag(call, "", flags);
	path = take_file(call);
	dir = state_dir_find(call->state_dir);
	if (backup_write(dir, path, &err))
		return command_fail(&err);
	return report(call, dir, path,
		      "Backed up. The file has the fabric's keys, so keep it private.");
}

static int run_restore(struct invocation *call)
{
	static const struct option flags[] = { { "force", no_argument, NULL, 'f' }, COMMON_FLAGS };
	const char *path, *dir;
	bool force = false;
	struct error err;
	int lock, result;

	while (command_next_flag(call, "f", flags) != -1)
		force = true;
	path = take_file(call);
	dir = state_dir_path(call->state_dir);
	lock = state_dir_lock(dir, &err);
	if (lock < 0)
		return command_fail(&err);
	if (!force && backup_would_replace(dir))
		result = error_set(
			&err, "%s has a manager's state already; to replace it, add --force", dir);
	else
		result = backup_restore(path, dir, &err);
	close(lock);
	return result ? command_fail(&err) :
			report(call, dir, path, "Restored. You can start weftd now.");
}

const struct command backup_command = {
	.name = "backup",
	.summary = "Copy weftd's state folder into one file",
	.help = "Usage: weft backup [--json] FILE\n\n"
		"The file has the database, the policy with its history, and the keys. Only its\n"
		"owner can read it. weftd may be running. Its configuration files are not part\n"
		"of the state folder.\n\n"
		"Example:\n  weft backup /root/weft.backup\n",
	.run = run_backup,
};

const struct command restore_command = {
	.name = "restore",
	.summary = "Fill a state folder from a backup",
	.help = "Usage: weft restore [--force] [--json] FILE\n"
		"  -f, --force         replace the state that the folder has\n\n"
		"weftd must be stopped. If another manager, or the live fabric, has a later\n"
		"policy than the backup, that one stays in force.\n\n"
		"Example:\n  weft restore /root/weft.backup && systemctl start weftd\n",
	.run = run_restore,
};
