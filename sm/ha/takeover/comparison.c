/* The life of a comparison: a survey on the loop, and then a job. */
#include "sm/ha/takeover/compare.h"

#include "sm/config/tenants.h"
#include "sm/ha/role.h"
#include "util/alloc.h"

struct comparison *comparison_create(struct ha *ha, const struct policy *policy)
{
	const struct sm_config *config = ha->core->config;
	struct comparison *comparison = xmalloc(sizeof(*comparison));

	*comparison = (struct comparison){
		.ha = ha,
		.manages_vports = config->virt_enabled == VIRT_MANAGED,
		.items = policy ? json_copy((json_t *)policy->items) : items_named_by(config),
		.adoption = keeper_doubt(ha->keeper) ? ADOPT_ALL :
			    policy		     ? ADOPT_NOTHING :
						       ADOPT_ABSENT,
		.route_policies = { route_policy_hold(config->route_policies[0]),
				    route_policy_hold(config->route_policies[1]) },
	};
	return comparison;
}

static void compare(void *comparison)
{
	compare_run(comparison);
}

static void on_compared(void *arg)
{
	struct comparison *comparison = arg;
	struct core *core = comparison->ha->core;

	comparison->job = NULL;
	comparison->done(comparison->arg);
	core_post(core, CHANGE_ROUND_DUE);
}

static void on_surveyed(struct survey *survey, void *arg)
{
	struct comparison *comparison = arg;

	comparison->surveyor = NULL;
	comparison->survey = survey;
	if (comparison->samples)
		survey->sa = sa_samples_copy(comparison->samples);
	survey_add_sampled_groups(survey);
	comparison->job = job_start(comparison->ha->core->loop, compare, on_compared, comparison);
}

void comparison_start(struct comparison *comparison, unsigned scope,
		      const struct sa_samples *samples, void (*done)(void *arg), void *arg)
{
	if (scope & SURVEY_PREVIEW || compare_may_adopt(comparison, ITEM_PARTITIONS))
		scope |= items_get(comparison->items, ITEM_PARTITIONS) ||
					 json_object_get(comparison->items, POLICY_TENANTS) ?
				 SURVEY_ALL_PKEYS :
				 SURVEY_PKEYS;
	comparison->samples = samples;
	comparison->done = done;
	comparison->arg = arg;
	comparison->surveyor = survey_start(comparison->ha, scope, on_surveyed, comparison);
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	if (comparison->surveyor)
		survey_cancel(comparison->surveyor);
	if (comparison->job)
		job_cancel(comparison->job);
	if (comparison->patch)
		config_free(&comparison->parsed);
	survey_release(comparison->survey);
	missed_free(comparison->missed);
	route_policy_free(comparison->route_policies[0]);
	route_policy_free(comparison->route_policies[1]);
	json_decref(comparison->items);
	json_decref(comparison->patch);
	json_decref(comparison->differences);
	free(comparison);
}
