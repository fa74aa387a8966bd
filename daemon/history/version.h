/* The version of the segment format in docs/history.md. Every release reads all earlier ones. */
#pragma once

#define SEGMENT_VERSION 1
