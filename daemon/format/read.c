#include "format/read.h"

#include <errno.h>

#include "format/foreign.h"
#include "format/gzip.h"
#include "format/pprof.h"
#include "format/utf16.h"

#define LOOK_AHEAD ((size_t)64 * 1024)
/* `gzip flamed.pb.gz` and web servers add a second layer. */
#define MAX_GZIP_LAYERS 2

struct layers {
	struct source sources[MAX_GZIP_LAYERS + 1];
	size_t count;
};

static void layers_release(struct layers *layers)
{
	while (layers->count)
		source_release(&layers->sources[--layers->count]);
}

static int add_layer(struct layers *layers, struct source layer, struct source **top,
		     struct error *error)
{
	*top = &layers->sources[layers->count++];
	**top = layer;
	return source_fill(*top, LOOK_AHEAD, error);
}

int profile_read(struct source *source, enum first_frame first_frame, struct profile **out,
		 struct collapsed_notes *notes, struct error *error)
{
	*notes = (struct collapsed_notes){};
	AUTO(layers) layers = {};
	int r = source_fill(source, LOOK_AHEAD, error);
	while (r == 0 && is_gzip(source) && layers.count < MAX_GZIP_LAYERS)
		r = add_layer(&layers, source_gunzip(source), &source, error);
	if (r < 0)
		return r;
	if (!source->left)
		return error_set(error, -ENODATA, "it is empty");
	if (pprof_recognise(source->next, source->left))
		return pprof_read_source(source, out, error);

	const char *foreign = foreign_by_signature(source->next, source->left);
	enum text_encoding encoding = encoding_of(source);
	if (!foreign && encoding != ENCODING_UTF8)
		r = add_layer(&layers, source_from_utf16(source, encoding), &source, error);
	if (r < 0)
		return r;
	foreign = foreign ?: foreign_by_content(source->next, source->left);
	if (foreign)
		return error_set(error, -EBADMSG, "it is %s", foreign);
	return collapsed_read(source, first_frame, out, notes, error);
}
