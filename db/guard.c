/* The handler puts a page of zeros where the file's was, and the access is tried again. */
#include "db/guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local volatile sig_atomic_t is_guarded;
static atomic_uint faults;
static size_t page_size;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	if (is_guarded && info->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != MAP_FAILED) {
		faults++;
		return;
	}
	signal(SIGBUS, SIG_DFL);
	raise(SIGBUS);
}

static void install(void)
{
	page_size = sysconf(_SC_PAGESIZE);
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
		  NULL);
}

void db_guard_begin(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t bus;

	pthread_once(&once, install);
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
	is_guarded = true;
}

void db_guard_end(void)
{
	is_guarded = false;
}

unsigned db_guard_faults(void)
{
	return faults;
}
