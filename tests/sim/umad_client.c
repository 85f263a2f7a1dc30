/*
 * A plain libibumad program that checks, under weft-sim exec, what only a real descriptor shows.
 * With a count, it instead holds that many descriptors open at once and uses each. With "mistakes"
 * it makes some, which are violations.
 */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAD_SIZE    256
#define TABLE_SIZE  100000
#define PATIENCE_MS 60000

#define expect(condition)                                                       \
	do {                                                                    \
		if (!(condition)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
			exit(EXIT_FAILURE);                                     \
		}                                                               \
	} while (0)

static _Alignas(uint64_t) char buffer[sizeof(struct ib_user_mad) + TABLE_SIZE];

static void *prepare(uint8_t mgmt_class, uint8_t version, uint8_t method, uint16_t attribute)
{
	struct umad_hdr *header = umad_get_mad(memset(buffer, 0, sizeof(buffer)));

	*header = (struct umad_hdr){ UMAD_BASE_VERSION, mgmt_class, version, method,
				     .attr_id = htobe16(attribute) };
	return header;
}

/* For the node beyond @exit_port of the next switch. */
static struct umad_smp *prepare_smp(uint8_t exit_port, uint32_t tid)
{
	struct umad_smp *smp =
		prepare(UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO);

	smp->dr_slid = smp->dr_dlid = UINT16_MAX;
	smp->hop_cnt = 2;
	smp->initial_path[1] = 1;
	smp->initial_path[2] = exit_port;
	smp->tid = htobe64(tid);
	umad_set_addr(buffer, UINT16_MAX, 0, 0, 0);
	return smp;
}

static void ask_node(int fd, uint8_t exit_port, int timeout_ms)
{
	int agent = umad_register(fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);

	prepare_smp(exit_port, 0);
	expect(!umad_send(fd, agent, buffer, MAD_SIZE, timeout_ms, 0));
}

static bool is_taken(int fd, int agent)
{
	return !umad_send(fd, agent, buffer, MAD_SIZE, PATIENCE_MS, 0);
}

/* Each follows good writes, for whose verdict the library no longer waits. None is answered. */
static void make_mistakes(int fd)
{
	int agent = umad_register(fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	uint32_t tid = 1;

	for (; tid < 4; tid++) {
		prepare_smp(99, tid);
		expect(is_taken(fd, agent));
	}
	prepare_smp(99, tid - 1);
	expect(!is_taken(fd, agent));
	prepare_smp(99, tid++)->hop_ptr = 1;
	expect(!is_taken(fd, agent));
	prepare_smp(99, tid++)->initial_path[1] = 2;
	expect(!is_taken(fd, agent));
	prepare_smp(99, tid++)->hop_cnt = UMAD_SMP_MAX_HOPS;
	expect(!is_taken(fd, agent));
	prepare_smp(99, tid++);
	umad_set_addr(buffer, UINT16_MAX, 0, 1, 0);
	expect(!is_taken(fd, agent));
	prepare_smp(99, tid++);
	expect(is_taken(fd, agent) && !umad_unregister(fd, agent));
	prepare_smp(99, tid);
	expect(!is_taken(fd, agent));
}

static void check_timeout(int fd)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0), length = MAD_SIZE;

	expect(!epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event));
	ask_node(fd, 99, 1);
	expect(epoll_wait(poller, &event, 1, PATIENCE_MS) == 1);
	expect(umad_recv(fd, buffer, &length, 0) >= 0);
	expect(umad_status(buffer) == ETIMEDOUT && length == sizeof(struct umad_hdr));
	close(poller);
}

static void check_rmpp(int fd, unsigned own_lid)
{
	long methods[16 / sizeof(long)] = { 1 << UMAD_SA_METHOD_GET_TABLE };
	int agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, 2, 1, methods), length = MAD_SIZE;
	struct umad_sa_packet *mad = prepare(UMAD_CLASS_SUBN_ADM, 2, UMAD_SA_METHOD_GET_TABLE, 0);
	char *last = (char *)umad_get_mad(buffer) + TABLE_SIZE - 1;

	expect(umad_register(fd, UMAD_CLASS_SUBN_ADM, 2, 1, methods) == -EPERM);
	umad_set_addr(buffer, own_lid, 1, 0, UMAD_QKEY);
	expect(!umad_send(fd, agent, buffer, MAD_SIZE, PATIENCE_MS, 0));
	expect(umad_recv(fd, buffer, &length, PATIENCE_MS) == agent);
	mad->mad_hdr.method = UMAD_SA_METHOD_GET_TABLE_RESP;
	mad->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	*last = 'z';
	expect(!umad_send(fd, agent, buffer, TABLE_SIZE, 0, 3));
	*last = 0;
	for (int attempt = 0; attempt < 2; attempt++) {
		length = MAD_SIZE;
		expect(umad_recv(fd, buffer, &length, PATIENCE_MS) == -ENOSPC);
		expect(length == TABLE_SIZE);
	}
	expect(umad_recv(fd, buffer, &length, PATIENCE_MS) == agent && *last == 'z');
}

static void check_issm(void)
{
	char path[256];
	int holder;

	expect(!umad_get_issm_path(NULL, 0, path, sizeof(path)));
	holder = open(path, O_RDWR);
	expect(holder >= 0);
	expect(open(path, O_RDWR | O_NONBLOCK) < 0 && errno == EAGAIN);
	close(holder);
	expect(open(path, O_RDWR) >= 0);
}

static void use_many(size_t count)
{
	int *fds = calloc(count, sizeof(*fds));

	expect(fds);
	for (size_t i = 0; i < count; i++) {
		fds[i] = open("/dev/infiniband/umad0", O_RDWR | O_NONBLOCK);
		expect(fds[i] >= 0 && !ioctl(fds[i], IB_USER_MAD_ENABLE_PKEY));
		ask_node(fds[i], 2, PATIENCE_MS);
	}
	for (size_t i = 0; i < count; i++)
		expect(umad_recv(fds[i], buffer, &(int){ MAD_SIZE }, PATIENCE_MS) >= 0 &&
		       !umad_status(buffer));
	free(fds);
}

int main(int argc, char **argv)
{
	umad_port_t port;
	int fd;

	expect(!umad_get_port(NULL, 0, &port) && port.base_lid);
	fd = umad_open_port(NULL, 0);
	expect(fd >= 0 && umad_size() == 64);
	if (argc > 1 && !strcmp(argv[1], "mistakes")) {
		make_mistakes(fd);
	} else if (argc > 1) {
		use_many(strtoul(argv[1], NULL, 10));
	} else {
		check_timeout(fd);
		check_rmpp(fd, port.base_lid);
		check_issm();
	}
	umad_release_port(&port);
	return EXIT_SUCCESS;
}
