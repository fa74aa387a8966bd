/* A small log indexer, for the demo: it parses, sorts, compresses and writes batches for ever. */
#include <regex.h>
#include <stdio.h>
#include <zlib.h>

#include "../workload.h"

#define BATCH_LINES 2000
#define LINE_BYTES 96

struct request {
	char path[48];
	long status;
	double milliseconds;
};

struct batch {
	char lines[BATCH_LINES][LINE_BYTES];
	struct request requests[BATCH_LINES];
};

static regex_t image_pattern;
static unsigned long images;

static unsigned next_random(unsigned limit)
{
	static unsigned long state = 1;
	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return (unsigned)(state >> 33) % limit;
}

static FRAME void receive_lines(struct batch *batch)
{
	static const char *const kinds[] = { "html", "png", "json", "jpg" };
	for (int i = 0; i < BATCH_LINES; i++)
		snprintf(batch->lines[i], LINE_BYTES, "GET /items/%u.%s %u %.2f", next_random(5000),
			 kinds[next_random(4)], next_random(20) ? 200 : 404,
			 next_random(90000) / 100.0);
}

static FRAME void classify_path(const struct request *request)
{
	images += regexec(&image_pattern, request->path, 0, NULL, 0) == 0;
}

static FRAME void parse_line(const char *line, struct request *request)
{
	const char *path = line + strcspn(line, "/");
	int length = (int)strcspn(path, " ");
	char *rest;
	snprintf(request->path, sizeof(request->path), "%.*s", length, path);
	request->status = strtol(path + length, &rest, 10);
	request->milliseconds = strtod(rest, NULL);
	classify_path(request);
	KEEP_FRAME();
}

static FRAME void parse_batch(struct batch *batch)
{
	for (int i = 0; i < BATCH_LINES; i++)
		parse_line(batch->lines[i], &batch->requests[i]);
}

static int compare_paths(const void *left, const void *right)
{
	return strverscmp(((const struct request *)left)->path,
			  ((const struct request *)right)->path);
}

static FRAME void sort_by_path(struct batch *batch)
{
	qsort(batch->requests, BATCH_LINES, sizeof(batch->requests[0]), compare_paths);
	KEEP_FRAME();
}

static FRAME void append_to_journal(const struct batch *batch, FILE *file)
{
	rewind(file);
	for (int i = 0; i < BATCH_LINES; i++) {
		fputs(batch->lines[i], file);
		fflush(file);
	}
}

static FRAME void write_segment(const struct batch *batch, FILE *file)
{
	static Bytef packed[2 * sizeof(batch->requests)];
	uLongf size = sizeof(packed);
	if (compress2(packed, &size, (const Bytef *)batch->requests, sizeof(batch->requests), 3))
		exit(1);
	fwrite(packed, 1, size, file);
	KEEP_FRAME();
}

static FRAME void index_batch(struct batch *batch, FILE *file)
{
	parse_batch(batch);
	sort_by_path(batch);
	write_segment(batch, file);
	KEEP_FRAME();
}

int main(void)
{
	static struct batch batch;
	FILE *file = tmpfile();
	if (!file || regcomp(&image_pattern, "\\.(png|jpe?g)$", REG_EXTENDED | REG_NOSUB) != 0)
		return 1;
	for (;;) {
		receive_lines(&batch);
		append_to_journal(&batch, file);
		index_batch(&batch, file);
	}
}
