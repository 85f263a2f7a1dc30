/* Gathers changes of single entries into writes of blocks, and those into waves. */
#include "routing/update/waves.h"

#include "util/alloc.h"

/*
 * The number of a wave has, from the top: the stage, whether it is paced, the drains that it must
 * follow, the urgency, and the rest of its turn. So all urgent entries share their drains.
 */
#define STAGE_SHIFT   56
#define PACED_BIT     (UINT64_C(1) << 55)
#define DRAINS_SHIFT  26
#define DRAINS_MASK   (PACED_BIT - (UINT64_C(1) << DRAINS_SHIFT))
#define URGENCY_SHIFT 24
#define EARLY_WAVE    0
#define DROP_WAVE     1

struct write {
	struct route_step step;
	uint64_t wave;
	uint32_t before; /* the switch's write before this one, plus 1 */
};

struct waves {
	struct write *writes;
	size_t count, capacity;
	uint32_t *latest; /* by switch: its last write, plus 1 */
	uint64_t stage;
	uint64_t drains[2];	    /* in this stage: of urgent entries, and of paced ones */
	uint64_t drain_after_drops; /* a bit for each stage */
};

struct waves *waves_create(uint32_t num_switches)
{
	struct waves *waves = xcalloc(1, sizeof(*waves));

	waves->writes = xgrow(NULL, &waves->capacity, 1, sizeof(*waves->writes));
	waves->latest = xcalloc(num_switches, sizeof(*waves->latest));
	return waves;
}

static struct write *write_for(struct waves *waves, uint32_t sw, unsigned lid, uint64_t wave)
{
	uint16_t block = lid / LFT_BLOCK_SIZE;

	wave |= waves->stage << STAGE_SHIFT;
	for (uint32_t i = waves->latest[sw]; i && waves->writes[i - 1].step.block == block;
	     i = waves->writes[i - 1].before)
		if (waves->writes[i - 1].wave == wave)
			return &waves->writes[i - 1];
	waves->writes =
		xgrow(waves->writes, &waves->capacity, waves->count + 1, sizeof(*waves->writes));
	waves->writes[waves->count] = (struct write){ .step = { .sw = sw, .block = block },
						      .wave = wave,
						      .before = waves->latest[sw] };
	waves->latest[sw] = ++waves->count;
	return &waves->writes[waves->count - 1];
}

void waves_add_take(struct waves *waves, uint32_t sw, unsigned lid, enum urgency urgency,
		    uint64_t turn)
{
	uint64_t wave = (urgency == PACED ? PACED_BIT : 0) | turn / TURN_DRAIN << DRAINS_SHIFT |
			(uint64_t)urgency << URGENCY_SHIFT | turn % TURN_DRAIN;

	waves->drains[urgency == PACED] = MAX(waves->drains[urgency == PACED], turn / TURN_DRAIN);
	write_for(waves, sw, lid, wave)->step.take |= 1ULL << lid % LFT_BLOCK_SIZE;
}

void waves_add_drop(struct waves *waves, uint32_t sw, unsigned lid, bool drain_after)
{
	write_for(waves, sw, lid, DROP_WAVE)->step.drop |= 1ULL << lid % LFT_BLOCK_SIZE;
	waves->drain_after_drops |= (uint64_t)drain_after << waves->stage;
}

void waves_add_early_drop(struct waves *waves, uint32_t sw, unsigned lid)
{
	uint32_t i = waves->latest[sw];
	struct write *write;

	while (i && waves->writes[i - 1].step.block != lid / LFT_BLOCK_SIZE)
		i = waves->writes[i - 1].before;
	write = i ? &waves->writes[i - 1] : write_for(waves, sw, lid, EARLY_WAVE);
	write->step.drop |= 1ULL << lid % LFT_BLOCK_SIZE;
}

uint64_t waves_next_stage(struct waves *waves)
{
	uint64_t drains = waves->drains[0] + waves->drains[1] + 1;

	waves->drains[0] = waves->drains[1] = 0;
	waves->stage++;
	return drains;
}

/* Whether the packets that follow what was written before @write must be gone first. */
static bool follows_drain(const struct waves *waves, const struct write *write)
{
	uint64_t stage = write->wave >> STAGE_SHIFT;

	return stage != write[-1].wave >> STAGE_SHIFT ||
	       (write->wave & DRAINS_MASK &&
		write->wave >> DRAINS_SHIFT != write[-1].wave >> DRAINS_SHIFT) ||
	       (write[-1].wave == (stage << STAGE_SHIFT | DROP_WAVE) &&
		waves->drain_after_drops >> stage & 1);
}

/* By block before switch, so that a window of writes in flight is spread over many switches. */
static int compare_writes(const void *a, const void *b)
{
	const struct write *x = a, *y = b;

	if (x->wave != y->wave)
		return x->wave < y->wave ? -1 : 1;
	if (x->step.block != y->step.block)
		return x->step.block - y->step.block;
	return (x->step.sw > y->step.sw) - (x->step.sw < y->step.sw);
}

void waves_finish(struct waves *waves, struct route_result *result)
{
	size_t capacity = result->num_waves;

	qsort(waves->writes, waves->count, sizeof(*waves->writes), compare_writes);
	result->steps = xreallocarray(result->steps, waves->count, sizeof(*result->steps));
	result->num_steps = waves->count;
	result->num_waves = 0;
	for (size_t i = 0; i < waves->count; i++) {
		const struct write *write = &waves->writes[i];

		if (!i || write->wave != write[-1].wave) {
			result->waves = xgrow(result->waves, &capacity, result->num_waves + 1,
					      sizeof(*result->waves));
			result->waves[result->num_waves++] = (struct route_wave){
				.first_step = i,
				.before_cables = write->wave == EARLY_WAVE,
				.drain = i && follows_drain(waves, write),
				.paced = write->wave & PACED_BIT,
			};
		}
		result->waves[result->num_waves - 1].num_steps++;
		result->steps[i] = write->step;
	}
	free(waves->writes);
	free(waves->latest);
	free(waves);
}
