/* Turns an interval into requests that keep to the budget and to the server's limits. */
#pragma once

#include "net/push_outbox.h"
#include "net/push_series.h"

/*
 * Adds the requests to the outbox, the lightest first, and sets its facts about them. Each holds
 * one profile: Pyroscope keeps some of a batch that it answers with an error, and would get those
 * again. `chance`, in [0, 1), decides which stacks thinning keeps.
 */
void push_pack(struct profile *profile, const struct push_settings *settings, struct roster *roster,
	       double chance, struct outbox *outbox);
