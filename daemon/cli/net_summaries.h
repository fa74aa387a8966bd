/* What both executables say of the commands that flamed hands over to flamed-net. */
#pragma once

#define SERVE_SUMMARY "Browse the history or a file in a browser, and serve pprof and metrics"

#define PUSH_SUMMARY "Send the daemon's history to Pyroscope, or as OTLP profiles"
