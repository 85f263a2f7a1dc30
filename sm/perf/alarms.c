/* Each port's errors of the last hour, and the events for those that pass a threshold. */
#include "sm/perf/private.h"

#include <inttypes.h>
#include <string.h>

#include "sm/unicast/quarantine.h"
#include "util/alloc.h"

#define SLOTS	6
#define SLOT_NS (3600 * NS_PER_SEC / SLOTS)

/* A fault of a whole rack must not bury the log. */
#define ALARMS_A_PASS 100

struct recent_errors {
	uint64_t newest; /* the number of the slot last written */
	uint32_t rises[SLOTS][NUM_COUNTERS];
	uint32_t quiet_until[NUM_COUNTERS]; /* the slot from which an event is due again */
};

static uint64_t present_slot(const struct perf *perf)
{
	return loop_now(perf->core->loop) / SLOT_NS + SLOTS; /* with room for the hour before */
}

/* Errors an hour; 0 for none. Links that go down have events of their own. */
static uint64_t threshold_of(const struct sm_config *config, enum counter counter)
{
	/* Behind FEC, a block that is lost is what a symbol error is without it. */
	if (counter == COUNTER_SYMBOL_ERRORS || counter == COUNTER_FEC_UNCORRECTABLE)
		return config->perfmgr_symbol_error_threshold;
	if (counter == COUNTER_XMIT_DISCARDS)
		return config->perfmgr_discard_threshold;
	if (counter != COUNTER_LINK_DOWNED && counter_info[counter].kind == COUNTS_LINK_ERRORS)
		return config->perfmgr_error_threshold;
	return 0;
}

static bool is_alarming(const struct sm_config *config, enum counter counter, uint64_t count)
{
	uint64_t threshold = threshold_of(config, counter);

	return threshold && count >= threshold;
}

void perf_hourly_errors(const struct perf *perf, const struct perf_port *record,
			struct hourly_errors *errors)
{
	const struct recent_errors *recent = record->recent;

	*errors = (struct hourly_errors){ 0 };
	if (!recent)
		return;
	for (uint64_t age = 0;
	     present_slot(perf) - recent->newest + age < SLOTS && age <= recent->newest; age++)
		for (int i = 0; i < NUM_COUNTERS; i++)
			errors->count[i] += recent->rises[(recent->newest - age) % SLOTS][i];
	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (counter_info[i].kind == COUNTS_LINK_ERRORS)
			errors->link_errors += errors->count[i];
		else if (counter_info[i].kind == COUNTS_DROPS)
			errors->drops += errors->count[i];
		errors->alarming |= is_alarming(perf->core->config, i, errors->count[i]);
	}
}

static struct recent_errors *open_slot(struct perf_port *record, uint64_t slot)
{
	if (!record->recent) {
		record->recent = xcalloc(1, sizeof(*record->recent));
		record->recent->newest = slot;
	}
	while (record->recent->newest < slot)
		memset(record->recent->rises[++record->recent->newest % SLOTS], 0,
		       sizeof(record->recent->rises[0]));
	return record->recent;
}

/* A link that goes down and trains again counts errors that say nothing about its cable. */
bool alarms_rise_is_telling(const uint64_t rises[NUM_COUNTERS], enum counter counter)
{
	if (!rises[counter] || !counter_is_error(counter))
		return false;
	return counter == COUNTER_LINK_DOWNED || !rises[COUNTER_LINK_DOWNED];
}

/* Whether an event about this counter may be raised now; then not again for an hour. */
static bool take_turn(struct perf *perf, struct perf_port *record, enum counter counter)
{
	uint64_t slot = present_slot(perf);
	struct recent_errors *recent = open_slot(record, slot);

	if (slot < recent->quiet_until[counter] || perf->alarms++ >= ALARMS_A_PASS)
		return false;
	recent->quiet_until[counter] = slot + SLOTS;
	return true;
}

static void raise_alarm(struct perf *perf, const struct port *port, const char *kind,
			const char *what, const char *advice)
{
	journal(perf->core, LOG_WARNING, kind, port, port->peer, "%s%s%s: %s; %s",
		port_label(port).text, port->peer ? ", cabled to " : "",
		port->peer ? port_label(port->peer).text : "", what, advice);
}

static void check_threshold(struct perf *perf, const struct port *port, struct perf_port *record,
			    enum counter counter, uint64_t count)
{
	const struct sm_config *config = perf->core->config;
	bool blames_cable = counter_info[counter].kind == COUNTS_LINK_ERRORS;
	struct line what;

	if (!is_alarming(config, counter, count))
		return;
	if (blames_cable)
		quarantine_note_errors(perf->routes, port, counter_info[counter].spec_name,
				       perf_interval_s(perf));
	line_format(&what, "%s rose by %" PRIu64 " within an hour (threshold %" PRIu64 ")",
		    counter_info[counter].spec_name, count, threshold_of(config, counter));
	if (config->perfmgr_log_errors && take_turn(perf, record, counter))
		raise_alarm(
			perf, port, "threshold", what.text,
			blames_cable ?
				"reseat, clean or replace the cable" :
				"look for a stalled host or a slow link beyond it with weft top");
}

static void check_waiting(struct perf *perf, const struct port *port, struct perf_port *record,
			  uint64_t ticks)
{
	const struct sm_config *config = perf->core->config;
	struct line what;

	if (!config->perfmgr_xmit_wait_log || ticks <= config->perfmgr_xmit_wait_threshold ||
	    !take_turn(perf, record, COUNTER_XMIT_WAIT))
		return;
	line_format(&what, "PortXmitWait rose by %" PRIu64 " in one pass (threshold %" PRIu64 ")",
		    ticks, config->perfmgr_xmit_wait_threshold);
	raise_alarm(perf, port, "congestion", what.text, "weft top shows where traffic backs up");
}

void alarms_note(struct perf *perf, const struct port *port, struct perf_port *record,
		 const uint64_t rises[NUM_COUNTERS])
{
	uint64_t slot = present_slot(perf);
	struct hourly_errors errors;

	if (record->recent && slot >= record->recent->newest + SLOTS) {
		free(record->recent);
		record->recent = NULL;
	}
	for (int i = 0; i < NUM_COUNTERS; i++) {
		uint32_t *sum;

		if (!alarms_rise_is_telling(rises, i))
			continue;
		sum = &open_slot(record, slot)->rises[slot % SLOTS][i];
		*sum += MIN(rises[i], UINT32_MAX - *sum);
		perf_hourly_errors(perf, record, &errors);
		check_threshold(perf, port, record, i, errors.count[i]);
	}
	check_waiting(perf, port, record, rises[COUNTER_XMIT_WAIT]);
}

void alarms_note_earlier(struct perf *perf, struct perf_port *record, const struct error_rise *rise)
{
	int64_t age_ms = MAX(loop_wall_ms(perf->core->loop) - rise->time_ms, 0);
	uint64_t slot = present_slot(perf), age = (uint64_t)age_ms / (SLOT_NS / NS_PER_MS);
	uint32_t *sum;

	if (age >= SLOTS || rise->counter >= NUM_COUNTERS)
		return;
	sum = &open_slot(record, slot)->rises[(slot - age) % SLOTS][rise->counter];
	*sum += MIN(rise->amount, UINT32_MAX - *sum);
}

void alarms_end_pass(struct perf *perf)
{
	if (perf->alarms > ALARMS_A_PASS)
		log_warning("%zu more counters passed a threshold; see weft top",
			    perf->alarms - ALARMS_A_PASS);
	perf->alarms = 0;
}
