#include "capture/drm_fdinfo.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

/* The later keys stand in where a driver prints none of the earlier. */
static const char *const memory_keys[] = { "resident-", "memory-", "total-" };

struct parser {
	struct drm_fdinfo *info;
	uint64_t memory[ARRAY_SIZE(memory_keys)];
	bool has_memory[ARRAY_SIZE(memory_keys)];
};

static bool parse_number(const char *text, uint64_t *number)
{
	static const struct {
		const char *name;
		uint64_t factor;
	} units[] = { { "", 1 },	  { "ns", 1 },	   { "Hz", 1 },	    { "KiB", 1 << 10 },
		      { "MiB", 1 << 20 }, { "KHz", 1000 }, { "kHz", 1000 }, { "MHz", 1000000 } };
	char *unit;
	errno = 0;
	uint64_t value = strtoull(text, &unit, 10);
	if (!isdigit((unsigned char)*text) || errno)
		return false;
	unit += strspn(unit, " \t");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_equal(unit, units[i].name))
			return !__builtin_mul_overflow(value, units[i].factor, number);
	return false;
}

/* NULL unless the key starts with `prefix` and there is room. */
static struct drm_engine *engine_in(struct drm_fdinfo *info, const char *key, const char *prefix)
{
	if (!text_starts_with(key, prefix))
		return NULL;
	struct drm_engine added = { .capacity = 1 };
	snprintf(added.name, sizeof(added.name), "%s", key + strlen(prefix));
	for (unsigned i = 0; i < info->engine_count; i++)
		if (text_equal(info->engines[i].name, added.name))
			return &info->engines[i];
	if (info->engine_count == DRM_MAX_ENGINES)
		return NULL;
	info->engines[info->engine_count] = added;
	return &info->engines[info->engine_count++];
}

static void add_memory(struct parser *parser, const char *key, uint64_t bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(memory_keys); i++) {
		if (text_starts_with(key, memory_keys[i])) {
			parser->memory[i] += bytes;
			parser->has_memory[i] = true;
		}
	}
}

static void take_number(struct parser *parser, const char *key, uint64_t number)
{
	struct drm_fdinfo *info = parser->info;
	struct drm_engine *engine;
	if (text_equal(key, "client-id")) {
		info->client_id = number;
		info->has_client_id = true;
	} else if ((engine = engine_in(info, key, "engine-capacity-"))) {
		engine->capacity = number ?: 1;
	} else if ((engine = engine_in(info, key, "engine-"))) {
		engine->busy_ns = number;
		engine->has_time = true;
	} else if ((engine = engine_in(info, key, "cycles-"))) {
		engine->cycles = number;
		engine->has_cycles = true;
	} else if ((engine = engine_in(info, key, "total-cycles-"))) {
		engine->total_cycles = number;
	} else if ((engine = engine_in(info, key, "maxfreq-"))) {
		engine->max_hz = number;
	} else if (!text_starts_with(key, "total-cycles-")) {
		add_memory(parser, key, number);
	}
}

static void take_line(struct parser *parser, char *line)
{
	struct device *device = &parser->info->device;
	const char *key = strsep(&line, ":");
	if (!line || !text_starts_with(key, "drm-"))
		return;
	key += strlen("drm-");
	const char *value = line + strspn(line, " \t");
	uint64_t number;
	if (text_equal(key, "driver"))
		snprintf(device->name, sizeof(device->name), "%s", value);
	else if (text_equal(key, "pdev"))
		snprintf(device->id, sizeof(device->id), "%s", value);
	else if (parse_number(value, &number))
		take_number(parser, key, number);
}

bool drm_fdinfo_parse(char *text, struct drm_fdinfo *info)
{
	*info = (struct drm_fdinfo){};
	struct parser parser = { info };
	while (text)
		take_line(&parser, strsep(&text, "\n"));
	for (size_t i = 0; i < ARRAY_SIZE(memory_keys) && !info->has_memory; i++) {
		info->has_memory = parser.has_memory[i];
		info->memory_bytes = parser.memory[i];
	}
	if (!*info->device.id)
		memcpy(info->device.id, info->device.name, sizeof(info->device.id) - 1);
	return *info->device.name;
}

static double rise(uint64_t before, uint64_t *now)
{
	if (*now < before)
		*now = before;
	return (double)(*now - before);
}

uint64_t drm_engine_advance(const struct drm_engine *before, struct drm_engine *now,
			    uint64_t elapsed_ns)
{
	double busy_ns = rise(before->busy_ns, &now->busy_ns);
	double cycles = rise(before->cycles, &now->cycles);
	double total_cycles = rise(before->total_cycles, &now->total_cycles);
	if (!now->has_time && total_cycles)
		busy_ns = cycles / total_cycles * (double)elapsed_ns;
	else if (!now->has_time && now->max_hz)
		busy_ns = cycles / (double)now->max_hz * NS_PER_SECOND;
	/* Some drivers add a job's time only when it ends, so this may exceed `elapsed_ns`. */
	busy_ns /= (double)now->capacity;
	return busy_ns < (double)INT64_MAX ? (uint64_t)busy_ns : 0;
}
