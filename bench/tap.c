/*
 * Preloaded into any subnet manager, this counts the SMPs that it sends in the file $SMP_TAP, which
 * holds one struct tally. It makes no system call for each, so it hardly slows the manager.
 */
#include <dlfcn.h>
#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PORT_STATE_BYTE 32

struct tally {
	atomic_ullong smps, sets, table_sets, state_changes;
	atomic_ullong last_set_us, last_table_us; /* since 1970 */
	atomic_ullong first_table_us;		  /* since the script last made it 0 */
};

static struct tally *tally;
static int (*real_send)(int port, int agent, void *umad, int length, int timeout_ms, int retries);

__attribute__((constructor)) static void map_tally(void)
{
	const char *path = getenv("SMP_TAP");
	int fd = path ? open(path, O_RDWR) : -1;

	real_send = dlsym(RTLD_NEXT, "umad_send");
	if (fd < 0 || ftruncate(fd, sizeof(*tally)))
		abort();
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tally == MAP_FAILED)
		abort();
	close(fd);
}

static void count_set(const struct umad_smp *smp)
{
	unsigned attribute = be16toh(smp->attr_id);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	tally->sets++;
	tally->last_set_us = now.tv_sec * 1000000ull + now.tv_nsec / 1000;
	if (attribute == UMAD_SM_ATTR_PORT_INFO && smp->data[PORT_STATE_BYTE] & 0xf)
		tally->state_changes++;
	if (attribute == UMAD_SM_ATTR_LINEAR_FT) {
		tally->table_sets++;
		tally->last_table_us = tally->last_set_us;
		if (!tally->first_table_us)
			tally->first_table_us = tally->last_set_us;
	}
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct umad_smp *smp = umad_get_mad(umad);

	if (smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    smp->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED) {
		tally->smps += smp->method == UMAD_METHOD_GET || smp->method == UMAD_METHOD_SET;
		if (smp->method == UMAD_METHOD_SET)
			count_set(smp);
	}
	return real_send(portid, agentid, umad, length, timeout_ms, retries);
}
