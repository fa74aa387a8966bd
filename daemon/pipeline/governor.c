#include "pipeline/governor.h"

#include <math.h>
#include <stddef.h>

/* What a quiet spell saves up pays for a cold start or a short burst. */
#define MOST_CREDIT_SECONDS 10.0
/* Saving an interval can spend a minute's budget at once. */
#define MOST_DEBT_SECONDS 60.0
#define REPAY_SECONDS 5.0
#define LEAST_ALLOWANCE 0.25
#define MOST_RISE 4.0
/* Full detail for this long counts as recovery, so that a load at the limit logs once. */
#define RECOVERY_SECONDS 5.0

static const char *const resource_names[RESOURCES] = { "cpu", "memory" };

struct governor governor_new(void)
{
	return (struct governor){ .state.stack_share = 1,
				  .credits = { MOST_CREDIT_SECONDS, MOST_CREDIT_SECONDS } };
}

/* Books what was spent, and gives the factor by which spending may grow in the next second. */
static double settle(struct governor *governor, enum resource resource, const struct usage *usage)
{
	double *credit = &governor->credits[resource];
	double rate = governor->budget.rates[resource];
	double spent = rate ? usage->spent[resource] / rate : 0;
	/* Debt that no share could have avoided would only put off the recovery. */
	double least = governor->state.stack_share > LEAST_STACK_SHARE ? -MOST_DEBT_SECONDS
								       : fmin(*credit, 0);
	*credit = fmax(least, fmin(MOST_CREDIT_SECONDS, *credit + usage->seconds - spent));

	double allowance =
		*credit < 0 ? fmax(LEAST_ALLOWANCE, 1 + *credit / REPAY_SECONDS) : 1 + *credit;
	return spent > 0 ? allowance * usage->seconds / spent : MOST_RISE;
}

void governor_step(struct governor *governor, const struct usage *usage)
{
	struct budget_state *state = &governor->state;
	double factor = usage->fell_behind ? 0.25 : MOST_RISE;
	const char *cause = "backlog";
	bool overspent = false;
	for (enum resource resource = 0; resource < RESOURCES; resource++) {
		double rate = governor->budget.rates[resource];
		double allowed = settle(governor, resource, usage);
		overspent |= rate && usage->spent[resource] > rate * usage->seconds;
		if (allowed < factor) {
			factor = allowed;
			cause = resource_names[resource];
		}
	}

	state->exceeded = overspent && state->stack_share <= LEAST_STACK_SHARE;
	state->limited_seconds += state->stack_share < 1 ? usage->seconds : 0;
	state->stack_share = fmax(LEAST_STACK_SHARE, fmin(1, state->stack_share * factor));
	governor->calm_seconds =
		state->stack_share < 1 ? 0 : governor->calm_seconds + usage->seconds;
	if (factor < 1)
		state->limited_by = cause;
	else if (governor->calm_seconds >= RECOVERY_SECONDS)
		state->limited_by = NULL;
}
