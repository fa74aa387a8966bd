/* /metrics: the daemon's status and the server's own counts, in Prometheus's text format. */
#pragma once

#include "net/serve_exchange.h"

answer_function answer_metrics;
