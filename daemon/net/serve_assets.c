#include "net/serve_assets.h"

#include "base/alloc.h"
#include "base/text.h"

#define PREFIX "/assets/"

/* URLs mirror the folders, so that the scripts' imports hold both here and in the tree. */
#define EACH_ASSET(X)                                                                              \
	X(index, "net/page/index.html")                                                            \
	X(icon, "net/page/icon.svg")                                                               \
	X(app_css, "net/page/app.css")                                                             \
	X(table_css, "net/page/table.css")                                                         \
	X(timeline_css, "net/page/timeline.css")                                                   \
	X(api, "net/page/api.js")                                                                  \
	X(app, "net/page/app.js")                                                                  \
	X(brush, "net/page/brush.js")                                                              \
	X(chart, "net/page/chart.js")                                                              \
	X(filters, "net/page/filters.js")                                                          \
	X(functions, "net/page/functions.js")                                                      \
	X(graph, "net/page/graph.js")                                                              \
	X(slivers, "net/page/slivers.js")                                                          \
	X(state, "net/page/state.js")                                                              \
	X(table, "net/page/table.js")                                                              \
	X(timeline, "net/page/timeline.js")                                                        \
	X(times, "net/page/times.js")                                                              \
	X(toolbar, "net/page/toolbar.js")                                                          \
	X(widgets, "net/page/widgets.js")                                                          \
	X(colours_css, "view/flame_colours.css")                                                   \
	X(page_css, "view/flame_page.css")                                                         \
	X(frames, "view/flame_frames.js")                                                          \
	X(page, "view/flame_page.js")                                                              \
	X(text, "view/flame_text.js")                                                              \
	X(tree, "view/flame_tree.js")

#define EMBED(symbol, name)                                                                        \
	extern const char asset_##symbol##_text[] __attribute__((visibility("hidden")));           \
	__asm__(".pushsection .rodata\nasset_" #symbol "_text:\n.incbin \"daemon/" name "\"\n"     \
		".byte 0\n.popsection");
#define LIST(symbol, name) { name, asset_##symbol##_text },

EACH_ASSET(EMBED)

static const struct asset assets[] = { EACH_ASSET(LIST) };

const struct asset *asset_at(const char *path)
{
	if (text_equal(path, "/"))
		return &assets[0];
	for (size_t i = 1; i < ARRAY_SIZE(assets) && text_starts_with(path, PREFIX); i++)
		if (text_equal(path + strlen(PREFIX), assets[i].name))
			return &assets[i];
	return NULL;
}

const char *asset_type(const struct asset *asset)
{
	if (text_ends_with(asset->name, ".js"))
		return "text/javascript; charset=utf-8";
	if (text_ends_with(asset->name, ".css"))
		return "text/css; charset=utf-8";
	return text_ends_with(asset->name, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}
