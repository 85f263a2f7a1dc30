/*
 * What partitions cost on the simulator: the Sets for adding one host to one, and how time and
 * memory grow with their number. Every partition has the same number of members, so the input grows
 * with the count. Times are CPU seconds, the simulator's share included.
 */
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "fabric/generate.h"
#include "sim/model/sim.h"
#include "sm/daemon/manager.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop_virtual.h"

#define FABRIC	"ft3 24"
#define MEMBERS 16

struct bench {
	struct loop *loop;
	struct sim *sim;
	struct store *store;
	struct manager *sm;
	struct sm_config config;
	struct port **hosts;
	size_t num_hosts;
};

static void insist(bool condition, const char *why)
{
	if (condition)
		return;
	log_error("%s", why);
	exit(EXIT_FAILURE);
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static double heap_kib(void)
{
	struct mallinfo2 info = mallinfo2();

	return (double)(info.uordblks + info.hblkhd) / 1024;
}

/* Returns its size. With another @shift, every partition has other members. */
static long write_file(const struct bench *bench, unsigned count, unsigned shift, bool one_more)
{
	FILE *out = fopen("partitions.conf", "w");
	long size;

	insist(out, "cannot write partitions.conf");
	fputs("Default=0x7fff, ipoib: ALL, SELF=full;\n", out);
	for (size_t pkey = 1; pkey <= count; pkey++) {
		fprintf(out, "p%zu=%zu, defmember=full:", pkey, pkey);
		for (size_t i = 0; i < MEMBERS + (size_t)(one_more && pkey == 1); i++)
			fprintf(out, " %#" PRIx64 ",",
				bench->hosts[((pkey + shift) * MEMBERS + i) % bench->num_hosts]
					->guid);
		fputs(";\n", out);
	}
	size = ftell(out);
	fclose(out);
	return size;
}

static void converge(const struct bench *bench)
{
	for (int i = 0; !i || !manager_status(bench->sm).converged; i++) {
		insist(i < 1000, "the fabric does not converge");
		loop_virtual_advance(bench->loop, 20 * NS_PER_MS);
	}
}

static void keep_reply(json_t *reply, void *kept)
{
	*(json_t **)kept = reply;
}

/* Returns the Sets that it took. */
static uint64_t reload(const struct bench *bench)
{
	uint64_t before = sim_smps(bench->sim, NULL, UMAD_METHOD_SET, 0);
	json_t *request = json_pack("{s:s}", "command", "reload");
	struct deferred_reply *later = NULL;
	json_t *reply = api_execute(manager_api(bench->sm), request, true, &later);

	insist(later, "the reload is refused");
	*later = (struct deferred_reply){ keep_reply, &reply };
	while (!reply)
		loop_virtual_advance(bench->loop, NS_PER_MS);
	insist(json_number_of(reply, "membership_count"), "the reload changed nothing");
	json_decref(reply);
	json_decref(request);
	converge(bench);
	return sim_smps(bench->sim, NULL, UMAD_METHOD_SET, 0) - before;
}

static void make_fabric(struct bench *bench)
{
	struct error err;
	struct fabric *fabric = fabric_generate(FABRIC, &err);

	insist(fabric, err.text);
	bench->loop = loop_virtual_create();
	bench->sim = sim_create(fabric, bench->loop, 1);
	bench->hosts = xcalloc(fabric->num_nodes, sizeof(struct port *));
	for_each_node(node, fabric)
		if (!node_is_switch(node))
			bench->hosts[bench->num_hosts++] = &node->ports[1];
	insist(bench->num_hosts, "the fabric has no hosts");
}

static void start(struct bench *bench)
{
	struct transport *transport = sim_open(bench->hosts[0]);
	struct error err;

	bench->store = store_open(bench->loop, "fabric.db", &err);
	insist(bench->store, err.text);
	bench->sm = manager_create(bench->loop, transport, &bench->config, bench->store, &err);
	insist(bench->sm, err.text);
	converge(bench);
	insist(!sim_check_active(bench->hosts[0], &err), err.text);
}

static void measure(unsigned count)
{
	struct bench bench = { 0 };
	double began, heap;
	struct error err;
	uint64_t sets;

	make_fabric(&bench);
	printf("%10u %9ld", count, write_file(&bench, count, 0, false) / 1024);
	config_init(&bench.config);
	insist(!config_set(&bench.config, "partition_config_file", "partitions.conf", &err) &&
		       !config_set(&bench.config, "state_dir", ".", &err) &&
		       !config_set(&bench.config, "perfmgr", "FALSE", &err),
	       err.text);
	heap = heap_kib();
	began = cpu_seconds();
	insist(!config_load(&bench.config, NULL), "the file is refused");
	printf(" %8.4f %9.0f", cpu_seconds() - began, heap_kib() - heap);

	began = cpu_seconds();
	start(&bench);
	printf(" %8.3f %9.0f", cpu_seconds() - began, heap_kib() - heap);

	write_file(&bench, count, 0, true);
	began = cpu_seconds();
	sets = reload(&bench);
	printf(" %8.3f %5" PRIu64, cpu_seconds() - began, sets);

	write_file(&bench, count, 1, false);
	began = cpu_seconds();
	sets = reload(&bench);
	printf(" %8.3f %6" PRIu64 "\n", cpu_seconds() - began, sets);

	manager_destroy(bench.sm);
	store_close(bench.store);
	config_free(&bench.config);
	sim_destroy(bench.sim);
	loop_destroy(bench.loop);
	free(bench.hosts);
	unlink("fabric.db");
	unlink("fabric.db-wal");
	unlink("fabric.db-shm");
	unlink("partitions.conf");
}

int main(void)
{
	char folder[] = "/tmp/weft-bench.XXXXXX";

	log_set_level(LOG_WARNING);
	insist(mkdtemp(folder) && !chdir(folder), "cannot make a scratch folder");
	printf("%s, %u members a partition\n", FABRIC, MEMBERS);
	printf("%20s %18s %18s %14s %15s\n", "", "reading", "cold start", "one host more",
	       "all changed");
	printf("%10s %9s %8s %9s %8s %9s %8s %5s %8s %6s\n", "partitions", "file KiB", "s",
	       "heap KiB", "s", "heap KiB", "s", "Sets", "s", "Sets");
	for (unsigned count = 250; count <= 4000; count *= 2)
		measure(count);
	return rmdir(folder) ? EXIT_FAILURE : EXIT_SUCCESS;
}
