/* Each job has its length in front, so that a later release can add to it. */
#include "routing/model/job_pack.h"

#include <string.h>

#include "routing/model/job_declare.h"
#include "util/alloc.h"

#define IS_NEW	   1
#define NO_DISTURB 2

static void pack_job(struct packer *out, const struct route_job *job, bool is_new)
{
	pack_text(out, job->id);
	pack_number(out, (is_new ? IS_NEW : 0) | (job->no_disturb ? NO_DISTURB : 0), 1);
	pack_number(out, job->pattern, 1);
	pack_number(out, job->stride, 2);
	pack_number(out, job->num_hosts, 2);
	pack_number(out, strlen(job->hosts), 4);
	pack_bytes(out, job->hosts, strlen(job->hosts));
	pack_number(out, job->num_ports, 2);
	for (uint32_t i = 0; i < job->num_ports; i++)
		pack_number(out, job->ports[i], 8);
	pack_number(out, job->num_flows, 4);
	for (uint32_t i = 0; i < job->num_flows; i++)
		pack_number(out, (uint32_t)job->flows[i].from << 16 | job->flows[i].to, 4);
}

void jobs_pack(struct packer *out, const struct route_jobs *jobs)
{
	pack_number(out, jobs->may_gain, 1);
	pack_number(out, jobs->count, 4);
	for (size_t i = 0; i < jobs->count; i++) {
		struct packer one = { 0 };

		pack_job(&one, jobs->list[i], jobs->is_new[i]);
		pack_number(out, one.size, 4);
		pack_bytes(out, one.data, one.size);
		free(one.data);
	}
}

/* A count of items of @size bytes, or 0 if there is no room for so many. */
static size_t unpack_count(struct unpacker *in, unsigned width, size_t size)
{
	size_t count = unpack_number(in, width);

	in->failed |= count > in->left / size;
	return in->failed ? 0 : count;
}

static void unpack_traffic(struct unpacker *in, struct route_job *job)
{
	job->num_ports = unpack_count(in, 2, 8);
	job->ports = xcalloc(job->num_ports, sizeof(*job->ports));
	for (uint32_t i = 0; i < job->num_ports; i++) {
		job->ports[i] = unpack_number(in, 8);
		in->failed |= i && job->ports[i] <= job->ports[i - 1];
	}
	job->num_flows = unpack_count(in, 4, 4);
	job->flows = xcalloc(job->num_flows, sizeof(*job->flows));
	for (struct job_flow *flow = job->flows; flow < job->flows + job->num_flows; flow++) {
		flow->from = unpack_number(in, 2);
		flow->to = unpack_number(in, 2);
		in->failed |= MAX(flow->from, flow->to) >= job->num_ports;
	}
	in->failed |= !job->num_ports || job->num_flows > JOB_MAX_FLOWS;
}

static bool unpack_job(struct unpacker *in, struct route_jobs *jobs)
{
	struct route_job *job = xcalloc(1, sizeof(*job));
	unsigned flags, pattern;
	struct error unused;
	size_t length;

	unpack_text(in, job->id, sizeof(job->id));
	flags = unpack_number(in, 1);
	pattern = unpack_number(in, 1);
	job->no_disturb = flags & NO_DISTURB;
	job->pattern = MIN(pattern, JOB_ALL_TO_ALL);
	job->stride = unpack_number(in, 2);
	job->num_hosts = unpack_number(in, 2);
	length = unpack_count(in, 4, 1);
	job->hosts = xcalloc(length + 1, 1);
	if (length)
		memcpy(job->hosts, unpack_bytes(in, length), length);
	unpack_traffic(in, job);
	in->failed |= pattern > JOB_ALL_TO_ALL || route_job_check_id(job->id, &unused);
	if (!in->failed)
		route_jobs_add(jobs, job, flags & IS_NEW);
	route_job_free(job);
	return !in->failed;
}

static bool share_no_port(const struct route_jobs *jobs)
{
	struct guid_map seen = { 0 };
	bool distinct = true;

	for (size_t i = 0; i < jobs->count; i++)
		for (uint32_t k = 0; distinct && k < jobs->list[i]->num_ports; k++) {
			uint64_t guid = jobs->list[i]->ports[k];

			distinct = guid && !guid_map_get(&seen, guid);
			if (distinct)
				guid_map_put(&seen, guid, jobs->list[i]);
		}
	guid_map_clear(&seen);
	return distinct;
}

bool jobs_unpack(struct unpacker *in, struct route_jobs *jobs)
{
	jobs->may_gain = unpack_number(in, 1);
	for (size_t count = unpack_count(in, 4, 4); count && !in->failed; count--) {
		size_t size = unpack_count(in, 4, 1);
		struct unpacker one = { unpack_bytes(in, size), size, false };

		in->failed = in->failed || !unpack_job(&one, jobs);
	}
	if (!in->failed && share_no_port(jobs))
		return true;
	route_jobs_clear(jobs);
	return false;
}
